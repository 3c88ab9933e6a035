"""A treatment's motion, and a treatment machine's checks."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayfit import _core
from rayfit._images import to_json
from rayfit._warnings import warn

_File = str | os.PathLike[str]
Treatment = Mapping[str, Any]
"""The keys under a case's `radiotherapy`, and the CT's `volume`, `series` and `markers`."""


@dataclass(frozen=True)
class Motion:
    """How the target moved during one fraction. The arrays are by image, and hold NaN where one is not trusted."""

    seconds: NDArray[np.float64]
    """Since the first image."""
    gantry_degrees: NDArray[np.float64]
    """Of the imaging source."""
    verdicts: list[str]
    """Of each image's match."""
    positions: list[str]
    """Each is within-across-beam, outside or unknown."""
    across_beam_mm: NDArray[np.float64]
    """From the plan."""
    shift_mm: NDArray[np.float64]
    """From the plan: lateral, longitudinal and vertical."""
    half_widths_mm: NDArray[np.float64]
    """Of 95% intervals."""
    first_outside: int | None
    """The image in which the tolerance was first left."""
    conclusion: str
    """In a sentence or two."""


@dataclass(frozen=True)
class MachineCheck:
    """One measure of a machine, against its tolerance."""

    kind: str
    """One of expected, shift, scale and ball."""
    of: str
    """The images."""
    what: str
    """Such as an axis."""
    unit: str
    """Either "mm" or "degrees"."""
    nominal: float
    """What it should be."""
    measured: float | None
    """None if the match is not trusted."""
    half_width: float | None
    """Of its 95% interval."""
    tolerance: float
    """TG-142's."""
    state: str
    """One of passed, unsure and failed."""


@dataclass(frozen=True)
class Commissioning:
    """What `commission` gives."""

    state: str
    """The worst of the checks'."""
    conclusion: str
    """In a sentence."""
    checks: list[MachineCheck]
    """The ball's first."""


def common_case(treatment: Treatment | None, settings: Mapping[str, Any] | None = None) -> str:
    """As the text of a case that an export is to complete."""
    keys = dict(treatment or {})
    subject = {key: keys.pop(key) for key in ("volume", "series", "markers") if key in keys}
    case = {"rayfit_case": 1, "objects": [subject], "views": [], "settings": settings or {}}
    return to_json(case | ({"radiotherapy": keys} if keys else {}))


def _path(file: _File | None) -> Path | None:
    return Path(file) if file else None


def motion(
    folder: _File,
    output: _File | None = None,
    *,
    fraction: str = "",
    treatment: Treatment | None = None,
    pdf: bool = False,
    identify: bool = False,
    device: str = "auto",
    **settings: Any,
) -> Motion:
    """Does what `rayfit motion` does with a planning system's export. An `output` folder gets its files."""
    common = common_case(treatment, settings)
    text, told = _core.motion(Path(folder), fraction, common, _path(output), pdf, identify, device)
    warn(told)
    document = json.loads(text)

    def column(key: str, absent: object = None) -> NDArray[np.float64]:
        return np.array([absent if image[key] is None else image[key] for image in document["images"]], np.float64)

    return Motion(
        column("seconds"),
        column("gantry_degrees"),
        [image["verdict"] for image in document["images"]],
        [image["position"] for image in document["images"]],
        column("across_beam_mm"),
        column("shift_mm", [None] * 3),
        column("half_widths_mm", [None] * 3),
        document["first_outside"],
        document["conclusion"],
    )


def commission(
    phantom: _File | None = None,
    output: _File | None = None,
    *,
    applied: _File | None = None,
    ball: _File | None = None,
    ball_mm: float = 5,
    stereotactic: bool = False,
    treatment: Treatment | None = None,
    pdf: bool = False,
    device: str = "auto",
    **settings: Any,
) -> Commissioning:
    """Does what `rayfit commission` does. An `output` folder gets its files."""
    paths = [_path(file) for file in (phantom, applied, ball, output)]
    text, told = _core.commission(paths, ball_mm, stereotactic, common_case(treatment, settings), pdf, device)
    warn(told)
    document = json.loads(text)
    checks = [MachineCheck(**check) for check in document["checks"]]
    return Commissioning(document["state"], document["conclusion"], checks)
