"""The one record of what was measured, the candidates, and their limits and steps."""
