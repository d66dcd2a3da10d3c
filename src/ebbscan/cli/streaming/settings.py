"""The options of `stream` that a state remembers: they start a new state, or must agree with an old one."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import ebbscan
from ebbscan.cli.methods import METHODS, build_method, gives_radius, method_name, parameters_of
from ebbscan.cli.options import Space, split_names
from ebbscan.cli.streaming.recipe import Recipe, holds_numbers, holds_values
from ebbscan.cli.streaming.state import State
from ebbscan.table import Table
from ebbscan.table.columns import holds_lists
from ebbscan.table.names import find_column, fold, list_names

WARM_UP_ROWS = 1000


@dataclass(frozen=True)
class Settings:
    """None, or nothing, stands for an option that was left out."""

    method: str | None
    parameters: dict[str, Any]  # the model's, by its own names
    space: Space
    time: str | None
    id: str | None

    def open_state(self, path: str) -> State:
        """The state at `path`, which must agree with these options, or else a new one."""
        if not Path(path).exists():
            return State(Path(path), self.new_model())
        state = State.open(path)
        self.check_model(state.model)
        if state.recipe is not None:
            self.check_recipe(state.recipe)
        return state

    def new_model(self) -> Any:
        name = method_name(self.method or "incremental")
        name = "incremental" if name == "dbscan" else name
        for parameter in {"window", "max_age", "lifetime"} & self.parameters.keys() - set(parameters_of(name)):
            raise ValueError(f"The method {name} takes no {_option(parameter)}; drop it or choose another --method.")
        common = {name: self.parameters.get(name) for name in ("eps", "min_samples")}
        others = {name: value for name, value in self.parameters.items() if name not in common}
        return build_method(name, **common, metric=self.space.choose_metric(), settings=others)

    def check_model(self, model: Any) -> None:
        """Refuse an option that differs from the one that the saved model has."""
        name = next((name for name, kind in METHODS.items() if kind == type(model).__name__), type(model).__name__)
        if self.method and method_name(self.method) not in (name, name.replace("incremental", "dbscan")):
            raise _conflict("--method", name, self.method)
        saved, given = {"metric": "euclidean"} | model.get_params(), dict(self.parameters)
        if self.space.metric or self.space.geo:
            given["metric"] = self.space.choose_metric()
        for parameter, value in given.items():
            if np.asarray(saved.get(parameter)).tolist() != np.asarray(value).tolist():
                raise _conflict(_option(parameter), saved.get(parameter), value)

    def check_recipe(self, recipe: Recipe) -> None:
        for option, saved, given in ("--time", recipe.time, self.time), ("--id", recipe.id, self.id):
            if given is not None and fold(given) != fold(saved or ""):
                raise _conflict(option, saved, given)
        used = [fold(name) for name in recipe.used]
        ignored = _folded(self.space.ignore, used)
        named = _folded((self.space.geo,) if self.space.geo else self.space.columns, used)
        if (named and [name for name in named if name not in ignored] != used) or set(ignored) & set(used):
            raise ValueError(
                f"The state clusters on {list_names(recipe.used)}, which --columns, --geo or --ignore would change; "
                "leave that option out, or use a new state."
            )
        scale = "none" if recipe.encoder is None else recipe.encoder.scale
        if self.space.scale not in (None, scale):
            raise _conflict("--scale", scale, self.space.scale)

    def check_clock(self, age: Any) -> None:
        if age is not None and self.time is None:
            raise ValueError("Rows can age only if they have times; name the column with --time.")

    def knows_columns(self, sample: Table) -> bool:
        """Whether the first rows show which columns hold numbers."""
        if self.space.columns or self.space.geo:
            return True
        left_out = _folded(self.space.ignore, sample.columns)
        return all(holds_values(cells) or fold(cells.name) in left_out for cells in sample.frame)

    def new_recipe(
        self, sample: Table, model: Any, *, is_dated: bool | None = None, date_format: str | None = None
    ) -> tuple[Recipe, list[str]]:
        time, id_ = (name and find_column(name, sample.columns) for name in (self.time, self.id))
        space, metric = self.space, getattr(model, "metric", "euclidean")
        if not (space.columns or space.geo):
            space = replace(space, ignore=(*space.ignore, *filter(None, (time, id_))))
            if hasattr(model, "feature_names_in_"):
                space = replace(space, columns=tuple(model.feature_names_in_))
        if scale := self._scale_for(sample, space, model):
            columns, ignore = (split_names(names, sample.columns) for names in (space.columns, space.ignore))
            encoder = ebbscan.TableEncoder(scale, date_format, columns=columns or None, ignore=ignore, timeline=False)
            note = f"Columns were encoded (--scale {scale}) as the first {len(sample):,} rows suggested."
            dated = [cells.name for cells in encoder.fit(sample).read(sample) if cells.dtype == pl.Datetime]
            hints = [
                f"To see when clusters come and go, start a new state with --time {shlex.quote(n)}." for n in dated
            ]
            recipe = Recipe(encoder.used_, metric, time, id_, is_dated, encoder=encoder)
            return recipe, [note, *([] if time else hints[:1])]
        points = space.locate(sample)
        if len(points.used) != getattr(model, "n_features_in_", len(points.used)):
            raise ValueError(
                f"The model has {model.n_features_in_} columns, but the table offers {list_names(points.used)}; "
                "name the right ones with --columns."
            )
        notes = [note for note in points.notes if "with a gap" not in note]
        return Recipe(points.used, metric, time, id_, is_dated), notes

    def _scale_for(self, sample: Table, space: Space, model: Any) -> str | None:
        """Unless told, encode only a table that is not plain numbers, and only if no radius gives it a unit."""
        if hasattr(model, "n_features_in_") or space.scale == "none":
            return None
        if space.scale or space.choose_scale(has_radius=gives_radius(self.parameters)) == "none":
            return space.scale
        columns, ignore = (
            {find_column(name, sample.columns) for name in split_names(names, sample.columns)}
            for names in (space.columns, space.ignore)
        )
        chosen = (sample.frame[name] for name in (columns or set(sample.columns)) - ignore)
        is_plain = all(holds_numbers(cells) or holds_lists(cells) or not holds_values(cells) for cells in chosen)
        return None if is_plain else "robust"


def _folded(values: tuple[str, ...], columns: list[str]) -> list[str]:
    return [fold(name) for name in split_names(values, columns)]


def _option(parameter: str) -> str:
    is_own = parameter in ("eps", "min_samples", "metric", "window", "max_age", "lifetime")
    return f"--{parameter.replace('_', '-')}" if is_own else f"--set {parameter}"


def _conflict(option: str, saved: object, given: object) -> ValueError:
    had = f"no {option}" if saved is None else f"{option} {saved}"
    return ValueError(
        f"The state was made with {had}, not {option} {given}; leave that option out, or use a new state."
    )
