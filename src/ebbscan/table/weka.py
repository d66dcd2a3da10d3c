"""ARFF, dense and sparse."""

import re

import arff
import polars as pl

from ebbscan.table.limits import check_width
from ebbscan.table.names import unique_names
from ebbscan.table.table import Table

_ATTRIBUTE = re.compile(r"""^[ \t]*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*([^\r\n]*)""", re.IGNORECASE | re.MULTILINE)


def read_arff(text: str) -> Table:
    declared = _ATTRIBUTE.findall(text)
    check_width(len(declared))
    try:
        content = arff.loads(_ATTRIBUTE.sub(_declare_as_text, text))
    except (arff.ArffException, ValueError) as error:
        raise ValueError(f"The file is not valid ARFF; correct this: {error}") from error
    names = unique_names(name for name, _ in content["attributes"])
    frame = pl.DataFrame(content["data"], schema=dict.fromkeys(names, pl.String), orient="row", strict=False)
    return Table(frame, separator=",")


def _declare_as_text(attribute: re.Match[str]) -> str:
    """Read every value as text, which keeps `007` as it is and lets dates through, for which the parser has no type.

    A nominal attribute keeps its list, whose first value is what a sparse row leaves out.
    """
    name, kind = attribute.groups()
    return f"@attribute {name} {kind.rstrip() if kind.startswith('{') else 'STRING'}"
