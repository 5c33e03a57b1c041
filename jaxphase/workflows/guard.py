"""What every workflow does at its edge, so that bad input is only ever an `InputError`."""

from collections.abc import Callable
from functools import wraps

import numpy as np
import pandas as pd
lazy from jax.errors import JaxRuntimeError

from jaxphase.errors import NO_MEMORY, InputError


def guarded[**P, R](workflow: Callable[P, R]) -> Callable[P, R]:
    """Hand on keywords that are arrays as lists, and say what to do if the input does not fit in memory."""

    @wraps(workflow)
    def call(*args: P.args, **options: P.kwargs) -> R:
        for name, value in options.items():
            if isinstance(value, np.ndarray | pd.Series | pd.Index):
                options[name] = value.tolist()
        try:
            return workflow(*args, **options)
        except MemoryError:
            pass
        except JaxRuntimeError as fault:
            if "RESOURCE_EXHAUSTED" not in str(fault):
                raise
        # Outside the handlers, where the failed call's arrays have been freed.
        raise InputError(NO_MEMORY)

    return call
