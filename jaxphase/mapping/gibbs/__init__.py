"""Maps from tie-lines, fractions, formulas and borders: every phase gets a Gibbs energy."""

from jaxphase.mapping.gibbs.acquisition import choose
from jaxphase.mapping.gibbs.belief import believe
from jaxphase.mapping.gibbs.campaign import Lab, ask, observe, run, tell
from jaxphase.mapping.gibbs.evidence import Alloys, Points, System
from jaxphase.mapping.gibbs.posterior import infer, prepare
from jaxphase.mapping.gibbs.tangent import equilibrate

__all__ = [
    "Alloys",
    "Lab",
    "Points",
    "System",
    "ask",
    "believe",
    "choose",
    "equilibrate",
    "infer",
    "observe",
    "prepare",
    "run",
    "tell",
]
