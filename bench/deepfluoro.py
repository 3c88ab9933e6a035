#!/usr/bin/env python3
"""Registers each X-ray of a public benchmark with no start, and scores the results.

It takes DeepFluoro's own HDF5 file, which needs h5py, or one data set's folder in xvr's layout, which needs PyTorch.
Run it again to carry on after a stop.
"""

import argparse
import csv
import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from case_files import PELVIS_LABELS, Array, moved, write_case, write_meta_image
from xvr_layout import write_xvr_cases

COLLIMATOR_PIXELS = 50
LANDMARK_TOLERANCE_PIXELS = 1.0
LANDMARK_REACH_MM = 10.0


def vector(dataset: Any) -> Array:
    return np.array(dataset[()], np.float64).ravel()


def frame_of(image: Any) -> Array:
    """The `volume_from_voxel` of a group that holds an ITK image."""
    frame = np.eye(4)
    frame[:3, :3] = vector(image["dir-mat"]).reshape(3, 3) * vector(image["spacing"])
    frame[:3, 3] = vector(image["origin"])
    return frame


def check_volume(subject: Any, landmarks: dict[str, Array]) -> None:
    """The landmarks lie on bone only if the voxels were placed as the file means."""
    labels = subject["vol-seg/image"]
    bone = moved(frame_of(labels), np.argwhere(labels["pixels"][()] > 0)[:, ::-1].astype(np.float64))
    miss = np.median([np.linalg.norm(bone - point, axis=1).min() for point in landmarks.values()])
    if not miss <= LANDMARK_REACH_MM:
        raise SystemExit(f"{subject.file.filename}: the landmarks of {subject.name} lie {miss:.1f} mm from its bones")


def check_camera(xray: Any, pixel_from_volume: Array, landmarks: dict[str, Array]) -> None:
    names = [name for name in xray["gt-landmarks"] if name in landmarks]
    if not names:
        raise SystemExit(f"{xray.file.filename}: {xray.name} has no landmarks to check its camera with")
    seen = moved(pixel_from_volume, np.array([landmarks[name] for name in names]))
    stated = np.array([vector(xray["gt-landmarks"][name]) for name in names])
    miss = np.median(np.linalg.norm(seen[:, :2] / seen[:, 2:] - stated, axis=1))
    if not miss <= LANDMARK_TOLERANCE_PIXELS:
        raise SystemExit(f"{xray.file.filename}: the camera of {xray.name} misses its landmarks by {miss:.1f} pixels")


def write_cases(subject: Any, parameters: Any, folder: Path) -> list[Path]:
    """The world is the C-arm's, so every case has the same camera."""
    name = subject.name.strip("/")
    landmarks = {label: vector(point) for label, point in subject["vol-landmarks"].items()}
    check_volume(subject, landmarks)
    for part, image in (("ct", subject["vol"]), ("labels", subject["vol-seg/image"])):
        write_meta_image(folder / f"{name}-{part}.mha", image["pixels"][()], frame_of(image))
    # The detector lies towards -z.
    camera = -vector(parameters["intrinsic"]).reshape(3, 3) @ vector(parameters["extrinsic"]).reshape(4, 4)[:3]
    cropped_from_whole = np.array([[1, 0, -COLLIMATOR_PIXELS], [0, 1, -COLLIMATOR_PIXELS], [0, 0, 1]])
    inside = slice(COLLIMATOR_PIXELS, -COLLIMATOR_PIXELS)
    cases = []
    for number, xray in subject["projections"].items():
        world_from_volume = np.linalg.inv(vector(xray["gt-poses/cam-to-pelvis-vol"]).reshape(4, 4))
        check_camera(xray, camera @ world_from_volume, landmarks)
        write_meta_image(folder / f"{name}-{number}.mha", xray["image/pixels"][inside, inside])
        pelvis = {
            "name": "pelvis",
            "volume": f"{name}-ct.mha",
            "label": {"file": f"{name}-labels.mha", "values": PELVIS_LABELS},
            "points": landmarks,
            "truth": {"world_from_volume": world_from_volume},
        }
        view = {
            "image": f"{name}-{number}.mha",
            "projection": cropped_from_whole @ camera,
            "pixel_spacing_mm": [vector(parameters[f"pixel-{axis}-spacing"])[0] for axis in ("col", "row")],
            "intensity": "transmission",
            "log": True,
        }
        cases.append(write_case(folder / f"{name}-{number}.json", pelvis, view))
    return cases


