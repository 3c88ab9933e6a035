import csv
import subprocess
import sys

import h5py
import numpy as np
import pytest
import SimpleITK as sitk

SIDE, PIXEL_MM, FOCAL = 260, 0.8, 1250
# As in the real file, the focal lengths are negative and the detector lies towards -z.
INTRINSIC = np.array([[-FOCAL, 0, 129.5], [0, -FOCAL, 129.5], [0, 0, 1]])
EXTRINSIC = np.array([[0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, -620], [0, 0, 0, 1.0]])


def store_image(group, pixels, image):
    group["pixels"], group["dir-mat"] = pixels, np.reshape(image.GetDirection(), (3, 3))
    group["spacing"], group["origin"] = np.c_[list(image.GetSpacing())], np.c_[list(image.GetOrigin())]


@pytest.fixture
def deepfluoro(cli, bone):
    """A file of DeepFluoro's layout, with a made-up bone on turned voxel axes."""
    volume = sitk.PermuteAxes(sitk.ReadImage(cli.folder / "femur.nii.gz"), [2, 0, 1])
    voxels = sitk.GetArrayFromImage(volume)
    landmarks = [volume.TransformIndexToPhysicalPoint(at[::-1].tolist()) for at in np.argwhere(voxels > 500)[::9000]]
    pose, camera = np.array(bone["objects"][0]["truth"]["world_from_volume"]), -INTRINSIC @ EXTRINSIC[:3]
    paths = cli.drr(
        {"volume": "femur.nii.gz", "initial": {"world_from_volume": pose}}, {"size": [SIDE] * 2, "projection": camera}
    )
    with h5py.File(cli.folder / "data.h5", "w") as data:
        data["proj-params/intrinsic"], data["proj-params/extrinsic"] = INTRINSIC, EXTRINSIC
        data["proj-params/pixel-col-spacing"] = data["proj-params/pixel-row-spacing"] = PIXEL_MM
        store_image(data.create_group("one/vol"), voxels, volume)
        store_image(data.create_group("one/vol-seg/image"), np.uint8(voxels > 0), volume)
        xray = data.create_group("one/projections/000")
        xray["image/pixels"] = np.float32(60000 * np.exp(-2 * paths / paths.max()))
        xray["gt-poses/cam-to-pelvis-vol"] = np.linalg.inv(pose)
        for index, point in enumerate(landmarks):
            seen = camera @ pose @ [*point, 1]
            data[f"one/vol-landmarks/L{index}"], xray[f"gt-landmarks/L{index}"] = np.c_[[*point]], seen[:2] / seen[2]
    return cli.folder / "data.h5"


def run(root, file, device):
    command = [sys.executable, root / "bench/deepfluoro.py", file, "-o", file.parent / "out", "--device", device]
    return subprocess.run(command, capture_output=True, text=True)


def test_it_makes_cases_registers_them_and_scores_against_the_file(root, deepfluoro, device):
    def scores():
        done = run(root, deepfluoro, device)
        assert done.returncode == 0, done.stderr
        (row,) = csv.DictReader((deepfluoro.parent / "out/scores.csv").read_text().splitlines())
        return row, done.stdout

    row, summary = scores()
    assert float(row["rotation_degrees"]) < 1 and float(row["mtre_mm"]) < 2 and "100%" in summary

    # Another true pose, 2 degrees about the beam, with the landmarks that go with it.
    turn = np.eye(4)
    turn[1:3, 1:3] = [[np.cos(0.035), -np.sin(0.035)], [np.sin(0.035), np.cos(0.035)]]
    with h5py.File(deepfluoro, "r+") as data:
        pose = data["one/projections/000/gt-poses/cam-to-pelvis-vol"]
        pose[...] = pose[()] @ turn
        for name, point in data["one/vol-landmarks"].items():
            seen = INTRINSIC @ EXTRINSIC[:3] @ np.linalg.inv(pose) @ np.append(point, 1)
            data["one/projections/000/gt-landmarks"][name][...] = seen[:2] / seen[2]
    row, summary = scores()
    assert float(row["rotation_degrees"]) == pytest.approx(2, abs=0.2) and "100%" not in summary


@pytest.mark.parametrize(
    ("dataset", "change", "cause"),
    [("proj-params/intrinsic", [[0, 0, 3]] * 2 + [[0] * 3], "misses"), ("one/vol-seg/image/origin", 90, "its bones")],
)
def test_a_file_that_it_would_misread_is_refused(root, deepfluoro, device, dataset, change, cause):
    with h5py.File(deepfluoro, "r+") as data:
        data[dataset][...] += np.array(change)
    done = run(root, deepfluoro, device)
    assert done.returncode != 0 and "data.h5" in done.stderr and cause in done.stderr
