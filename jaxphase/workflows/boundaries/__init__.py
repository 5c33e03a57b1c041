"""The steps behind `find_boundary` and `fit_boundaries`: check, search, average, propose, report."""
