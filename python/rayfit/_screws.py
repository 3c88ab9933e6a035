"""What a registration finds of screws and wires."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Breach:
    """How a screw lies against the surface of its bone."""

    grade: str
    """By Gertzbein and Robbins, from A to E."""
    possible_grades: str
    """Each that the bound allows, such as "AB"."""
    depth_mm: float
    """By which it stands out of the bone. If it is negative, the screw stays that far within."""
    least_mm: float
    """Of the 95% interval."""
    most_mm: float
    """Of the 95% interval."""
    side: str
    """The patient's: left, right, anterior, posterior, superior or inferior."""
    place: NDArray[np.float64]
    """On the screw, in the volume's frame."""


@dataclass(frozen=True)
class PlanDeviation:
    """How a screw differs from its plan."""

    entry_mm: float
    """From the planned entry to its axis."""
    tip_mm: float
    """Between the tips."""
    degrees: float
    """Between the directions."""


@dataclass(frozen=True)
class PlacedScrew:
    """Where a screw was found, in the volume's frame. Its bounds hold 95% of the errors."""

    entry: NDArray[np.float64]
    """Where its axis meets the bone."""
    tip: NDArray[np.float64]
    """In mm."""
    direction: NDArray[np.float64]
    """Of length 1, towards the tip."""
    length_mm: float
    """Of its shaft."""
    entry_radius_mm: float
    """Across its axis."""
    tip_radius_mm: float
    """In any direction."""
    direction_degrees: float
    """The direction's bound."""
    bounds_cover: str
    """Either "all-axes", or "across-beams" if only one beam shows it."""
    from_plan: PlanDeviation | None
    """None if it has no plan."""
    breach: Breach | None
    """None if only one beam shows it, or it ends beyond the CT."""


@dataclass(frozen=True)
class Screw:
    """What a registration found of one screw."""

    name: str
    """Its plan's, or the stated one."""
    verdict: str
    """Its own; "failed" if it was not found."""
    reasons: list[str]
    """For the verdict."""
    reason_codes: list[str]
    """One for each reason."""
    placed: PlacedScrew | None
    """None if it was not found."""


def _filled(kind: type, stored: dict[str, Any] | None) -> Any:
    """From the keys that bear its fields' names."""
    if stored is None:
        return None
    values = {field.name: stored[field.name] for field in fields(kind)}
    return kind(**{key: np.array(own, np.float64) if isinstance(own, list) else own for key, own in values.items()})


def parse_screw(stored: dict[str, Any]) -> Screw:
    """From one of a result's `screws`."""
    placed = None
    if stored["found"]:
        parts = {"from_plan": _filled(PlanDeviation, stored["from_plan"]), "breach": _filled(Breach, stored["breach"])}
        placed = _filled(PlacedScrew, stored | parts)
    return Screw(stored["name"], stored["verdict"], stored["reasons"], stored["reason_codes"], placed)
