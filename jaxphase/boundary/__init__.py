"""Where a property jumps: the paper's MP-TCGPR and the posterior over the location, as pure functions."""

from jaxphase.boundary.acquisition import expected_improvement, improving_batch, locating_batch
from jaxphase.boundary.averaging import predict_across
from jaxphase.boundary.curves import Curve, Slice, Surface, draw_curve, draw_slice, draw_surface
from jaxphase.boundary.lines import Lines, choose_line, line_scores
from jaxphase.boundary.location import Posterior, quantiles
from jaxphase.boundary.planes import Line, line_posterior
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
    "Line",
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
    "expected_improvement",
    "find_leaves",
    "fit_region",
    "fit_tree",
    "improving_batch",
    "largest_helpful_bias",
    "line_posterior",
    "line_scores",
    "locate",
    "locating_batch",
    "map_mse",
    "map_penalty",
    "method_prior",
    "normalise",
    "predict_across",
    "predict_tree",
    "prior_weight",
    "quantiles",
    "scale_prior",
    "split_scores",
]
