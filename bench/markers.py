#!/usr/bin/env python3
"""Measures the match on seeds in simulated kV pairs, and the motion that is found in simulated arcs.

The CT is the pelvis of the Visible Human Female, as NIfTI. It needs nibabel, pydicom and SciPy.
"""

import argparse
import csv
import json
import subprocess
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from case_files import Array, moved
from marker_scenes import GOLD, Clouds, Pelvis, exposed, gantry_axes, implant, motion, planned_pose, rod, write_image
from screw_scenes import TITANIUM

PAIRS_OF_A_PATIENT = 10
ARC_IMAGES, ARC_STEP_DEGREES, ARC_STEP_SECONDS = 45, 8.0, 2.0
TOLERANCE_MM = 2


def organ_in(pelvis: Pelvis) -> Array:
    """Midway between the hips, which are the lowest bone."""
    bone = moved(np.linalg.inv(pelvis.voxel_from_volume), np.argwhere(pelvis.hu > 300).astype(float))
    lowest = bone[bone[:, 2] < bone[:, 2].min() + 25]
    middle = np.percentile(bone[:, 0], [10, 90]).mean()
    return np.array([middle, np.median(lowest[np.abs(lowest[:, 0] - middle) > 55, 1]), bone[:, 2].min() + 45])


def placed(clouds: Clouds, room_from_volume: Array) -> Clouds:
    """With those of one material joined."""
    kinds = {attenuation.tobytes(): attenuation for _, attenuation in clouds}.values()
    return [(moved(room_from_volume, np.vstack([p for p, own in clouds if own is kind])), kind) for kind in kinds]


def write_json(file: Path, document: dict[str, Any]) -> None:
    file.write_text(json.dumps(document, default=np.ndarray.tolist))


def write_pairs(folder: Path, ct: Path, seed: int) -> None:
    random, pelvis = np.random.default_rng(seed), Pelvis(ct)
    middles, in_organ, clips = implant(organ_in(pelvis), random)
    pelvis.save_with(in_organ + clips, folder / f"{seed}.nii.gz")
    isocentre = middles.mean(0) + random.normal(0, 3, 3)
    for k in range(PAIRS_OF_A_PATIENT):
        of_bone = planned_pose(isocentre) @ motion(isocentre, random.normal(0, 4, 3), random.normal(0, 1, 3))
        of_organ = of_bone @ motion(isocentre, random.normal(0, (1, 3, 3)), random.normal(0, (4, 2, 2)))
        today = list(in_organ)
        if k == 0:
            stray = random.normal(size=3)
            today[0] = today[0][0] + random.uniform(4, 8) * stray / np.linalg.norm(stray), GOLD
        wire = [(rod(isocentre + random.normal(0, 8, 3), 0.8, 150, random), 2 * TITANIUM)] if k % 3 == 1 else []
        clouds = placed(today, of_organ) + placed(clips + wire, of_bone)
        views = []
        for gantry in (0, 270) if k % 4 else (45, 315):
            views.append({"image": f"{seed}-{k}-{gantry}.dcm"})
            write_image(
                folder / views[-1]["image"], exposed(pelvis.lines(of_bone, gantry), clouds, gantry, random), gantry, 0
            )
        subject = {"volume": f"{seed}.nii.gz", "truth": {"world_from_volume": of_organ}}
        plan = {"isocentre_mm": isocentre, "patient_position": "HFS"}
        write_json(
            folder / f"{seed}-{k}.json", {"rayfit_case": 1, "objects": [subject], "views": views, "radiotherapy": plan}
        )


def write_arc(folder: Path, ct: Path, seed: int) -> None:
    """Every third has no seeds, and its bone moves."""
    random, pelvis = np.random.default_rng(seed), Pelvis(ct)
    middles, in_organ, _ = implant(organ_in(pelvis), random)
    in_organ = in_organ if seed % 3 else []
    pelvis.save_with(in_organ, folder / f"{seed}.nii.gz")
    isocentre = middles.mean(0) + random.normal(0, 3, 3)
    drift, jump = (random.uniform(2, 8) * own / np.linalg.norm(own) for own in random.normal(size=(2, 3)))
    time = np.linspace(0, 1, ARC_IMAGES)[:, None]
    shifts = random.normal(0, 0.4, 3) + (seed % 4 != 0) * (time > random.uniform(0.15, 0.85)) * jump
    shifts += (seed % 4 < 2) * time * drift
    angles = np.round(random.uniform(0, 360)) + ARC_STEP_DEGREES * np.arange(ARC_IMAGES)
    of_bone = planned_pose(isocentre) @ motion(isocentre, random.normal(0, 3, 3) * bool(in_organ), np.zeros(3))
    turned = planned_pose(isocentre) @ motion(
        isocentre, np.zeros(3), random.normal(0, (3, 1.5, 1.5) if in_organ else 0.3, 3)
    )
    for k, (shift, gantry) in enumerate(zip(shifts, angles, strict=True)):
        of_target = motion(np.zeros(3), shift, np.zeros(3)) @ turned
        counts = exposed(
            pelvis.lines(of_bone if in_organ else of_target, gantry), placed(in_organ, of_target), gantry, random
        )
        write_image(folder / str(seed) / f"{k}.dcm", counts, gantry, ARC_STEP_SECONDS * k)
    write_json(folder / f"{seed}.truth", {"isocentre": isocentre, "shifts": shifts, "angles": angles})


