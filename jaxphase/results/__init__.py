"""What each workflow returns: its tables, its lines of text, `plot` and `save`."""
