"""Thermodynamic databases and equilibria, through pycalphad, which is imported on first use."""

from jaxphase.calphad.database import Database, read_database
from jaxphase.calphad.points import UNRESOLVED, Equilibria, equilibrate
from jaxphase.calphad.selection import System, select_system

__all__ = ["UNRESOLVED", "Database", "Equilibria", "System", "equilibrate", "read_database", "select_system"]
