"""Where a property jumps: the paper's MP-TCGPR and the posterior over the location, as pure functions."""

from jaxphase.boundary.curves import Curve, Slice, Surface, draw_curve, draw_slice, draw_surface

__all__ = ["Curve", "Slice", "Surface", "draw_curve", "draw_slice", "draw_surface"]
