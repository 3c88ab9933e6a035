"""What a case gives back."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Volume:
    voxels: NDArray[np.float32]
    """Indexed [z, y, x], and cut down to the object's label or region. A mesh is filled."""
    volume_from_voxel: NDArray[np.float64]
    units: str
    opacity: float
    """For each mm of metal; 0 for all else."""


@dataclass(frozen=True)
class Xray:
    attenuation: NDArray[np.float32]
    """With bone bright, and with any given distortion undone."""
    mask: NDArray[np.bool_]
    projection: NDArray[np.float64]


@dataclass(frozen=True)
class Progress:
    object: str
    stage: str
    score: float
    world_from_volume: NDArray[np.float64]


@dataclass(frozen=True)
class Point:
    world: NDArray[np.float64]
    pixels: NDArray[np.float64]
    """A column and a row for each view, in the picture as it is stored."""
    radius_mm: float


@dataclass(frozen=True)
class FoundPose:
    name: str
    world_from_volume: NDArray[np.float64]
    verdict: str
    """One of trusted, doubtful and failed."""
    score: float
    reasons: list[str]
    reason_codes: list[str] = field(default_factory=list)
    """One for each reason. Unlike the words, they never change."""
    points: dict[str, Point] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    objects: list[FoundPose]
    document: dict[str, Any]
    """All that a result file holds, uncertainty and rivals too. Its paths start at the working folder."""


@dataclass(frozen=True)
class Track:
    names: list[str]
    world_from_volume: NDArray[np.float64]
    """Indexed by frame and object; NaN where the object is lost."""
    verdicts: NDArray[np.str_]
    """Indexed by frame and object."""


def parse_result(text: str) -> Result:
    document = json.loads(text)
    objects = [
        FoundPose(
            item["name"],
            np.array(item["world_from_volume"]),
            item["verdict"],
            item["score"],
            item["reasons"],
            item["reason_codes"],
            {
                label: Point(np.array(point["world"]), np.array(point["pixels"]), point["radius_mm"])
                for label, point in item.get("points", {}).items()
            },
        )
        for item in document["objects"]
    ]
    return Result(objects, document)


def parse_track(points: list[tuple[str, list[float]]], names: list[str]) -> Track:
    poses = np.array([pose or [np.nan] * 16 for _, pose in points])
    verdicts = np.array([verdict for verdict, _ in points])
    return Track(names, poses.reshape(-1, len(names), 4, 4), verdicts.reshape(-1, len(names)))
