"""The one error that users are meant to see."""

NO_MEMORY = "There is not enough memory. Use fewer rows, columns or candidates, or a larger --step."


class InputError(ValueError):
    """Bad input. The message names the file, the row or column, and the remedy."""
