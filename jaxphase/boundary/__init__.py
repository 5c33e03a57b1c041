"""Where a property jumps: the paper's MP-TCGPR and the posterior over the location, as pure functions."""

from jaxphase.boundary.curves import Curve, Slice, Surface, draw_curve, draw_slice, draw_surface
from jaxphase.boundary.lines import Lines, choose_line, line_scores
from jaxphase.boundary.location import Posterior
from jaxphase.boundary.posterior import locate
from jaxphase.boundary.priors import (
    PAPER_METHODS,
    Prior,
    adaptive_width,
    map_penalty,
    method_prior,
    normalise,
    scale_prior,
)
from jaxphase.boundary.splits import Candidates, Split, candidate_splits, choose_split, split_scores
from jaxphase.boundary.theory import largest_helpful_bias, map_mse, prior_weight
from jaxphase.boundary.tree import Region, Tree, find_leaves, fit_region, fit_tree, predict_tree

__all__ = [
    "Candidates",
    "Curve",
    "Lines",
    "PAPER_METHODS",
    "Posterior",
    "Prior",
    "Region",
    "Slice",
    "Split",
    "Surface",
    "Tree",
    "adaptive_width",
    "candidate_splits",
    "choose_line",
    "choose_split",
    "draw_curve",
    "draw_slice",
    "draw_surface",
    "find_leaves",
    "fit_region",
    "fit_tree",
    "largest_helpful_bias",
    "line_scores",
    "locate",
    "map_mse",
    "map_penalty",
    "method_prior",
    "normalise",
    "predict_tree",
    "prior_weight",
    "scale_prior",
    "split_scores",
]
