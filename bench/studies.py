#!/usr/bin/env python3
"""Measures whole studies on simulated data: a track, a batch, and accuracy on four kinds of phantom."""

import argparse
import csv
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

RIGHT_MM = 2.0
BONE_CORNERS = np.array([[x, y, z, 1.0] for x in (-20, 20) for y in (-20, 20) for z in (-30, 30)])


@dataclass
class Runner:
    program: str
    device: str
    folder: Path

    def __call__(self, *arguments: object) -> tuple[float, float]:
        """Runs rayfit, and returns its wall time in seconds and its peak memory in MB."""
        began = time.perf_counter()
        command = [self.program, *map(str, arguments), "--device", self.device]
        process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 3):
            raise SystemExit(f"failed: {' '.join(command)}")
        return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6

    def table(self, name: str) -> list[dict[str, str]]:
        return list(csv.DictReader((self.folder / name).read_text().splitlines()))


def matrix(row: dict[str, str]) -> NDArray[np.float64]:
    return np.array([[float(row[f"m{i}{j}"]) for j in range(4)] for i in range(3)])


def track(run: Runner, count: int) -> None:
    away = 10 if count >= 150 else 0
    run("simulate", "--phantom", "two-bones", "--frames", count, "--frames-away", away, "--size", 1024, "-o", "in")
    seconds, megabytes = run("track", "in/case.json", "-o", "out")
    rows = run.table("out/poses.csv")
    errors = [
        (np.linalg.norm(BONE_CORNERS @ (matrix(row) - matrix(truth)).T, axis=1).mean(), row["verdict"])
        for row, truth in zip(rows, run.table("in/truth.csv"), strict=True)
        if row["m00"]
    ]
    wrong = Counter(verdict for error, verdict in errors if error > RIGHT_MM)
    print(f"track: {len(rows) / seconds:.1f} bone-frames a second, {megabytes:.0f} MB")
    print(f"  median error {np.median([error for error, _ in errors]):.3f} mm")
    print(f"  verdicts {dict(Counter(row['verdict'] for row in rows))}; wrong {dict(wrong)}")


def batch(run: Runner, count: int) -> None:
    run("simulate", "--phantom", "pelvis", "-o", "in")
    case = json.loads((run.folder / "in/case.json").read_text())
    subject, rng = case["objects"][0], random.Random(0)
    for index in range(count):
        for start, truth in zip(
            subject["initial"]["world_from_volume"][:3], subject["truth"]["world_from_volume"], strict=False
        ):
            start[3] = truth[3] + rng.gauss(0, 4)
        (run.folder / f"in/near{index}.json").write_text(json.dumps(case))
    for size in (count // 4, count):
        seconds, megabytes = run("batch", *(f"in/near{index}.json" for index in range(size)), "-o", f"out{size}")
        trusted = sum(row["verdict"] == "trusted" for row in run.table(f"out{size}/summary.csv"))
        print(f"batch of {size}: {size / seconds:.1f} cases a second, {megabytes:.0f} MB, {trusted} trusted")


def accuracy(run: Runner, count: int) -> None:
    for phantom in ("pelvis", "spine", "femur", "tibia"):
        trials: dict[int, list[dict[str, str]]] = {1: [], 2: []}
        for seed in range(count):
            rng, views = random.Random(f"{phantom} {seed}"), 1 + seed % 2
            first, photons = rng.uniform(-40, 40), rng.choice([4000, 15000, 50000])
            angles = ",".join(f"{angle:.0f}" for angle in [first, first + rng.uniform(45, 90)][:views])
            exposure = ("--photons", photons, "--scatter", rng.uniform(0.2, 1), "--instruments", rng.randrange(5))
            own, out = f"{phantom}{seed}", f"{phantom}{seed}-out"
            run("simulate", "--phantom", phantom, "--seed", seed, f"--angles={angles}", *exposure, "-o", own)
            run("evaluate", f"{own}/case.json", "--distances", "10,40", "--starts", 1, "--seed", seed, "-o", out)
            trials[views] += run.table(f"{out}/trials.csv")
        for views, rows in trials.items():
            right = [row for row in rows if row["right"] == "1"]
            trusted = Counter(row["right"] for row in rows if row["verdict"] == "trusted")
            print(
                f"{phantom}, {views} views: {len(right)} of {len(rows)} right, {trusted['1']} trusted, "
                f"{trusted['0']} trusted wrong, median {np.median([float(row['error_mm']) for row in right]):.2f} mm, "
                f"coverage {np.mean([int(row['axes_covered']) / 6 for row in right]):.2f}"
            )


def main() -> None:
    studies = {"track": (track, 300), "batch": (batch, 1000), "accuracy": (accuracy, 20)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--count", type=int, help="frames (300), cases (1000) or individuals of each kind (20)")
    parser.add_argument("--program", default="build/bin/rayfit")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    study, count = studies[options.study]
    program = Path(shutil.which(options.program) or options.program).absolute()
    with tempfile.TemporaryDirectory() as folder:
        study(Runner(str(program), options.device, Path(folder)), options.count or count)


if __name__ == "__main__":
    main()
