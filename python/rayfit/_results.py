"""What a registration and a track give back."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Progress:
    object: str
    stage: str
    score: float
    world_from_volume: NDArray[np.float64]


@dataclass(frozen=True)
class FoundPose:
    name: str
    world_from_volume: NDArray[np.float64]
    verdict: str
    """One of trusted, doubtful and failed."""
    score: float
    reasons: list[str]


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
        FoundPose(item["name"], np.array(item["world_from_volume"]), item["verdict"], item["score"], item["reasons"])
        for item in document["objects"]
    ]
    return Result(objects, document)


def read_track(table: Path, names: list[str]) -> Track:
    with table.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    poses = np.full((len(rows), 4, 4), np.nan)
    for pose, row in zip(poses, rows, strict=True):
        if row["m00"]:
            pose[:] = [*([float(row[f"m{i}{j}"]) for j in range(4)] for i in range(3)), [0, 0, 0, 1]]
    verdicts = np.array([row["verdict"] for row in rows])
    return Track(names, poses.reshape(-1, len(names), 4, 4), verdicts.reshape(-1, len(names)))
