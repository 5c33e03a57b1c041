"""One short function for each command: read, fit, return."""
