"""How each format starts, and the options that any of them may be read with."""

import re

STANDARD_STREAM = "-"

GZIP_START = b"\x1f\x8b"
PARQUET_START = b"PAR1"
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
ARFF_START = re.compile(rb"(?:\s*%[^\r\n]*)*+\s*@relation\s", re.IGNORECASE)
JSON_START = re.compile(rb'(?:\s*(?://|#)[^\n]*\n)*+\s*(?:\[\s*)?\{\s*["}]')
JSON_ARRAY_START = re.compile(rb"\s*\[\s*\{")


def is_parquet(data: bytes) -> bool:
    """The signature alone could be a column's name, so look for the first page or the closing signature too."""
    return data.startswith(PARQUET_START + b"\x15") or data[:4] == data[-4:] == PARQUET_START


def check_options(encoding: str, decimal: str | None, header_row: int | None) -> None:
    try:
        "".encode(encoding)
    except LookupError as error:
        raise ValueError(f"--encoding {encoding!r} is unknown; try utf-8, cp1252 or utf-16.") from error
    if decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be '.' or ',', not {decimal!r}.")
    if header_row is not None and header_row < 0:
        raise ValueError(f"--header-row counts from 1, or is 0 for no header; it cannot be {header_row}.")


def refuse_sheet(sheet: str | None) -> None:
    if sheet is not None:
        raise ValueError("--sheet applies to workbooks, and this file is not one; leave it out.")


def wrong_encoding(encoding: str) -> ValueError:
    return ValueError(
        f"The input is not {encoding.removesuffix('-sig')} text; "
        "name its encoding, as in --encoding cp1252 or --encoding utf-16."
    )


def damaged(source: str, error: BaseException) -> ValueError:
    cause = str(error).partition("\n")[0]
    return ValueError(f"{source} is damaged or cut short ({cause}); export it again.")
