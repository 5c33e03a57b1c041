"""The documented home of `prepare_process`."""

from jaxphase.runtime.cache import prepare_process

__all__ = ["prepare_process"]
