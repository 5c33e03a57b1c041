"""Figures, the HTML page and the output folder."""
