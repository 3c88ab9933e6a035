#!/usr/bin/env python3
"""Measures how well screws are found and graded, in simulated X-rays of a real chest CT with nominal cameras.

The CT is LIDC-IDRI-0314 of The Cancer Imaging Archive, as NIfTI. It needs nibabel and SciPy.
"""

import argparse
import json
import subprocess
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from case_files import Array
from PIL import Image
from scipy.spatial.transform import Rotation
from screw_scenes import PIXEL_MM, Screw, Spine, c_arm, cloud_of, exposed, metal_path, rod_through

# The middle of the spinal canal at five pairs of pedicles, in LPS mm; model-labelled.
CANALS = np.array([[-9.2, 240, -638], [-9, 245.6, -613], [-9.5, 247, -589], [-11, 247, -564], [-11.5, 247.5, -540]])
ISOCENTRE = np.array([-8, 225, -585.0])
ANGLES = [(0, 0), (6, -10), (-8, 8), (90, 0), (84, 5), (-93, -4), (35, 0), (-35, 6), (50, -8), (-50, 0)]
SET_UPS: dict[str, list[tuple[int, ...]]] = {
    "front and side": [(0, 1, 2), (3, 4, 5)],
    "two obliques": [(6, 8), (7, 9)],
    "three views": [(0, 1, 2), (3, 4, 5), (6, 7, 8, 9)],
}
CAMERA_ERRORS = np.array([5, 5, 5, 1, 1, 1, 0.015, 0.01, 0.01])


def placed(plan: Screw, random: np.random.Generator) -> Screw:
    """As a surgeon misses a plan. A third miss it widely."""
    spread = 3.5 if random.random() < 1 / 3 else 0.6
    direction = Rotation.from_rotvec(random.normal(0, 1.5 + spread / 2, 3), degrees=True).apply(plan.direction)
    pedicle = plan.base + 16 * plan.direction + random.normal(0, spread, 3)
    return replace(plan, base=pedicle - (16 + random.uniform(0, 3)) * direction, direction=direction)


