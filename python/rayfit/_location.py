"""From clicks in X-rays to a point in the CT."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rayfit import _core
from rayfit._results import Result


@dataclass(frozen=True)
class Ray:
    """A click's ray, in the volume's frame."""

    view: int
    """That was clicked."""
    through: NDArray[np.float64]
    """Where it passes the point, or else the bone."""
    direction: NDArray[np.float64]
    """Of length 1, away from the source."""
    radius_mm: float
    """Holds the true ray there 95% of the time."""


@dataclass(frozen=True)
class Location:
    """Where a clicked thing lies in the CT."""

    verdict: str
    """Trusted if the registration is, and the rays meet as nearly as they should."""
    reasons: list[str]
    """For any doubt."""
    rays: list[Ray]
    """One for each click."""
    point: NDArray[np.float64] | None
    """In the volume's frame. One click gives no point, and so no radius or miss."""
    radius_mm: float | None
    """Holds the true point 95% of the time."""
    miss_mm: float | None
    """By which the rays miss each other."""


def locate(
    result: Result | str | os.PathLike[str],
    clicks: Mapping[int, Sequence[float]],
    *,
    object: int = 0,
    click_error: float = 0.5,
) -> Location:
    """Finds what is seen at a (column, row) of each clicked view, given a result or its file.

    `click_error` is a click's standard deviation in pixels. A changed input withdraws the trust.
    """
    file = Path("the result" if isinstance(result, Result) else result)
    text = json.dumps(result.document) if isinstance(result, Result) else ""
    if not all(isinstance(view, int | np.integer) for view in clicks):
        raise _core.InputError(f"clicks go by their views' numbers from 0, not by {list(clicks)}")
    pixels = [(view, float(column), float(row)) for view, (column, row) in clicks.items()]
    found = json.loads(_core.locate(text, file, pixels, object, click_error))
    rays = [
        Ray(ray["view"], np.array(ray["through"]), np.array(ray["direction"]), ray["radius_mm"])
        for ray in found["rays"]
    ]
    point = np.array(found["point"]) if "point" in found else None
    return Location(found["verdict"], found["reasons"], rays, point, found.get("radius_mm"), found.get("miss_mm"))
