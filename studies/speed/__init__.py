"""Time jaxphase beside its peers: `python -m studies.speed --out DIR [--quick] [--only NAME]`.

Every module here with a function `cases(quick) -> Iterable[Case]` adds rows. `cases` must be cheap, and its
module should import JAX and peers only inside functions, since each side runs in a process of its own.
"""

from studies.speed.case import JAXPHASE, Case, Command, Python

__all__ = ["JAXPHASE", "Case", "Command", "Python"]
