"""What a case gives back."""

import json
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from rayfit._core import remedy_of_reason
from rayfit._curves import Curve
from rayfit._screws import Screw, parse_screw

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Label:
    """What one channel shows."""

    value: int
    """Its number in the segmentation; 0 is all that has no label."""
    name: str
    """The segmentation's for it, or such as "label7"."""
    object: int = 0
    """Whose label it is."""


@dataclass(frozen=True)
class Volume:
    """An object as the registration sees it."""

    voxels: NDArray[np.float32]
    """Indexed [z, y, x], and cut down to the object's label or region. A mesh is filled."""
    volume_from_voxel: NDArray[np.float64]
    """From a voxel's indices to its centre in LPS mm; 4x4."""
    units: str
    """Either "hu" or "density"."""
    opacity: float
    """For each mm of metal; 0 for all else."""


@dataclass(frozen=True)
class Xray:
    """A view as the registration sees it."""

    attenuation: NDArray[np.float32]
    """With bone bright, and with any given or fitted distortion undone."""
    mask: NDArray[np.bool_]
    """True for the pixels that count."""
    projection: NDArray[np.float64]
    """From the world to these pixels; 3x4."""
    travel: str = "none"
    """Of the source over the image; "across" or "down" for a slot camera."""


@dataclass(frozen=True)
class Progress:
    """One step of a running registration."""

    object: str
    """The name of the one that is being fitted."""
    stage: str
    """Of the search or the refinement."""
    score: float
    """Of the best pose so far."""
    world_from_volume: NDArray[np.float64]
    """That pose."""


@dataclass(frozen=True)
class Point:
    """Where one of an object's points has come to lie."""

    world: NDArray[np.float64]
    """In mm."""
    pixels: NDArray[np.float64]
    """A column and a row for each view, in the image as it is stored."""
    radius_mm: float
    """Holds its true position 95% of the time."""
    verdict: str
    """Its own. An object is trusted only if all its points are."""


@dataclass(frozen=True)
class Uncertainty:
    """The half-widths of 95% intervals, along and about the world's axes."""

    centre: NDArray[np.float64]
    """Of the rotations, in the world."""
    translation_mm: NDArray[np.float64]
    """Of that centre."""
    rotation_degrees: NDArray[np.float64]
    """About that centre."""
    along_first_beam_mm: float
    """Depth, as the first view sees it."""
    across_first_beam_mm: float
    """In the worst direction across that beam."""
    worst_rotation_degrees: float
    """About any axis."""


@dataclass(frozen=True)
class RelativePose:
    """How a piece of a CT has moved against the piece before it, along and about the CT's axes."""

    reference: str
    """That piece's name."""
    reference_from_piece: NDArray[np.float64]
    """4x4; the identity if they lie as they did in the CT."""
    centre: NDArray[np.float64]
    """Of the piece, in the CT."""
    translation_mm: NDArray[np.float64]
    """Of that centre."""
    rotation_degrees: NDArray[np.float64]
    """A rotation vector."""
    translation_half_widths_mm: NDArray[np.float64]
    """Of 95% intervals."""
    rotation_half_widths_degrees: NDArray[np.float64]
    """Of 95% intervals."""
    verdict: str
    """The worse of the two poses'."""


@dataclass(frozen=True)
class Marker:
    """What a registration found of one seed or bead."""

    name: str
    """The stated one, or such as "marker 1"."""
    state: str
    """One of found, migrated, not-found and out-of-view."""
    world: NDArray[np.float64]
    """Where its rays meet."""
    residual_mm: float
    """From where the markers' pose has it."""
    pixels: NDArray[np.float64]
    """A column and a row for each view; NaN where it was not found."""


