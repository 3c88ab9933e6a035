#!/usr/bin/env python3
"""Times each further DRR of `rayfit drr` beside Plastimatch's exact method, on the CPU and through the same cameras."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from case_files import write_meta_image

SHAPE = (400, 512, 512)
PIXELS = 256
VIEWS = 31
DEGREES_APART = 3


def write_volume(file: Path) -> None:
    """Smooth waves of tissue in HU, with no empty space to skip, about the origin."""
    z, y, x = (np.sin(np.arange(count, dtype=np.float32) / 20) for count in SHAPE)
    frame = np.eye(4)
    frame[:3, 3] = (1 - np.array(SHAPE[::-1])) / 2
    write_meta_image(file, 200 + 150 * z[:, None, None] * y[:, None] * x, frame)


def seconds_of(command: list[str], folder: Path) -> float:
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def plastimatch(views: int) -> list[str]:
    """The source is two widths from the middle, and 0.75 of the width is in view there."""
    geometry = ["--sad", "1024", "--sid", "1536", "-z", "576 576", "-r", f"{PIXELS} {PIXELS}"]
    sweep = ["-a", str(views), "-N", str(DEGREES_APART)]
    return ["plastimatch", "drr", "-i", "exact", "-t", "raw", *geometry, *sweep, "-O", "theirs", "-I", "ct.mha"]


def rayfit(program: str, views: int, folder: Path) -> list[str]:
    subject = {"volume": "ct.mha", "units": "hu", "initial": {"world_from_volume": np.eye(4).tolist()}}
    cameras = [{"size": [PIXELS, PIXELS], "calibration": f"theirs{k:04}.txt"} for k in range(views)]
    (folder / f"{views}.json").write_text(json.dumps({"rayfit_case": 1, "objects": [subject], "views": cameras}))
    return [program, "drr", f"{views}.json", "-o", f"ours{views}", "--device", "cpu"]


def worst_difference(folder: Path) -> float:
    """Relative L2, after each image has been scaled to a norm of 1, as the programs' units differ."""
    differences = []
    for k in range(VIEWS):
        theirs = np.fromfile(folder / f"theirs{k:04}.raw", "<f4")
        ours = np.frombuffer((folder / f"ours{VIEWS}/view{k}.mha").read_bytes()[-theirs.nbytes :], "<f4")
        differences.append(np.linalg.norm(ours / np.linalg.norm(ours) - theirs / np.linalg.norm(theirs)))
    return float(max(differences))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default="build/bin/rayfit")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_volume(folder / "ct.mha")
        commands = {
            "Plastimatch": [plastimatch(views) for views in (VIEWS, 1)],
            "rayfit": [rayfit(str(options.program.resolve()), views, folder) for views in (VIEWS, 1)],
        }
        each: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(options.runs):
            for name, (many, one) in commands.items():
                each[name].append((seconds_of(many, folder) - seconds_of(one, folder)) / (VIEWS - 1))
        theirs, ours = (statistics.median(times) for times in each.values())
        print(f"each further DRR: Plastimatch {1e3 * theirs:.0f} ms, rayfit {1e3 * ours:.0f} ms")
        print(f"ratio {theirs / ours:.1f}; the images differ by at most {worst_difference(folder):.2%}")


if __name__ == "__main__":
    main()
