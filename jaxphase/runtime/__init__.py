"""Padding, precision and the compilation cache. Importing this package does not import JAX."""
