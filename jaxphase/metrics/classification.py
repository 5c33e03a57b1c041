"""Scores of a map against the true fields. Rows whose `truth` is -1 are left out."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int


def classification_scores(
    predicted: Int[Array, "m"], truth: Int[Array, "m"], fields: int
) -> dict[str, Array]:
    """`accuracy`, and the means over the true fields of `precision`, `recall` and F1 (`macro_f1`).

    A predicted field that does not exist (any index outside 0 to `fields`) is an error against recall.
    """
    real = truth == jnp.arange(fields)[:, None]
    drawn = (predicted == jnp.arange(fields)[:, None]) & (truth >= 0)
    hits, size, area = ((part.sum(1) * 1.0) for part in (real & drawn, real, drawn))
    exists = size > 0
    return {
        "accuracy": hits.sum() / size.sum(),
        "precision": (hits / jnp.maximum(area, 1)).mean(where=exists),
        "recall": (hits / jnp.maximum(size, 1)).mean(where=exists),
        "macro_f1": (2 * hits / jnp.maximum(size + area, 1)).mean(where=exists),
    }


def brier_score(probability: Float[Array, "m fields"], truth: Int[Array, "m"]) -> Float[Array, ""]:
    """The mean over points of sum_y (P(y) - [y is true])^2."""
    probability = jnp.asarray(probability)
    target = (truth[:, None] == jnp.arange(probability.shape[1])).astype(probability.dtype)
    return ((probability - target) ** 2).sum(1).mean(where=truth >= 0)


def reliability(
    probability: Float[Array, "m fields"], truth: Int[Array, "m"], bins: int = 10
) -> Float[Array, "3 bins"]:
    """In equal bins of the top probability: the points' count, summed confidence, and number right."""
    confidence = jnp.max(probability, 1)
    terms = jnp.stack(
        [jnp.ones_like(confidence), confidence, (probability.argmax(1) == truth).astype(confidence.dtype)]
    )
    which = jnp.clip(jnp.ceil(confidence * bins).astype(jnp.int32) - 1, 0, bins - 1)
    return jnp.zeros((3, bins), confidence.dtype).at[:, which].add(jnp.where(truth >= 0, terms, 0))


def calibration_error(
    probability: Float[Array, "m fields"], truth: Int[Array, "m"], bins: int = 10
) -> Float[Array, ""]:
    """ECE: the mean gap between confidence and accuracy in those bins, weighted by their counts."""
    count, confidence, right = reliability(probability, truth, bins)
    return jnp.abs(confidence - right).sum() / count.sum()


def map_scores(probability: Float[Array, "m rows"], truth: Int[Array, "m"], fields: int) -> dict[str, Array]:
    """The scores of the likeliest fields, and of the probabilities: `brier` and `ece`."""
    return classification_scores(probability.argmax(1), truth, fields) | {
        "brier": brier_score(probability, truth),
        "ece": calibration_error(probability, truth),
    }