@dataclass(frozen=True)
class FoundPose:
    """What a registration found of one object."""

    name: str
    """The object's."""
    world_from_volume: NDArray[np.float64]
    """4x4, and finite and rigid whatever the verdict."""
    verdict: str
    """One of trusted, doubtful and failed."""
    score: float
    """The metric on the finest level; 1 at best, but for mutual information."""
    reasons: list[str]
    """For the verdict, with what most needs attention first."""
    reason_codes: list[str]
    """One for each reason. Unlike the words, they never change."""
    points: dict[str, Point]
    """By their labels."""
    remedies: list[str]
    """One for each reason: what to try, or else empty."""
    uncertainty: Uncertainty | None
    """None if nothing matched."""
    error_bound_mm: float
    """The mean error at its points, or else over the bone in view, stays under this 95% of the time."""
    error_bound_covers: str
    """Either "all-axes", or "across-beams" if the bound and the radii leave depth out."""
    relative_pose: RelativePose | None
    """None unless it and the piece before it have matched."""
    screws: list[Screw]
    """As the object lists them."""
    markers: list[Marker]
    """Empty if it has none, or they were not sought."""
    world_from_bone: NDArray[np.float64] | None
    """The bony match, if the markers gave the pose and the bone was found."""


@dataclass(frozen=True)
class Joint:
    """How one of a case's joints stands."""

    name: str
    """The case's."""
    verdict: str
    """No better than its two objects'."""
    order: str
    """Of the angles, such as "xyz"."""
    translation_mm: NDArray[np.float64]
    """Of the child's anatomical frame in the parent's."""
    angles_degrees: NDArray[np.float64]
    """In that order."""
    translation_half_widths_mm: NDArray[np.float64]
    """Of 95% intervals; NaN if they are not known."""
    angle_half_widths_degrees: NDArray[np.float64]
    """Likewise."""
    reason: str
    """Empty, unless it is doubtful for a cause of its own."""
    angle_names: list[str]
    """Such as "flexion"; empty if it has no preset."""


@dataclass(frozen=True)
class Camera:
    """A view's camera as the registration used it, and so after any self-calibration."""

    name: str
    """The view's."""
    size: tuple[int, int]
    """The image's width and height."""
    projection: NDArray[np.float64]
    """From the world to pixels with any distortion corrected; 3x4, with `w` the depth in mm."""
    kind: str
    """It is "exact" if it was taken as given, and "nominal" or "unknown" if it was fitted."""
    slot: dict[str, Any] | None = None
    """Of a slot camera, as in the result file. Its "travel" changes what `projection` means."""


@dataclass(frozen=True)
class Result:
    """What a registration gives."""

    objects: list[FoundPose]
    """In the case's order."""
    document: dict[str, Any]
    """All that a result file holds, evidence and rivals too. Its paths start at the working folder."""
    cameras: list[Camera]
    """By view."""
    joints: list[Joint]
    """In the case's order."""


@dataclass(frozen=True)
class Track:
    """How the objects stand in each frame. All but the names are indexed by frame and object."""

    names: list[str]
    """The objects'."""
    world_from_volume: NDArray[np.float64]
    """4x4 each; NaN where the object is lost."""
    verdicts: NDArray[np.str_]
    """Each is trusted, doubtful or failed."""
    reason_codes: list[list[list[str]]]
    """As in poses.csv."""
    scores: NDArray[np.float64]
    """The metric on the finest level."""
    uncertainty_mm: NDArray[np.float64]
    """The largest 95% half-width; NaN where it is not known."""
    uncertainty_degrees: NDArray[np.float64]
    """The same of the rotation."""
    projections: list[list[NDArray[np.float64]]]
    """3x4 for each view if the cameras were fitted, and otherwise none."""
    points: list[list[NDArray[np.float64]]]
    """A row for each point of a deformable object, in the world and in the order of their labels."""
    curves: dict[str, Curve]
    """Angles, contact and the rest after any smoothing, by their columns' names in curves.csv."""


def _numbers(stored: object) -> NDArray[np.float64]:
    """JSON has null for a number that is not finite, which becomes NaN."""
    return np.array(stored, np.float64)


