"""The axes of a phase diagram."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Space:
    """Names the columns of a coordinate array: all components, then the conditions.

    Components are fractions that sum to one, with the balance included. Conditions are plain numbers;
    `temperature` names the one that is a temperature, in K. A space without components has no simplex.
    """

    components: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    temperature: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.components + self.conditions
