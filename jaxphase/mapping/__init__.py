"""Phase mapping by active learning, as pure functions on fixed-size arrays."""

from jaxphase.mapping.acquisition import SCORES, diverse_batch, entropy, least_confidence, margin
from jaxphase.mapping.campaign import (
    State,
    ask,
    init,
    judge,
    run,
    step,
    stratified_start,
    tell,
    uniform_start,
)
from jaxphase.mapping.diagram import Belief, Diagram, Measured, Sites
from jaxphase.mapping.encoding import Vocabulary, encode
from jaxphase.mapping.gpc import GPC
from jaxphase.mapping.learner import MODELS, Learner, believe, propose, round_key, start_size, strategies_of
from jaxphase.mapping.mlp import MLP
from jaxphase.mapping.phases import PhaseModel
from jaxphase.mapping.stopping import expected_accuracy, paper_stop, settled
from jaxphase.mapping.strategies import STRATEGIES, Choice, OneOf, Strategy

__all__ = [
    "GPC",
    "MLP",
    "MODELS",
    "SCORES",
    "STRATEGIES",
    "Belief",
    "Diagram",
    "Learner",
    "Measured",
    "PhaseModel",
    "Sites",
    "State",
    "Vocabulary",
    "Choice",
    "OneOf",
    "Strategy",
    "ask",
    "tell",
    "strategies_of",
    "believe",
    "diverse_batch",
    "encode",
    "entropy",
    "expected_accuracy",
    "init",
    "judge",
    "least_confidence",
    "margin",
    "paper_stop",
    "propose",
    "round_key",
    "run",
    "settled",
    "start_size",
    "step",
    "stratified_start",
    "uniform_start",
]
