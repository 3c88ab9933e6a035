import json
import re

import jsonschema
import numpy as np
import pytest
import rayfit
import SimpleITK as sitk
from PIL import Image
from samples import project

NEEDLE = np.array([40.0, 10, -20])


def true_pixels(case, point):
    pose = np.array(case["objects"][0]["truth"]["world_from_volume"])
    return np.array([project(view, (pose @ [*point, 1])[:3]) for view in case["views"]])


def clicks_at(pixels):
    return [word for view, (u, v) in enumerate(pixels) for word in ("--click", f"{view}={u},{v}")]


def shift_table(file, size, right, down):
    """XMALab's lookup table for a picture that is stored this far off."""
    rows, columns = np.indices((size, size))
    np.savetxt(file, np.vstack([columns + right, rows + down]), "%g", ",")


def test_the_manual_leads_from_two_bare_pictures_to_a_needle_in_the_ct(cli, root):
    done = cli.follow_manual("c-arm.md")
    result = cli.read("result.json")
    jsonschema.validate(result, json.loads((root / "schemas/result.schema.json").read_text()))
    tip = result["objects"][0]["points"]["screw:tip"]
    assert np.abs(tip["pixels"] - true_pixels(cli.read("theatre/case.json"), [0, 28, 0])).max() < 1
    assert "screw:tip" in (cli.folder / "report.html").read_text()
    assert np.allclose(np.array(re.search(r"point is at \((.*?)\)", done.stdout)[1].split(","), float), NEEDLE, atol=1)
    cli.refuses(
        "register", "--volume", "theatre/pelvis.nii.gz", "--view", "theatre/view0.png", naming=["--camera unknown"]
    )


def test_a_mirrored_and_turned_picture_needs_no_camera(cli):
    cli("simulate", "--phantom", "femur", "--size", 192, "--angles", 20, "-o", ".")
    Image.open(cli.folder / "view0.png").transpose(Image.Transpose.TRANSPOSE).save(cli.folder / "shot.png")
    points = {"a": [0, 0, 50], "b": [-15, 8, 0], "c": [14, -6, 2]}
    view = {
        "image": "shot.png",
        "camera": "unknown",
        "pixel_spacing_mm": cli.read("case.json")["views"][0]["pixel_spacing_mm"],
        "source_to_object_mm": [600, 900],
    }
    bare = cli.case([{"volume": "femur.nii.gz", "points": points}], [view], "bare.json")
    shown = cli("register", bare, "-o", "r.json", "--report", "r.html", status=(0, 3)).stdout
    assert "point a: within" in shown and "95% along" not in shown
    assert "95% along" in cli("register", "case.json", "--report", "exact.html").stdout
    assert ["95% interval of" in (cli.folder / name).read_text() for name in ("r.html", "exact.html")] == [False, True]
    found = cli.read("r.json")["objects"][0]
    assert found["verdict"] == "trusted" or "front-or-back" in found["reason_codes"]
    for label, point in points.items():
        assert np.abs(found["points"][label]["pixels"] - true_pixels(cli.read("case.json"), point)[:, ::-1]).max() < 1.5


def test_clicks_are_located_in_stored_pixels_from_both_interfaces(cli, bone):
    point = [5, 2, 30]
    for view in bone["views"]:
        pixels = np.array(Image.open(cli.folder / view["image"]))
        Image.fromarray(np.roll(pixels, (-3, 5), (0, 1))).save(cli.folder / view["image"])
        view["distortion"] = "lut.csv"
    shift_table(cli.folder / "lut.csv", 128, 5, -3)
    bone["objects"][0]["points"] = {"screw": [point, [0, 0, 0]]}
    cli("register", cli.write("shifted.json", bone), "-o", "out/r.json")
    stored = true_pixels(bone, point) + [5, -3]
    assert np.allclose(cli.read("out/r.json")["objects"][0]["points"]["screw:entry"]["pixels"], stored, atol=0.3)

    found = json.loads(cli("locate", "out/r.json", *clicks_at(stored), "--json").stdout)
    assert np.linalg.norm(np.subtract(found["point"], point)) < min(0.3, found["radius_mm"]) and found["miss_mm"] < 0.3
    assert np.allclose(rayfit.locate(cli.folder / "out/r.json", dict(enumerate(stored))).point, found["point"])
    ray = rayfit.locate(cli.folder / "out/r.json", {1: stored[1]}).rays[0]
    assert np.linalg.norm(np.cross(ray.direction, point - ray.through)) < 0.3

    assert "same thing" in cli("locate", "out/r.json", *clicks_at(stored + [[0, 0], [0, 9]]), status=3).stdout
    cli.refuses("locate", "out/r.json", "--click", "0=500,5", naming=["r.json", "outside"])
    cli.refuses("locate", "out/r.json", "--click", "top=5,5", naming=["no view 'top'"])
    cli.refuses("locate", "case.json", "--click", "0=5,5", naming=["case.json", "not a result"])


