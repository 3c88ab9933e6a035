import csv
import json
import subprocess
import sys

import numpy as np
import pytest
import torch

INTRINSICS = {"sdd": 1000.0, "delx": 0.9, "dely": 1.0, "x0": 14.0, "y0": -9.0, "height": 150, "width": 170}
BORDER = 10


def rays_of_diffdrr(pose):
    """The source, the first pixel and the steps, in centred RAS, as DiffDRR 0.6 places them."""

    def place(column, row):
        x = (column - (INTRINSICS["width"] - 1) / 2) * INTRINSICS["delx"] + INTRINSICS["x0"]
        y = ((INTRINSICS["height"] - 1) / 2 - row) * INTRINSICS["dely"] + INTRINSICS["y0"]
        return pose[:3] @ [x, -INTRINSICS["sdd"], y, 1]

    middle = np.array([INTRINSICS["width"] - 1, INTRINSICS["height"] - 1]) / 2
    return pose[:3, 3], place(*middle), place(1, 0) - place(0, 0), place(0, 1) - place(0, 0)


@pytest.mark.parametrize("sign", [1, -1], ids=["as stored", "offsets the other way"])
def test_the_poses_of_xvrs_layout_are_found(cli, bone, root, device, sign):
    subject = cli.folder / "femur/subject01"
    (subject / "xrays").mkdir(parents=True)
    grid = json.loads(cli("info", "case.json", "--json").stdout)["objects"][0]
    centre = np.array(grid["volume_from_voxel"])[:3] @ np.append((np.array(grid["size"]) - 1) / 2, 1)
    pose = np.array([[0.8, -0.6, 0, -420], [0.6, 0.8, 0, 560], [0, 0, 1, 5], [0, 0, 0, 1]])
    source, middle, across, down = (vector * [-1, -1, 1] for vector in rays_of_diffdrr(pose))
    vectors = {"source": source + centre, "detector_centre": middle + centre, "column_step": across, "row_step": down}
    view = {"size": [INTRINSICS["width"] + 2 * BORDER, INTRINSICS["height"] + 2 * BORDER], "calibration": vectors}
    cli.case([{"volume": "femur.nii.gz", "initial": {"world_from_volume": np.eye(4)}}], [view], "drr.json")
    cli("drr", "drr.json", "-o", "drr", "--format", "png")
    subprocess.run(["ffmpeg", "-v", "error", "-i", "drr/view0.png", "-pix_fmt", "gray", "x.bmp"], cwd=cli.folder)
    subprocess.run(["img2dcm", "-i", "BMP", "x.bmp", subject / "xrays/000.dcm"], cwd=cli.folder, check=True)
    (cli.folder / "femur.nii.gz").rename(subject / "volume.nii.gz")
    torch.save(torch.tensor([[[0.0, 0, 0], [8, -5, 20], [-6, 4, -25]]]), subject / "fiducials.pt")
    stored = INTRINSICS | {key: sign * INTRINSICS[key] for key in ("x0", "y0")}
    stored = {key: torch.tensor(value) for key, value in stored.items()}  # PyTorch 1.13 loads no plain float safely
    torch.save({"pose": torch.tensor(pose)[None], "intrinsics": stored}, subject / "xrays/000.pt")

    command = [sys.executable, root / "bench/deepfluoro.py", "femur", "-o", "out", "--device", device]
    done = subprocess.run(command, cwd=cli.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (row,) = csv.DictReader((cli.folder / "out/scores.csv").read_text().splitlines())
    assert (float(row["mtre_mm"]) < 5) == (sign == 1), row
