"""Each scene is read from its files and, if RAYFIT_SLICER_PYTHON names a Python with slicer-core, by Slicer's code."""

import csv
import json
import os
import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import SimpleITK as sitk
from test_meshes import CORNERS, VIEW, binary_stl, brick

LPS = np.diag([-1.0, -1, 1, 1])
POINTS = {'-neck, "left"': [5, -3, 20], "größe <1>": [-10, 4, 0]}


def read_by_hand(bundle):
    """Volumes as `world_from_voxel`, and points and models as places in the world, by name."""
    zipfile.ZipFile(bundle).extractall(bundle.parent / "unpacked")
    (mrml,) = (bundle.parent / "unpacked").glob("*/*.mrml")
    nodes, scene = {node.get("id"): node for node in ElementTree.parse(mrml).getroot()}, {}
    for node in nodes.values():
        links = {role: nodes[id] for role, id in (x.split(":") for x in node.get("references", "").split(";") if x)}
        if "storage" not in links:
            continue
        file, pose = mrml.parent / links["storage"].get("fileName"), np.eye(4)
        if "transform" in links:
            pose = (
                LPS @ np.reshape(links["transform"].get("matrixTransformToParent").split(), (4, 4)).astype("f8") @ LPS
            )
        lines = [] if node.tag == "Volume" else file.read_text().splitlines()
        if node.tag == "Volume":
            image = sitk.ReadImage(file)
            axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
            content = pose @ np.r_[np.c_[axes, image.GetOrigin()], [[0, 0, 0, 1]]]
        elif node.tag == "Model":
            content = [pose[:3] @ [*map(float, line.split()), 1] for line in lines[5 : 5 + int(lines[4].split()[1])]]
        else:
            content = {row[11]: pose[:3] @ [*map(float, row[1:4]), 1] for row in csv.reader(lines[3:])}
        scene[node.get("name")] = content
    return scene


def read_by_slicer(bundle):
    if "RAYFIT_SLICER_PYTHON" not in os.environ:
        pytest.skip("RAYFIT_SLICER_PYTHON is not set")
    command = [os.environ["RAYFIT_SLICER_PYTHON"], Path(__file__).with_name("read_in_slicer.py"), bundle]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


@pytest.fixture(params=[read_by_hand, read_by_slicer])
def read(request):
    return request.param


def miss_mm(scene, view, pixel, place):
    source = np.array(scene["sources"][view])
    ray = np.array(scene[view])[:3] @ [*pixel, 0, 1] - source
    return np.linalg.norm(np.cross(place - source, ray / np.linalg.norm(ray)))


def test_a_point_its_source_and_its_pixel_lie_on_one_line(cli, bone, read):
    bone["objects"][0]["points"] = POINTS
    # The second view is mirrored, and does not say where its detector is.
    mirrored = bone["views"][1]
    sitk.WriteImage(sitk.ReadImage(cli.folder / mirrored["image"])[::-1], cli.folder / mirrored["image"])
    mirrored["projection"] = np.array([[-1, 0, 127], [0, 1, 0], [0, 0, 1]]) @ mirrored["projection"]
    del mirrored["pixel_spacing_mm"]
    cli("register", cli.write("case.json", bone), "-o", "result.json", "--export", "scene.mrb")
    scene, found = read(cli.folder / "scene.mrb"), cli.read("result.json")["objects"][0]

    ct = sitk.ReadImage(cli.folder / "femur.nii.gz")
    for label, point in POINTS.items():
        place = np.array(scene["femur"])[:3] @ [*ct.TransformPhysicalPointToContinuousIndex(np.float64(point)), 1]
        assert np.allclose(place, scene["femur points"][label], atol=1e-3)
        for view, pixel in zip(("view0", "view1"), found["points"][label]["pixels"], strict=True):
            assert miss_mm(scene, view, pixel, place) < 0.01
            assert miss_mm(scene, view, np.add(pixel, 0.5), place) > 0.2
    assert np.linalg.norm(np.array(scene["view0"])[:3, 0]) == pytest.approx(bone["views"][0]["pixel_spacing_mm"][0])
    text = zipfile.ZipFile(cli.folder / "scene.mrb").read("rayfit/scene.mrml").decode()
    assert text.count("is assumed") == 1


def test_a_mesh_is_a_model_and_its_name_shows_that_it_is_not_trusted(cli, read):
    subject = brick(cli, "brick.stl", binary_stl()) | {"name": "brick"}
    sitk.WriteImage(sitk.GetImageFromArray(np.random.default_rng(0).random((41, 81), "f4")), cli.folder / "noise.mha")
    cli.case([subject], [{"image": "noise.mha", "projection": VIEW["projection"]}])
    cli("register", "case.json", "-o", "result.json", "--export", "scene.mrb", "--search", "local", status=3)
    found = cli.read("result.json")["objects"][0]
    corners = np.c_[CORNERS, np.ones(8)] @ np.array(found["world_from_volume"])[:3].T
    model = read(cli.folder / "scene.mrb")[f"brick ({found['verdict']})"]
    assert np.allclose(np.sort(model, 0), np.sort(corners, 0), atol=1e-2)


def test_it_replaces_its_own_scene_and_no_other(cli, bone):
    for _ in range(2):
        cli("register", "case.json", "--export", "scene.mrb")
    with zipfile.ZipFile(cli.folder / "plan.mrb", "w") as other:
        other.writestr("plan/plan.mrml", "<MRML/>")
    mine = (cli.folder / "plan.mrb").read_bytes()
    assert "plan.mrb.1.bak" in cli("register", "case.json", "--export", "plan.mrb").stderr
    assert (cli.folder / "plan.mrb.1.bak").read_bytes() == mine and not (cli.folder / "scene.mrb.1.bak").exists()