def write_hdf5_cases(file: Path, subjects: list[str] | None, folder: Path) -> dict[str, list[Path]]:
    import h5py

    with h5py.File(file, "r") as data:
        names = subjects or [name for name in data if name != "proj-params"]
        return {name: write_cases(data[name], data["proj-params"], folder) for name in names}


def score(case: Path, results: Path) -> dict[str, Any]:
    """A case with no result counts as a miss."""
    pelvis = json.loads(case.read_text())["objects"][0]
    row = {"case": case.stem, "verdict": "error", "mtre_mm": np.inf, "rotation_degrees": np.inf, "seconds": np.nan}
    if (file := results / f"{case.stem}.result.json").exists():
        result = json.loads(file.read_text())
        found, truth = (
            np.array(result["objects"][0]["world_from_volume"]),
            np.array(pelvis["truth"]["world_from_volume"]),
        )
        landmarks = np.array(list(pelvis["points"].values()))
        cosine = (np.trace(found[:3, :3].T @ truth[:3, :3]) - 1) / 2
        row["verdict"], row["seconds"] = result["objects"][0]["verdict"], result["seconds"]["registration"]
        row["mtre_mm"] = np.linalg.norm(moved(found, landmarks) - moved(truth, landmarks), axis=1).mean()
        row["rotation_degrees"] = np.degrees(np.arccos(np.clip(cosine, -1, 1)))
    return row | {"rayfit_deepfluoro": 1}


def print_summary(name: str, rows: list[dict[str, Any]]) -> None:
    mtre, rotation = (np.array([row[key] for row in rows]) for key in ("mtre_mm", "rotation_degrees"))
    is_trusted = np.array([row["verdict"] == "trusted" for row in rows])
    print(
        f"{name:10}{len(rows):7}{np.mean(rotation < 1):12.0%}{np.median(mtre):16.2f}{np.mean(mtre < 1):17.0%}"
        f"{is_trusted.sum():9}{(is_trusted & (rotation >= 1)).sum():21}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="ipcai_2020_full_res_data.h5, or a folder such as xvr-data/femur")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the folder for cases, results and scores")
    parser.add_argument("--subjects", nargs="+", help="such as 17-1882 or subject01; all by default")
    parser.add_argument("--program", default="rayfit")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    folder, results = options.output / "cases", options.output / "results"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if options.file.is_dir():
            cases = write_xvr_cases(options.file.resolve(), options.subjects, folder, options.program)
        else:
            cases = write_hdf5_cases(options.file, options.subjects, folder)
    except (KeyError, OSError, ValueError) as error:
        raise SystemExit(f"{options.file}: {error}") from error

    command = [options.program, "batch", *sum(cases.values(), []), "-o", results, "--device", options.device]
    if (status := subprocess.run(command, stdout=subprocess.DEVNULL).returncode) not in (0, 3):
        raise SystemExit(status)
    scores = {name: [score(case, results) for case in own] for name, own in cases.items()}
    every = sum(scores.values(), [])
    with (options.output / "scores.csv").open("w", newline="") as table:
        writer = csv.DictWriter(table, every[0])
        writer.writeheader()
        writer.writerows(every)
    print("subject    X-rays   within 1°  median mTRE mm  mTRE under 1 mm  trusted  trusted, over 1° off")
    for name, rows in (scores | {"all": every}).items():
        print_summary(name, rows)


if __name__ == "__main__":
    main()
