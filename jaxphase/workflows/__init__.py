"""Tables in, results out: padding, precision and devices."""
