"""Users' tables: files and DataFrames in, the sample record out.

A table passes once through `files` (cells), `layout` (header and body), `roles` (each column's meaning) and
`reader` (the record).
"""

from jaxphase.tables.files import Source, read_table
from jaxphase.tables.reader import find_axes, read_campaign, read_curve
from jaxphase.tables.roles import Columns
from jaxphase.tables.table import Table

__all__ = ["Columns", "Source", "Table", "find_axes", "read_campaign", "read_curve", "read_table"]