def run(*command: Any) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode not in (0, 3):
        raise SystemExit(done.stderr)


def measure_pairs(program: str, folder: Path, seeds: range, device: str) -> None:
    cases = [folder / f"{seed}-{k}.json" for seed in seeds for k in range(PAIRS_OF_A_PATIENT)]
    run(program, "batch", *cases, "-o", folder / "results", "--device", device)
    rows = []
    for file in cases:
        case = json.loads(file.read_text())
        found = json.loads((folder / "results" / f"{file.stem}.result.json").read_text())["objects"][0]
        apart = np.subtract(found["world_from_volume"], case["objects"][0]["truth"]["world_from_volume"])
        mm = np.linalg.norm(apart @ [*case["radiotherapy"]["isocentre_mm"], 1])
        has_migrated = file.stem.endswith("-0")
        rows.append(
            (
                mm,
                found["verdict"] == "trusted",
                mm <= found["error_bound_mm"],
                has_migrated,
                "marker-migrated" in found["reason_codes"],
            )
        )
    table = np.array(rows)
    for name, own in (
        ("in place", table[table[:, 3] == 0]),
        ("with one migrated", table[table[:, 3] == 1]),
        ("all", table),
    ):
        errors, trusted, covered, _, named = own.T
        print(
            f"{len(own)} pairs, {name}: {np.mean(errors < 0.5):.1%} within 0.5 mm, median {np.median(errors):.2f} mm; "
            f"{trusted.sum():.0f} trusted, the worst {(errors * trusted).max():.2f} mm off; "
            f"{covered.mean():.1%} within their bound; a migration named in {named.sum():.0f}."
        )


def measure_arcs(program: str, folder: Path, seeds: list[int], device: str, what: str) -> None:
    errors, widths, delays, lags, false_alarms = [], [], [], [], 0
    for seed in seeds:
        truth = json.loads((folder / f"{seed}.truth").read_text())
        plan = ["--isocentre=" + ",".join(map(str, truth["isocentre"])), "--patient-position", "HFS"]
        out = folder / f"{seed}.motion"
        run(
            program,
            "motion",
            folder / str(seed),
            "--volume",
            folder / f"{seed}.nii.gz",
            *plan,
            "-o",
            out,
            "--device",
            device,
        )
        with (out / "motion.csv").open() as file:
            rows = list(csv.DictReader(file))
        axes = ("lateral", "longitudinal", "vertical")
        for row, shift in zip(rows, truth["shifts"], strict=True):
            if row["verdict"] == "trusted":
                errors.append(np.subtract([float(row[f"{axis}_mm"]) for axis in axes], shift))
                widths.append([float(row[f"{axis}_half_width_mm"]) for axis in axes])
        delays += [float(row["delay_ms"]) for row in rows]
        across = np.array(
            [np.linalg.norm(gantry_axes(a)[:2] @ s) for a, s in zip(truth["angles"], truth["shifts"], strict=True)]
        )
        flagged = np.array([row["tolerance"] == "outside" for row in rows])
        # What lies within the images' own error of the tolerance may fall on either side.
        is_past = across > TOLERANCE_MM + 0.25
        lags += [
            int(np.append(flagged[k:], True).argmax())
            for k in np.flatnonzero(is_past & ~np.append(False, is_past[:-1]))
        ]
        false_alarms += int((flagged & (np.linalg.norm(truth["shifts"], axis=1) < TOLERANCE_MM - 0.5)).sum())
    print(
        f"{len(seeds)} arcs on {what}: {len(errors)} of {len(delays)} images trusted; "
        f"mean errors {np.mean(errors, 0).round(2)} mm, "
        f"deviations {np.std(errors, 0).round(2)} mm, {np.mean(np.abs(errors) <= widths):.1%} within their interval; "
        f"{len(lags)} moves past the tolerance, flagged at most {max(lags, default=0)} images late, "
        f"{false_alarms} false alarms; "
        f"an image takes {np.median(delays):.1f} ms at the median and {np.percentile(delays, 95):.0f} ms at 95%."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("ct", type=Path)
    parser.add_argument("folder", type=Path, help="for the cases, which are kept for the next run")
    parser.add_argument("--patients", type=int, default=20, help=f"each gives {PAIRS_OF_A_PATIENT} pairs")
    parser.add_argument("--arcs", type=int, default=24)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    pairs, arcs = options.folder / "pairs", options.folder / "arcs"
    patients, of_arcs = (range(options.seed, options.seed + count) for count in (options.patients, options.arcs))
    last = PAIRS_OF_A_PATIENT - 1
    jobs = [partial(write_arc, arcs, options.ct, seed) for seed in of_arcs if not (arcs / f"{seed}.truth").exists()]
    jobs += [
        partial(write_pairs, pairs, options.ct, seed)
        for seed in patients
        if not (pairs / f"{seed}-{last}.json").exists()
    ]
    for folder in (pairs, arcs):
        folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        for done in [pool.submit(job) for job in jobs]:
            done.result()
    if patients:
        measure_pairs(options.program, pairs, patients, options.device)
    for what, has_seeds in (("seeds", True), ("bone", False)):
        if own := [seed for seed in of_arcs if bool(seed % 3) == has_seeds]:
            measure_arcs(options.program, arcs, own, options.device, what)


if __name__ == "__main__":
    main()
