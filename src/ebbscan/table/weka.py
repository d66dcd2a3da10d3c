"""ARFF, dense and sparse."""

import re

import arff
import polars as pl

from ebbscan.table.limits import check_width
from ebbscan.table.names import own_names, unique_names
from ebbscan.table.table import Table

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\S*\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"""((?:{_QUOTED}|[^'"%]|(?<=\S)%)*+)%""")


def read_arff(text: str) -> Table:
    names: list[str] = []
    lines = [_simplify(line.strip(), names) for line in re.split(r"\r\n?|\n", text)]
    check_width(len(names))
    try:
        rows = arff.load(lines)["data"]
    except arff.ArffException as error:
        # The parser's own str() fails if the bad value has a percent sign.
        cause = error.message.replace("%d", str(error.line))[:200]
        raise ValueError(f"The file is not valid ARFF; correct this: {cause}") from error
    except (ValueError, IndexError) as error:
        raise ValueError(f"The file is not valid ARFF; correct this: {error}") from error
    frame = pl.DataFrame(rows, schema=dict.fromkeys(unique_names(names), pl.String), orient="row", strict=False)
    return Table(frame, separator=",", own_names=own_names(names))


def _simplify(line: str, names: list[str]) -> str:
    """Rewrite a line for a parser that knows no dates, tabs or closing comments, and collect any name it declares.

    Every value is read as text, which keeps `007` as it is. A nominal attribute keeps its list, whose first value is
    what a sparse row leaves out.
    """
    if "%" in line and (content := _BEFORE_COMMENT.match(line)):
        line = content[1].rstrip()
    if not line.startswith("@"):
        return line
    if attribute := _ATTRIBUTE.match(line):
        name, kind = attribute.groups()
        names.append(re.sub(r"""\\(['"\\%])""", r"\1", name[1:-1]) if re.fullmatch(_QUOTED, name) else name)
        return f"@attribute a{len(names)} {kind if kind.startswith('{') else 'STRING'}"
    return "@relation table" if re.match(r"(?i)@relation\s", line) else line
