"""One Dask graph, built a task at a time.

With `dask.delayed` each result carries a graph of its own, and merging those takes minutes for a few hundred chunks.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import dask
from dask.task_spec import DataNode, List, Task, TaskRef
from distributed import Client, Future


class Graph:
    def __init__(self) -> None:
        self.tasks: dict[Any, Any] = {}
        self._token = uuid4().hex

    def new_key(self, name: str) -> tuple[str, int]:
        return f"{name.strip('_')}-{self._token}", len(self.tasks)

    def new_name(self, name: str) -> str:
        """A name for the keys of a Dask array."""
        return f"{name}-{self._token}{len(self.tasks)}"

    def add(self, function: Callable[..., Any], *arguments: object) -> TaskRef:
        """A call whose arguments may be tasks, futures, lists of tasks, or plain values."""
        key = self.new_key(function.__name__)
        self.tasks[key] = Task(key, function, *(List(*each) if type(each) is list else each for each in arguments))
        return TaskRef(key)

    def share(self, value: object) -> TaskRef:
        """A value that is sent once, however many tasks use it."""
        key = self.new_key(type(value).__name__)
        self.tasks[key] = DataNode(key, value)
        return TaskRef(key)

    def adopt(self, collection: Any) -> list[Any]:
        """Take in the tasks of a Dask array or frame, and return its keys."""
        (optimized,) = dask.optimize(collection) if hasattr(collection, "chunks") else (collection.optimize(),)
        self.tasks.update(optimized.__dask_graph__())
        return optimized.__dask_keys__()

    @contextmanager
    def computing(self, client: Client, wanted: list[TaskRef]) -> Iterator[list[Future]]:
        """Start the tasks, and let go of them if the block fails, however long its traceback is kept."""
        futures = list(client.get(self.tasks, [task.key for task in wanted], sync=False))
        try:
            yield futures
        except BaseException:
            for future in futures:
                future.release()
            raise
