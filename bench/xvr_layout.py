"""Reads the benchmarks as xvr ships them: SUBJECT/{volume.nii.gz, mask.nii.gz, fiducials.pt, xrays/NAME.{dcm,pt}}.

The poses are DiffDRR's, with its orientation "AP" and no reversed axis. They and the fiducials are in RAS, about the
volume's centre.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from case_files import PELVIS_LABELS, Array, moved, write_case, write_meta_image

# DeepFluoro's authors doubt these poses, and xvr leaves them out.
DOUBTED = {"subject01": ("003", "050"), "subject04": ("002", "004")}
ARM_FROM_CAMERA = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def read_tensors(file: Path) -> Any:
    import torch

    return torch.load(file, map_location="cpu", weights_only=True)


def describe(program: str, volume: Path, images: list[Path]) -> Any:
    """The volume's frame and the images' sizes, as rayfit reads them."""
    with tempfile.TemporaryDirectory() as scratch:
        case = Path(scratch, "case.json")
        views = [{"image": str(image), "camera": "unknown"} for image in images]
        case.write_text(json.dumps({"rayfit_case": 1, "objects": [{"volume": str(volume)}], "views": views}))
        done = subprocess.run([program, "info", case, "--json"], capture_output=True, text=True)
    if done.returncode != 0:
        raise ValueError(done.stderr.strip())
    return json.loads(done.stdout)


def camera_of(intrinsics: dict[str, float], size: list[int]) -> Array:
    """`x0` and `y0` move the detector, so the principal point goes the other way. Rows run against y."""
    steps = np.array([intrinsics["delx"], -intrinsics["dely"]])
    principal = (np.array(size) - 1) / 2 - np.array([intrinsics["x0"], intrinsics["y0"]]) / steps
    return np.vstack([np.c_[np.diag(intrinsics["sdd"] / steps), principal, [0, 0]], [0, 0, 1, 0]])


def write_subject(subject: Path, folder: Path, program: str) -> list[Path]:
    is_deepfluoro = subject.parent.name == "deepfluoro"
    left_out = DOUBTED.get(subject.name, ()) if is_deepfluoro else ()
    images = [
        image
        for image in sorted(subject.glob("xrays/*.dcm"))
        if image.with_suffix(".pt").exists() and image.stem not in left_out
    ]
    if not images:
        raise ValueError(f"{subject.name} has no X-ray with a pose")
    volume = subject / "volume.nii.gz"
    grid = describe(program, volume, images[:1])["objects"][0]
    volume_from_centred = np.diag([-1.0, -1, 1, 1])
    volume_from_centred[:3, 3] = moved(np.array(grid["volume_from_voxel"]), (np.array(grid["size"]) - 1) / 2)
    fiducials = moved(volume_from_centred, np.array(read_tensors(subject / "fiducials.pt").tolist()).reshape(-1, 3))
    body: dict[str, Any] = {"volume": str(volume), "points": {f"f{k}": point for k, point in enumerate(fiducials)}}
    if (subject / "mask.nii.gz").exists():
        body["label"] = {"file": str(subject / "mask.nii.gz")} | ({"values": PELVIS_LABELS} if is_deepfluoro else {})

    cases = []
    for image in images:
        stored = read_tensors(image.with_suffix(".pt"))
        intrinsics = {key: float(value) for key, value in stored["intrinsics"].items()}
        centred_from_arm = np.array(stored["pose"].tolist()).reshape(4, 4)
        world_from_volume = np.linalg.inv(volume_from_centred @ centred_from_arm @ ARM_FROM_CAMERA)
        if np.median(moved(world_from_volume, fiducials)[:, 2]) <= 0:
            raise ValueError(f"the pose of {subject.name}/{image.stem} puts the fiducials behind the source")
        size = describe(program, volume, [image])["views"][0]["size"]
        view = {"image": str(image), "projection": camera_of(intrinsics, size)}
        view["pixel_spacing_mm"] = [intrinsics["delx"], intrinsics["dely"]]
        # The intrinsics are of the image less its collimator.
        left, top = (size[0] - int(intrinsics["width"])) // 2, (size[1] - int(intrinsics["height"])) // 2
        if left > 0 or top > 0:
            mask = np.zeros(size[::-1], np.uint8)
            mask[top : size[1] - top, left : size[0] - left] = 1
            view["mask"] = name = f"mask-{size[0]}-{size[1]}-{left}-{top}.mha"
            write_meta_image(folder / name, mask)
        truth = {"truth": {"world_from_volume": world_from_volume}}
        cases.append(write_case(folder / f"{subject.name}-{image.stem}.json", body | truth, view))
    return cases


def write_xvr_cases(data: Path, subjects: list[str] | None, folder: Path, program: str) -> dict[str, list[Path]]:
    names = subjects or sorted(volume.parent.name for volume in data.glob("*/volume.nii.gz"))
    if not names:
        raise ValueError("none of its folders holds a volume.nii.gz")
    return {name: write_subject(data / name, folder, program) for name in names}
