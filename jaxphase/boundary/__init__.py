"""Where a property jumps: the paper's MP-TCGPR and the posterior over the location, as pure functions."""

lazy from jaxphase.boundary.axis.prediction import predict_across
lazy from jaxphase.boundary.axis.search import locate
lazy from jaxphase.boundary.batches import expected_improvement, improving_batch, locating_batch
lazy from jaxphase.boundary.location import Posterior, quantiles
lazy from jaxphase.boundary.paper.lines import Lines, choose_line, line_scores
lazy from jaxphase.boundary.paper.priors import (
    PAPER_METHODS,
    Prior,
    adaptive_width,
    map_penalty,
    method_prior,
    normalise,
    scale_prior,
)
lazy from jaxphase.boundary.paper.splits import (
    Candidates,
    Split,
    candidate_splits,
    choose_split,
    split_scores,
)
lazy from jaxphase.boundary.paper.theory import largest_helpful_bias, map_mse, prior_weight
lazy from jaxphase.boundary.paper.tree import Region, Tree, find_leaves, fit_region, fit_tree, predict_tree
lazy from jaxphase.boundary.planes.line import Line, line_posterior
lazy from jaxphase.boundary.synthetic import Curve, Slice, Surface, draw_curve, draw_slice, draw_surface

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