def write_trial(folder: Path, ct: Path, spine: Spine, plans: list[list[Screw]], lines: list[Array], seed: int) -> None:
    random = np.random.default_rng(seed)
    count = int(random.integers(4, 7))
    first = int(random.integers(0, len(plans) - (count + 1) // 2 + 1))
    diameter, length = float(random.choice([4.0, 4.5, 5.0])), float(random.choice([35, 40]))
    planned = [replace(plan, diameter=diameter, length=length) for level in plans[first:] for plan in level][:count]
    screws = [placed(plan, random) for plan in planned]
    clouds, tulips = zip(*(cloud_of(one, random.normal(0, (8, 8, 30))) for one in screws), strict=True)
    rods = [rod_through(np.array(tulips[side::2])) for side in (0, 1) if seed % 2]
    cloud = np.vstack([*clouds, *rods])

    set_up = list(SET_UPS)[seed % len(SET_UPS)]
    views = []
    for index in (int(random.choice(choices)) for choices in SET_UPS[set_up]):
        metal = metal_path(cloud, c_arm(ISOCENTRE, *ANGLES[index]))
        counts = exposed(lines[index], metal, random.uniform(400, 2000), random.uniform(0.2, 0.8), random)
        name = f"{seed}-{index}.png"
        Image.fromarray(np.minimum(counts, 65535).astype(np.uint16)).save(folder / name, compress_level=1)
        header = c_arm(ISOCENTRE, *ANGLES[index], errors=random.normal(0, CAMERA_ERRORS))
        views.append({"image": name, "projection": header, "camera": "nominal", "pixel_spacing_mm": [PIXEL_MM] * 2})

    start = np.eye(4)
    start[:3, :3] = Rotation.from_rotvec(random.normal(0, 2, 3), degrees=True).as_matrix()
    start[:3, 3] = ISOCENTRE - start[:3, :3] @ ISOCENTRE + random.normal(0, 5, 3)
    paths, truths = {}, {}
    for number, (plan, screw) in enumerate(zip(planned, screws, strict=True)):
        entry = plan.base + spine.entry_mm(plan) * plan.direction
        paths[f"s{number}"] = [entry, plan.tip]
        # As docs/screws.md defines the graded part.
        first_mm = (
            min(spine.entry_mm(screw), max(float((entry - screw.base) @ screw.direction), 0) + 6) + screw.diameter
        )
        truths[f"s{number}"] = {"tip": screw.tip, "direction": screw.direction, "mm": spine.breach_mm(screw, first_mm)}
    stated = {"plan": paths, "diameter_mm": diameter} | ({"length_mm": length} if seed % 4 < 2 else {})
    subject = {"volume": str(ct.resolve()), "initial": {"world_from_volume": start}, "screws": [stated]}
    for name, document in (
        ("json", {"rayfit_case": 1, "objects": [subject], "views": views}),
        ("truth", {"set_up": set_up, "screws": truths}),
    ):
        (folder / f"{seed}.{name}").write_text(json.dumps(document, default=np.ndarray.tolist))


def write_trials(folder: Path, ct: Path, seeds: list[int]) -> None:
    spine = Spine(ct, CANALS)
    plans = [[spine.best_path(canal, side, 4.5) for side in (-1, 1)] for canal in CANALS]
    with ProcessPoolExecutor() as pool:
        lines = list(pool.map(spine.lines, [c_arm(ISOCENTRE, *angles) for angles in ANGLES]))
        for done in [pool.submit(write_trial, folder, ct, spine, plans, lines, seed) for seed in seeds]:
            done.result()


def without_plan(case: Path) -> Path:
    document = json.loads(case.read_text())
    (screws,) = document["objects"][0]["screws"]
    screws["count"] = len(screws.pop("plan"))
    other = case.with_suffix(".unplanned.json")
    other.write_text(json.dumps(document))
    return other


def rows_of(truth: dict[str, Any], result: dict[str, Any]) -> list[dict[str, Any]]:
    rows = []
    for screw in result["objects"][0]["screws"]:
        true = truth["screws"].get(screw["name"]) or min(
            truth["screws"].values(), key=lambda own: np.linalg.norm(np.subtract(own["tip"], screw.get("tip", 0)))
        )
        row = screw | {"set_up": truth["set_up"], "true_mm": true["mm"], "mm": np.inf, "degrees": np.inf}
        if screw["found"]:
            row["mm"] = np.linalg.norm(np.subtract(screw["tip"], true["tip"]))
            row["degrees"] = np.degrees(np.arccos(min(np.dot(screw["direction"], true["direction"]), 1)))
        rows.append(row)
    return rows


def summary(rows: list[dict[str, Any]]) -> dict[str, str]:
    def share(hits: list[Any]) -> str:
        return f"{100 * np.mean(hits):.1f}%" if hits else "-"

    found = [row for row in rows if row["found"]]
    graded = [row for row in found if row["breach"]]
    trusted = [row for row in found if row["verdict"] == "trusted"]
    deep = [row for row in graded if row["true_mm"] > 2]
    return {
        "screws, found, trusted": f"{len(rows)}, {len(found)}, {len(trusted)}",
        "tips within 1 mm": share([row["mm"] < 1 for row in rows]),
        "directions within 1 degree": share([row["degrees"] < 1 for row in rows]),
        "median errors": "{:.2f} mm, {:.2f} deg".format(*np.median([(row["mm"], row["degrees"]) for row in rows], 0)),
        "trusted tips over 2 mm off": str(sum(row["mm"] > 2 for row in trusted)),
        "worst trusted tip": f"{max((row['mm'] for row in trusted), default=0):.2f} mm",
        "tips within their radius": share([row["mm"] <= row["tip_radius_mm"] for row in found]),
        "directions within their bound": share([row["degrees"] <= row["direction_degrees"] for row in found]),
        "depths within their interval": share(
            [row["breach"]["least_mm"] <= row["true_mm"] <= row["breach"]["most_mm"] for row in graded]
        ),
        "breaches over 2 mm, called none": f"{len(deep)}, {sum(row['breach']['grade'] == 'A' for row in deep)}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("ct", type=Path)
    parser.add_argument("folder", type=Path, help="for the cases, which are kept for the next run")
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--no-plan", action="store_true", help="tell it only how many screws there are")
    options = parser.parse_args()
    folder: Path = options.folder
    folder.mkdir(parents=True, exist_ok=True)
    seeds = range(options.seed, options.seed + options.cases)
    if missing := [seed for seed in seeds if not (folder / f"{seed}.truth").exists()]:
        write_trials(folder, options.ct, missing)

    rows, seconds = [], []
    for seed in seeds:
        file = folder / f"{seed}.result"
        file.unlink(missing_ok=True)
        case = without_plan(folder / f"{seed}.json") if options.no_plan else folder / f"{seed}.json"
        command = [options.program, "register", case, "-o", file, "--device", options.device]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 3):
            raise SystemExit(done.stderr)
        result = json.loads(file.read_text())
        rows += rows_of(json.loads((folder / f"{seed}.truth").read_text()), result)
        if len(result["objects"][0]["screws"]) == 6:
            seconds.append((result["seconds"]["registration"], result["stages"]["screws"]["seconds"]))

    columns = {name: summary(own) for name in SET_UPS if (own := [row for row in rows if row["set_up"] == name])}
    columns["all"] = summary(rows)
    print(f"{'':34}" + "".join(f"{name:20}" for name in columns))
    for measure in columns["all"]:
        print(f"{measure:34}" + "".join(f"{column[measure]:20}" for column in columns.values()))
    if seconds:
        whole, of_screws = 1e3 * np.median(seconds, 0)
        print(f"Six screws take {whole:.0f} ms, {of_screws:.0f} of them beside the bone's, on {result['hardware']}.")


if __name__ == "__main__":
    main()
