"""What a learner is given, and what it gives back, as fixed-size arrays."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

# Candidates are padded to a multiple of this, and predicted a block at a time to bound memory.
BLOCK = 1024


class Sites(eqx.Module):
    """Points of a diagram, in each form that a model uses."""

    position: Float[Array, "m d"]  # centred, with each axis about one unit long
    edge: Float[Array, "m components"]  # log fractions, which stretch the simplex's edges
    inputs: Float[Array, "m k"]  # standardised independent coordinates, for the paper's classifiers
    max_phases: Int[Array, "m"]  # the phase rule's bound: the number of components present
    # Minus a smooth distance to each field of a calculated diagram, if there is one.
    nearness: Float[Array, "m fields"] | None = None
    composition: Float[Array, "m components"] | None = None  # if the diagram has `formulas`

    def take(self, rows: Any) -> "Sites":
        return jax.tree.map(lambda array: array[rows], self)


class Formulas(eqx.Module):
    """What the phases' names say of their compositions."""

    composition: Float[Array, "phases components"]  # zero where a name says nothing
    exact: Bool[Array, "phases"]  # a compound at that composition; otherwise it only needs those components


class Diagram(eqx.Module):
    """The candidates, and the vocabulary in which labels are given.

    The vocabulary may hold more than has been measured. Models use only the fields that a measurement or the
    calculated diagram has shown, so the rest tells them nothing.
    """

    candidates: Sites
    valid: Bool[Array, "m"]  # False for padding
    members: Bool[Array, "fields phases"]
    parent: Int[Array, "phases"]  # the phase that a miscibility gap's second phase needs; otherwise itself
    calculated: Bool[Array, "fields"]  # the fields of the calculated diagram
    combines: Bool[Array, "fields"]  # the label is evidence that labels are sets of phases
    temperature: Bool[Array, "d"]  # which axis of `position` is the temperature
    components: int = eqx.field(static=True)
    formulas: Formulas | None = None

    @property
    def conditions(self) -> int:
        return len(self.temperature) - self.components

    @property
    def dimensions(self) -> int:
        return max(self.components - 1, 0) + self.conditions


class Measured(eqx.Module):
    """A buffer of measurements; `field` indexes the vocabulary, and is -1 in empty rows."""

    sites: Sites
    field: Int[Array, "n"]
    unsure: Float[Array, "n"] | None = None  # the chance that an inferred label is wrong, on its own evidence

    @property
    def present(self) -> Bool[Array, "n"]:
        return self.field >= 0

    def shown(self, fields: int) -> Bool[Array, "fields n"]:
        """Which rows show each field."""
        return self.field == jnp.arange(fields)[:, None]

    def take(self, rows: Any) -> "Measured":
        return jax.tree.map(lambda array: array[rows], self)


class Belief(eqx.Module):
    """A map. The first rows are the vocabulary's fields, and any further rows are inferred fields.

    Probabilities may sum to less than one: the rest is the chance of a field that cannot yet be named.
    """

    probability: Float[Array, "rows m"]
    members: Bool[Array, "rows phases"]
    doubt: Float[Array, "n"]  # the chance that each measurement's label is wrong
    fit: Any = None  # whatever the model's own strategy needs


def by_blocks(function: Any, sites: Sites, valid: Bool[Array, "m"]) -> Float[Array, "rows m"]:
    """Apply a function from sites to (rows, sites) a block at a time; blocks of padding give zeros."""
    blocks = jax.tree.map(lambda a: a.reshape(len(a) // BLOCK, BLOCK, *a.shape[1:]), sites)
    result = map_where(function, valid.reshape(-1, BLOCK).any(1), blocks)
    return jnp.moveaxis(result, 0, 1).reshape(result.shape[1], -1)


def map_where(function: Any, active: Bool[Array, "k"], items: Any) -> Any:
    """`lax.map` that gives zeros for items that are not `active`, at no cost: padding is free."""
    # One trace serves for both the shapes and the loop.
    function = jax.jit(function)
    shapes = function.eval_shape(jax.tree.map(lambda a: a[0], items))

    def zeros(_: Any) -> Any:
        return jax.tree.map(lambda shape: jnp.zeros(shape.shape, shape.dtype), shapes)

    return jax.lax.map(lambda pair: jax.lax.cond(pair[0], function, zeros, pair[1]), (active, items))
