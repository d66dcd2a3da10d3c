"""Column names: making them unique, and finding the one a user means."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence


def fold(name: str) -> str:
    """Reduce a name to what survives retyping: no letter case, and one space between words."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def words_of(name: str) -> str:
    """Fold a name, also parting the words of `orderID` and `order.id`."""
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])|\.(?=\w)", " ", name))


def unique_names(header: Iterable[str]) -> list[str]:
    """Name blank columns by position and number the repeats.

    >>> unique_names(["", " x", "x"])
    ['column_1', 'x', 'x_2']
    """
    given = [name.strip() for name in header]
    reserved = set(given)
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for position, name in enumerate(given, start=1):
        stem = candidate = name or f"column_{position}"
        while candidate in names or (candidate != name and candidate in reserved):
            repeats[stem] = repeats.get(stem, 1) + 1
            candidate = f"{stem}_{repeats[stem]}"
        names[candidate] = None
    return list(names)


def own_names(header: Sequence[str]) -> dict[str, str]:
    """For each name that `unique_names` changes, the header's own.

    >>> own_names(["", "x", "x"])
    {'column_1': '', 'x_2': 'x'}
    """
    return {name: own for name, own in zip(unique_names(header), header, strict=True) if name != own}


def as_keys(names: Iterable[str], own: Mapping[str, str]) -> list[str]:
    """The input's own names if they can serve as keys in Parquet or JSON, and else `names`."""
    names = list(names)
    header = [own.get(name, name) for name in names]
    return header if all(header) and len(set(header)) == len(header) else names


def find_column(wanted: str, names: Sequence[str], kind: str = "column") -> str:
    """Return the table's own spelling of `wanted`."""
    if wanted in names:
        return wanted
    matches = [name for name in names if fold(name) == fold(wanted)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ValueError(f"{wanted!r} could be any of {list_names(matches)}; spell it exactly.")
    close = difflib.get_close_matches(wanted, names, n=1)
    remedy = f"did you mean {close[0]!r}?" if close else f"choose from {list_names(names)}."
    raise ValueError(f"There is no {kind} {wanted!r}; {remedy}")


def list_names(names: Sequence[str], limit: int = 12) -> str:
    """Join names for a message, cutting a long list short."""
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(repr(name) for name in names[:limit]) + rest


def count_of(count: int, noun: str) -> str:
    """Write a count with its noun, as in '1 row' and '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
