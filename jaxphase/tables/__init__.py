"""Users' tables: files and DataFrames in, checked numbers, axes and labels out."""

from jaxphase.tables.axes import Axes
from jaxphase.tables.columns import find_axes
from jaxphase.tables.read import Source, read_table
from jaxphase.tables.table import Table

__all__ = ["Axes", "Source", "Table", "find_axes", "read_table"]