def _uncertainty(stored: dict[str, Any] | None) -> Uncertainty | None:
    if stored is None:
        return None
    return Uncertainty(
        _numbers(stored["centre"]),
        _numbers(stored["translation_mm"]),
        _numbers(stored["rotation_degrees"]),
        float(_numbers(stored["along_first_beam_mm"])),
        float(_numbers(stored["across_first_beam_mm"])),
        float(_numbers(stored["worst_rotation_degrees"])),
    )


def _relative_pose(stored: dict[str, Any] | None) -> RelativePose | None:
    if stored is None:
        return None
    arrays = {key: _numbers(value) for key, value in stored.items() if isinstance(value, list)}
    return RelativePose(reference=stored["reference"], verdict=stored["verdict"], **arrays)


def _marker(stored: dict[str, Any]) -> Marker:
    pixels = _numbers([pixel or [None, None] for pixel in stored["pixels"]])
    return Marker(stored["name"], stored["state"], _numbers(stored["world"]), stored["residual_mm"], pixels)


def _found_pose(stored: dict[str, Any]) -> FoundPose:
    markers = stored.get("markers") or {"each": [], "give_pose": False}
    points = {
        label: Point(_numbers(point["world"]), _numbers(point["pixels"]), point["radius_mm"], point["verdict"])
        for label, point in stored.get("points", {}).items()
    }
    return FoundPose(
        stored["name"],
        _numbers(stored["world_from_volume"]),
        stored["verdict"],
        stored["score"],
        stored["reasons"],
        stored["reason_codes"],
        points,
        [remedy_of_reason(code) for code in stored["reason_codes"]],
        _uncertainty(stored.get("uncertainty")),
        stored["error_bound_mm"],
        stored["error_bound_covers"],
        _relative_pose(stored.get("relative_pose")),
        [parse_screw(screw) for screw in stored.get("screws", [])],
        [_marker(marker) for marker in markers["each"]],
        _numbers(markers["bone"]["world_from_volume"]) if markers["give_pose"] and markers["bone"] else None,
    )


def _joint(stored: dict[str, Any]) -> Joint:
    return Joint(
        stored["name"],
        stored["verdict"],
        stored["order"],
        _numbers(stored["translation_mm"]),
        _numbers(stored["angles_degrees"]),
        _numbers(stored["translation_half_widths_mm"] or [None] * 3),
        _numbers(stored["angle_half_widths_degrees"] or [None] * 3),
        stored.get("reason", ""),
        stored.get("angle_names", []),
    )


def parse_result(text: str) -> Result:
    """From a result file's text."""
    document = json.loads(text)
    cameras = [
        Camera(view["name"], tuple(view["size"]), _numbers(view["projection"]), view["camera"], view.get("slot"))
        for view in document["views"]
    ]
    joints = [_joint(item) for item in document.get("joints", [])]
    return Result([_found_pose(item) for item in document["objects"]], document, cameras, joints)


def parse_track(points: list[tuple[Any, ...]], names: list[str], curves: dict[str, Curve]) -> Track:
    """From each object of each frame, in that order."""
    verdicts, poses, codes, scores, mm, degrees, projections, places = zip(*points, strict=True)
    count = len(names)

    def by_frame(values: list[_Item]) -> list[list[_Item]]:
        return [values[first : first + count] for first in range(0, len(values), count)]

    return Track(
        names,
        _numbers([pose or [np.nan] * 16 for pose in poses]).reshape(-1, count, 4, 4),
        np.array(verdicts).reshape(-1, count),
        by_frame(list(codes)),
        _numbers(scores).reshape(-1, count),
        _numbers([value or np.nan for value in mm]).reshape(-1, count),
        _numbers([value or np.nan for value in degrees]).reshape(-1, count),
        by_frame([_numbers(entries).reshape(-1, 3, 4) for entries in projections]),
        by_frame([_numbers(entries).reshape(-1, 3) for entries in places]),
        curves,
    )
