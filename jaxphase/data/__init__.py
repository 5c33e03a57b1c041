"""Shipped examples. SOURCES.md holds their credits and licences."""
