"""Reading and writing tables as people save them."""

from ebbscan.table.reading import read_table
from ebbscan.table.table import Table
from ebbscan.table.writing import write_table

__all__ = ["Table", "read_table", "write_table"]
