"""Composition spaces, grids and distances."""
