"""Scores for phase maps and property boundaries."""
