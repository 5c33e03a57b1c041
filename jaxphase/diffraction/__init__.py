"""Phases from diffraction patterns; docs/diffraction.md has the account."""
