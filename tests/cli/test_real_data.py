"""These need the real scans in RAYFIT_DATA."""

import csv
import json
import subprocess

import numpy as np
import SimpleITK as sitk


def scenes_of(folder):
    scenes = json.loads((folder / "truth.json").read_text())["scenes"]
    for scene in scenes:
        scene["volume"] = str(folder / scene["volume"])
        for view in scene["views"]:
            view["image"] = str(folder / view["image"])
    return scenes


def error_mm(scene, pose):
    targets = np.column_stack([scene["targets"], np.ones(len(scene["targets"]))])
    return np.linalg.norm(targets @ (np.array(pose)[:3] - scene["world_from_volume"][:3]).T, axis=1).mean()


def test_pelvis(cli, real_data):
    scene = scenes_of(real_data / "pelvis")[1]
    start = np.array(scene["world_from_volume"])
    start[:3, 3] += [6, -5, 7]
    case = cli.case([{"volume": scene["volume"], "initial": {"world_from_volume": start}}], scene["views"])
    cli("register", case, "-o", "result.json")
    assert error_mm(scene, cli.read("result.json")["objects"][0]["world_from_volume"]) < 0.3


def test_drr_is_within_one_percent_of_a_float64_reference(cli, real_data):
    scene = scenes_of(real_data / "chest")[0]
    image = sitk.ReadImage(scene["volume"])
    density = np.pad(np.maximum(0, 1 + sitk.GetArrayFromImage(image).astype(float) / 1000), 1).T
    projection = np.diag([1 / 8, 1 / 8, 1]) @ scene["views"][0]["projection"]
    subject = {"volume": scene["volume"], "initial": {"world_from_volume": scene["world_from_volume"]}}
    drr = cli.drr(subject, {"size": [48, 48], "projection": projection})

    # Trilinear samples every quarter of a millimetre.
    in_volume = projection @ scene["world_from_volume"]
    source = -np.linalg.solve(in_volume[:, :3], in_volume[:, 3])
    rays = np.stack([*np.indices((48, 48))[::-1], np.ones((48, 48))], -1) @ np.linalg.inv(in_volume[:, :3]).T
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    voxel_from_mm = np.linalg.inv(np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing())
    reference = np.zeros((48, 48))
    for distance in np.linalg.norm(source - np.mean(scene["targets"], 0)) + np.arange(-350, 350, 0.25):
        at = np.clip(
            (source + distance * rays - image.GetOrigin()) @ voxel_from_mm.T + 1, 0, np.array(density.shape) - 1.000001
        )
        low = at.astype(int)
        for corner in np.ndindex(2, 2, 2):
            reference += (
                0.25 * (1 - np.abs(at - low - corner)).prod(-1) * density[tuple(np.moveaxis(low + corner, -1, 0))]
            )
    difference = np.linalg.norm(drr - reference) / np.linalg.norm(reference)
    print(f"relative L2 difference: {difference:.5f}")
    assert difference < 0.01


def test_wrist_bones_are_tracked(cli, real_data):
    scenes = scenes_of(real_data / "wrist")
    objects = [{"volume": s["volume"], "initial": {"world_from_volume": s["world_from_volume"]}} for s in scenes[::2]]
    views = [
        {"frames": [first["image"], second["image"]], "projection": first["projection"]}
        for first, second in zip(scenes[0]["views"], scenes[1]["views"], strict=True)
    ]
    cli("track", cli.case(objects, views), "-o", "out")
    rows = list(csv.DictReader((cli.folder / "out/poses.csv").read_text().splitlines()))
    for scene, row in zip(scenes[::2] + scenes[1::2], rows, strict=True):
        assert error_mm(scene, [[float(row[f"m{i}{j}"]) for j in range(4)] for i in range(3)]) < 1


def test_wrist_registers_from_its_original_files(cli, real_data, root, device):
    """On a GPU all three bones are found with no start. The CPU gets one that is 5 mm off."""
    subprocess.run([root / "scripts/fetch-wrist", cli.folder, "--source", real_data / "wrist"], check=True)
    case, scenes = cli.read("case.json"), scenes_of(real_data / "wrist")[::2]
    nifti_from_tiff = []
    for entry, scene in zip(case["objects"], scenes, strict=True):
        info = json.loads(
            cli("info", cli.case([entry, {"volume": scene["volume"]}], case["views"], "both.json"), "--json").stdout
        )
        tiff, nifti = (np.array(item["volume_from_voxel"]) for item in info["objects"])
        nifti_from_tiff.append(nifti @ np.linalg.inv(tiff))
        if device == "cpu":
            entry["initial"] = {"world_from_volume": scene["world_from_volume"] @ nifti_from_tiff[-1]}
            entry["initial"]["world_from_volume"][:3, 3] += 3
    cli("register", cli.write("case.json", case), "-o", "result.json")
    for scene, found, frame in zip(scenes, cli.read("result.json")["objects"], nifti_from_tiff, strict=True):
        assert error_mm(scene, found["world_from_volume"] @ np.linalg.inv(frame)) < 1