def test_a_track_undoes_a_distortion_as_it_reads(cli):
    cli("simulate", "--phantom", "femur", "--size", 128, "--frames", 3, "-o", ".")
    cli("track", "case.json", "-o", "plain")
    case = cli.read("case.json")
    for view in case["views"]:
        for file in (cli.folder / view["frames"]).iterdir():
            Image.fromarray(np.roll(np.array(Image.open(file)), 4, 1)).save(file)
        view["distortion"] = "lut.csv"
    shift_table(cli.folder / "lut.csv", 128, 4, 0)
    cli("track", cli.write("shifted.json", case), "-o", "shifted")
    plain, shifted = (
        np.genfromtxt(cli.folder / name / "poses.csv", delimiter=",", names=True) for name in ("plain", "shifted")
    )
    assert all(np.allclose(plain[f"m{row}3"], shifted[f"m{row}3"], atol=0.2) for row in range(3))
    picked = case | {"views": [view | {"frame": 0, "distortion": "auto"} for view in case["views"]]}
    cli.refuses("track", cli.write("picked.json", picked), "-o", "picked", naming=["picked.json", "known distortion"])
    case["views"][0]["distortion"] = "auto"
    cli.refuses("track", cli.write("auto.json", case), "-o", "auto", naming=["auto.json", "known distortion"])


def beads_picture(file, pixels, size=400):
    rows, columns = np.indices((size, size))
    shadow = sum(np.exp(-((columns - u) ** 2 + (rows - v) ** 2) / 8) for u, v in pixels)
    Image.fromarray((3000 * np.exp(-shadow) + np.random.default_rng(0).normal(0, 20, shadow.shape)).astype("u2")).save(
        file
    )


def pincushion(pixels):
    place = pixels - 199.5
    return 199.5 + place * (1 + 0.05 * (place**2).sum(-1, keepdims=True) / 200**2)


def test_a_plate_and_a_cube_calibrate_an_intensifier(cli):
    beads_picture(cli.folder / "plate.png", pincushion(np.indices((19, 19)).reshape(2, -1).T * 21.0 + 10.5))
    cli("calibrate", "--grid", "plate.png", "-o", "lens.json")
    cli("undistort", "plate.png", "--distortion", "lens.json", "-o", "flat.tif")
    assert (
        float(re.search(r"lie (\S+) pixels", cli("calibrate", "--grid", "flat.tif", "-o", "none.json").stdout)[1]) < 0.2
    )
    assert Image.open(cli.folder / "lens.residuals.png").size == (400, 400)

    beads = np.indices((4, 4, 4)).reshape(3, -1).T * 4.0
    turn = np.reshape(sitk.Euler3DTransform([0] * 3, 0.25, 0.35, 0.1).GetMatrix(), (3, 3))
    camera = {"projection": [[1500, 0, 195], [0, 1500, 204], [0, 0, 1]] @ np.c_[turn, [0, 0, 800] - turn @ ([60] * 3)]}
    stored = pincushion(np.array([project(camera, 10 * bead) for bead in beads]))
    beads_picture(cli.folder / "cube.png", stored)
    np.savetxt(cli.folder / "cube.csv", beads, "%g", ",", header="x y z", comments="")
    (cli.folder / "cube.ref").write_text("22 circle\n")
    clicks = [
        f"--bead={name}={u:.0f},{v:.0f}"
        for name, (u, v) in zip(["circle", 26, 39, 44], stored[[21, 25, 38, 43]], strict=True)
    ]
    cube = ["--framespec", "cube.csv", "--ref", "cube.ref", "--unit", "cm", "--distortion", "lens.json", *clicks]
    cli("calibrate", "--cube", "cube.png", *cube, "-o", "camera.csv", "--mayacam", "camera.txt")

    cli("simulate", "--phantom", "femur", "--size", 400, "-o", ".")
    for file in ("camera.csv", "camera.txt"):
        case = cli.case([{"volume": "femur.nii.gz"}], [{"image": "cube.png", "calibration": file}], "cube.json")
        found = json.loads(cli("info", case, "--json").stdout)["views"][0]
        assert np.allclose(project(found, [50, 70, 30]), project(camera, [50, 70, 30]), atol=0.3)
    cli.refuses("calibrate", "--grid", "view0.png", "-o", "no.json", naming=["view0.png", "no plate"])
    cli.refuses("calibrate", "--cube", "view0.png", *cube, "-o", "no.csv", naming=["view0.png", "no cube"])
    cli.refuses("undistort", "plate.png", "--distortion", "cube.csv", "-o", "no.tif", naming=["cube.csv"])
    assert not list(cli.folder.glob("no.*"))


