"""The default method across several columns, where a boundary is a plane."""
