"""Print results line by line, as they are measured."""


class Table:
    """Left-aligned columns, given as heading=width. The headings are printed at once."""

    def __init__(self, **widths: int) -> None:
        self.widths = list(widths.values())
        self.row(*(heading.replace("_", " ") for heading in widths))

    def row(self, *cells: object) -> None:
        line = "  ".join(str(cell).ljust(width) for cell, width in zip(cells, self.widths, strict=True))
        print(line.rstrip(), flush=True)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.4g} us"


def megabytes(size: int | None) -> str:
    return "-" if size is None else f"{size / 1e6:,.1f} MB"


def times(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:,.2f}x"
