"""What is measured along a track, and figures of it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rayfit import _core
from rayfit._warnings import warn

_File = str | os.PathLike[str]


@dataclass(frozen=True)
class Curve:
    """One quantity of a joint or an object: a column of curves.csv."""

    of: str
    """The joint or the object."""
    name: str
    """Such as "flexion" or "medial gap"."""
    unit: str
    """Either "mm" or "degrees"."""
    values: NDArray[np.float64]
    """By frame; NaN where there is none."""
    verdicts: NDArray[np.str_]
    """By frame. A joint's is doubtful where its bodies penetrate each other, too."""


def parse_curves(columns: list[tuple[list[str], list[float], list[str]]]) -> dict[str, Curve]:
    return {
        key: Curve(of, name, unit, np.array(values, np.float64), np.array(verdicts))
        for (key, of, name, unit), values, verdicts in columns
    }


def plot(
    trials: _File | Sequence[_File],
    curves: str | Sequence[str],
    output: _File,
    *,
    against: str | None = None,
    labels: Sequence[str] = (),
) -> None:
    """Draws curves of one or more tracks' folders as an SVG file, as `rayfit plot` does.

    A curve is a column of curves.csv, or enough of its words. They run `against` "time", "frame" or another curve.
    """
    folders = [trials] if isinstance(trials, str | os.PathLike) else trials
    names = [curves] if isinstance(curves, str) else list(curves)
    warn(_core.plot([Path(folder) for folder in folders], names, against or "", list(labels), Path(output)))
