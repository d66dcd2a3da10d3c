"""A table held exactly as its file had it."""

from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from ebbscan.table.decimals import choose_decimal_marks
from ebbscan.table.names import find_column, unique_names
from ebbscan.table.numbers import NumberColumn, read_numbers


@dataclass
class Table:
    """The data rows of a file, in order and unchanged, and what it took to find them.

    Attributes
    ----------
    frame : polars.DataFrame
        The cells. Those of a text file stay text, so that `007` and `1.50` can be written back as they were.
    separator : str or None
        What divides the cells of a text file; None for formats whose columns have types of their own.
    decimal : str or None
        The decimal mark, if the user named it.
    skipped_rows : int
        Blank and comment rows among the data.
    notes : list of str
        Sentences on whatever was skipped or renamed.
    own_names : dict
        For each column that was renamed on reading, its name in the file, under which it is written.
    """

    frame: pl.DataFrame
    separator: str | None = None
    decimal: str | None = None
    skipped_rows: int = 0
    notes: list[str] = field(default_factory=list)
    own_names: dict[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        # Polars takes a name such as ^a$ for a pattern, even inside its own methods. Users need not type the _.
        names = self.frame.columns
        safe = [f"{name}_" if name.startswith("^") and name.endswith("$") else name for name in names]
        if safe != names:
            safe = unique_names(safe)
            renamed = {new: self.own_names.get(old, old) for new, old in zip(safe, names, strict=True) if new != old}
            self.own_names = self.own_names | renamed
            self.frame = self.frame.clone()
            self.frame.columns = safe

    def __len__(self) -> int:
        return self.frame.height

    @property
    def columns(self) -> list[str]:
        return self.frame.columns

    @cached_property
    def decimal_marks(self) -> dict[str, str | None]:
        """Each column's decimal mark; None where the file leaves it open."""
        if self.decimal:
            return dict.fromkeys(self.columns, self.decimal)
        return choose_decimal_marks(self.frame, self.separator)

    @cached_property
    def parsed(self) -> dict[object, pl.Series]:
        """Columns already read as values, so that encoding, summaries and reasons parse each once."""
        return {}

    def numbers(self, name: str) -> NumberColumn | None:
        """Read one column as numbers, or return None if it holds something else."""
        name = find_column(name, self.columns)
        return read_numbers(self.frame.get_column(name), self.decimal_marks[name])
