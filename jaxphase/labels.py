"""Field labels: the phases seen, joined by `+`."""


def phases_of(label: str) -> tuple[str, ...]:
    """The phases in a canonical label. A miscibility gap names its phase twice."""
    return tuple(label.split("+"))


def join_phases(phases: "list[str] | tuple[str, ...]") -> str:
    """The canonical label of a set of phases."""
    return "+".join(sorted(phases, key=str.casefold))
