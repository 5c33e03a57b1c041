"""Phase fields from chemical potentials or activities on a grid, with no phase labels.

The work on each point is compiled JAX; joining points into regions is graph search in SciPy.
"""

from jaxphase.labelling.grid import Grid
from jaxphase.labelling.rank import count_from_derivatives, count_phases
from jaxphase.labelling.regions import Segmentation, regions_from_derivatives, regions_from_potentials
from jaxphase.labelling.seams import judge_steps
from jaxphase.labelling.sobel import Edges, boundary_sets, composite, sobel_gradient, sobel_regions

__all__ = [
    "Edges",
    "Grid",
    "Segmentation",
    "boundary_sets",
    "composite",
    "count_from_derivatives",
    "count_phases",
    "judge_steps",
    "regions_from_derivatives",
    "regions_from_potentials",
    "sobel_gradient",
    "sobel_regions",
]
