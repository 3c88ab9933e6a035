#!/usr/bin/env python3
"""Tracks a real knee replacement in two views and in each alone, and checks and times its contact.

knee.py PROGRAM DATA FOLDER [--device DEVICE]

DATA holds femur.stl and tibia.stl, whose y points forward and whose z points up, and camN.mp4 with camN.txt for two
cameras. It needs NumPy, SciPy and libigl.
"""

import argparse
import csv
import json
import subprocess
import time
from pathlib import Path

import igl
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

Numbers = NDArray[np.float64]
NAMES = ("femur", "tibia")
MATRIX = [f"m{i}{j}" for i in range(3) for j in range(4)]
NOTCH = 0.16  # of the width, to each side of the middle, as docs/joints.md has it


def rows_in(file: Path) -> list[dict[str, str]]:
    with open(file) as text:
        return list(csv.DictReader(text))


def track_in(folder: Path) -> tuple[Numbers, NDArray[np.bool_]]:
    """The poses and whether they are trusted, by frame and object."""
    rows = rows_in(folder / "poses.csv")
    poses = np.array([[float(row[key] or "nan") for key in MATRIX] + [0, 0, 0, 1] for row in rows])
    return poses.reshape(-1, 2, 4, 4), np.array([row["verdict"] == "trusted" for row in rows]).reshape(-1, 2)


def moved(points: Numbers, pose: Numbers) -> Numbers:
    return np.asarray(points @ pose[:3, :3].T + pose[:3, 3])


class Study:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.program, self.data, self.folder = arguments.program, arguments.data.resolve(), arguments.folder
        self.device = arguments.device
        self.meshes = [igl.read_triangle_mesh(str(self.data / f"{name}.stl")) for name in NAMES]
        self.views = [
            {"frames": str(self.data / f"cam{i}.mp4"), "calibration": str(self.data / f"cam{i}.txt")} for i in (1, 2)
        ]

    def run(self, command: str, name: str, views: list[dict[str, object]], *flags: str | Path) -> float:
        axes = {"forward": "y", "up": "z"}
        joint = {
            "name": "knee",
            "parent": "femur",
            "child": "tibia",
            "preset": "knee",
            "side": "right",
            "contact": True,
        }
        case = {
            "rayfit_case": 1,
            "objects": [{"name": one, "mesh": str(self.data / f"{one}.stl")} for one in NAMES],
            "views": views,
            "joints": [joint | {"parent_volume_from_anatomy": axes, "child_volume_from_anatomy": axes}],
        }
        file = self.folder / f"{name}.json"
        file.write_text(json.dumps(case))
        began = time.perf_counter()
        words = [self.program, command, file, "-o", self.folder / name, "--device", self.device, *flags]
        done = subprocess.run(words, capture_output=True, text=True)
        if done.returncode not in (0, 3):
            raise SystemExit(done.stderr)
        return time.perf_counter() - began

    def two_views(self) -> None:
        seconds = self.run("track", "two", [dict(view) for view in self.views])
        _, trusted = track_in(self.folder / "two")
        print(f"two views: {trusted.sum(0)} of {len(trusted)} trusted, in {seconds:.1f} s")
        rows = [row for row in rows_in(self.folder / "two/curves.csv") if row["knee_verdict"] == "trusted"]
        for side in "medial", "lateral":
            gaps = np.array([float(row[f"knee_{side}_gap_mm"]) for row in rows])
            print(
                f"  {side} gap {gaps.mean():.2f} mm, deviation {gaps.std():.2f}, {gaps.min():.2f} to {gaps.max():.2f}"
            )

    def one_view(self, camera: int) -> None:
        name = f"cam{camera + 1}"
        seconds = self.run("track", name, [dict(self.views[camera])])
        info = subprocess.run([self.program, "info", self.folder / f"{name}.json", "--json"], capture_output=True)
        projection = np.array(json.loads(info.stdout)["views"][0]["projection"])
        source = -np.linalg.solve(projection[:, :3], projection[:, 3])
        (reference, _), (poses, trusted) = track_in(self.folder / "two"), track_in(self.folder / name)
        print(f"{name} alone, in {seconds:.1f} s")
        for i, (vertices, _) in enumerate(self.meshes):
            errors = []
            for pose, wanted in zip(poses[trusted[:, i], i], reference[trusted[:, i], i], strict=True):
                there = moved(vertices[::500], wanted)
                rays = (there - source) / np.linalg.norm(there - source, axis=1, keepdims=True)
                across = np.linalg.norm(np.cross(moved(vertices[::500], pose) - there, rays), axis=1).mean()
                errors.append((across, np.degrees(Rotation.from_matrix(pose[:3, :3] @ wanted[:3, :3].T).magnitude())))
            table = np.array(errors).reshape(-1, 2)
            wrong = np.any(table > [2, 5], axis=1).sum()
            print(
                f"  {NAMES[i]}: {len(table)} trusted, {wrong} of them wrong; mm across the beam and degrees:",
                f"median {np.median(table, 0).round(2)}, worst {table.max(0).round(2)}",
            )

    def against_libigl(self) -> None:
        """It measures from points only, so its answer is the least over both surfaces' vertices."""
        poses, _ = track_in(self.folder / "two")
        (femur, faces), (tray, tray_faces) = self.meshes
        low = femur[femur[:, 2] < femur[:, 2].min() + 30, 0]
        middle, notch = (low.min() + low.max()) / 2, NOTCH * np.ptp(low)
        worst = 0.0
        for pose, row in list(zip(poses, rows_in(self.folder / "two/curves.csv"), strict=True))[::5]:
            for side, sign in ("medial", -1), ("lateral", 1):
                own = faces[np.all(sign * (femur[faces, 0] - middle) > notch, axis=1)]
                placed = moved(femur, np.linalg.inv(pose[1]) @ pose[0])
                to_tray = igl.point_mesh_squared_distance(placed[np.unique(own)], tray, tray_faces)[0]
                to_femur = igl.point_mesh_squared_distance(tray, placed, own)[0]
                gap = np.sqrt(min(to_tray.min(), to_femur.min()))
                worst = max(worst, abs(gap - float(row[f"knee_{side}_gap_mm"])))
        print(f"the gaps of every fifth frame differ from libigl's by at most {worst:.5f} mm")

    def thousand_frames(self) -> None:
        """The track's own poses over and over, each moved a little."""
        poses, _ = track_in(self.folder / "two")
        random = np.random.default_rng(0)
        lines = ["frame,object,verdict," + ",".join(MATRIX)]
        for frame in range(1000):
            for name, pose in zip(NAMES, poses[frame % len(poses)].copy(), strict=True):
                pose[:3, 3] += random.normal(0, 0.1, 3)
                lines.append(f"{frame},{name},trusted," + ",".join(map(str, pose[:3].ravel())))
        (self.folder / "thousand.csv").write_text("\n".join(lines) + "\n")
        frames = [str(self.data / "frame0-cam1.png")] * 1000
        views: list[dict[str, object]] = [{"frames": frames, "calibration": self.views[0]["calibration"]}]
        seconds = self.run("kinematics", "thousand", views, "--poses", self.folder / "thousand.csv")
        print(f"kinematics with contact, 1,000 frames: {seconds:.2f} s in all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    study = Study(arguments)
    study.two_views()
    study.against_libigl()
    study.thousand_frames()
    for camera in range(2):
        study.one_view(camera)


if __name__ == "__main__":
    main()