@pytest.mark.parametrize(
    ("keys", "flags", "words"),
    [
        ({"camera": "unknown"}, [], "nominal"),
        ({"camera": "nominal"}, ["--max-shift-mm", 5], "bounds"),
        ({}, ["--motion", "bending", "--freedom", "translation"], "locked axes"),
        ({"distortion": "auto"}, ["--refine-cameras"], "refine_cameras"),
        ({}, ["--bend-field", "bend.mha"], "--motion bending"),
    ],
)
def test_what_a_fit_would_overrule_is_refused(cli, bone, keys, flags, words):
    bone["views"][0] |= keys
    cli.refuses("register", cli.write("bad.json", bone), *flags, naming=[words])


def test_what_needs_a_known_camera_refuses_a_guessed_one(cli, bone):
    cli.refuses("drr", "case.json", "--camera", "unknown", "-o", "drr", naming=["case.json", "exact cameras"])
    cli.refuses("evaluate", "case.json", "--camera", "nominal", "-o", "study", naming=["case.json", "exact cameras"])
    bone["views"][0]["camera"] = "nominal"
    with pytest.raises(rayfit.InputError, match="bounds"):
        rayfit.Case(cli.folder / cli.write("nominal.json", bone)).register(max_shift_mm=2)


def test_a_calibrations_points_are_in_stored_pixels(cli, bone):
    view = bone["views"][0]
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * 30.0 - 15
    pairs = [{"world": list(corner), "pixel": list(project(view, corner) + np.array([5, -3]))} for corner in corners]
    shift_table(cli.folder / "lut.csv", 128, 5, -3)
    shifted = {"image": view["image"], "distortion": "lut.csv", "calibration": {"points": pairs}}
    found = json.loads(cli("info", cli.case(bone["objects"], [shifted], "pairs.json"), "--json").stdout)["views"][0]
    assert np.allclose(project(found, [1, 2, 3]), project(view, [1, 2, 3]), atol=0.05)


def test_a_body_that_has_bent_elsewhere_locates_only_near_its_points(cli, bone):
    bone["objects"][0]["points"] = {"target": [5, 2, 30]}
    cli("register", cli.write("aimed.json", bone), "-o", "r.json")
    far = clicks_at(true_pixels(bone, [0, 0, 0]))
    cli("locate", "r.json", *far)
    result = cli.read("r.json")
    result["objects"][0]["reason_codes"].append("parts-move-elsewhere")
    cli.write("r.json", result)
    cli("locate", "r.json", *clicks_at(true_pixels(bone, [5, 2, 27])))
    assert "has deformed" in cli("locate", "r.json", *far, status=3).stdout


@pytest.mark.parametrize("kind", ["tif", "mha"])
def test_a_drr_does_not_replace_a_corrected_xray(cli, bone, kind):
    shift_table(cli.folder / "lut.csv", 128, 5, -3)
    cli("undistort", "view0.png", "--distortion", "lut.csv", "-o", f"out/view0.{kind}")
    cli.refuses("drr", "case.json", "--format", kind, "-o", "out", naming=[f"view0.{kind}", "did not write"])
