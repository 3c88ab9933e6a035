"""Other programs' conventions on the way in, and doubts and names on the way out."""

import json
import shutil
import zipfile

import numpy as np
import pytest
import SimpleITK as sitk
from make_kv_pair import turn
from PIL import Image
from samples import BEAD, P, info, project, write_ct

AT_ONCE = ["--time-budget-seconds", 1e-6]


def view_with(cli, calibration, **keys):
    subject = {"volume": "ct", "initial": {"world_from_volume": np.eye(4)}} | keys
    if not (cli.folder / "ct").exists():
        write_ct(cli.folder / "ct")
    return cli.case([subject], [{"size": [97, 64], "calibration": calibration}])


def test_xmalab_counts_its_dlt_from_one_at_the_bottom(cli):
    theirs = np.array([[1, 0, 1], [0, -1, 64], [0, 0, 1]]) @ P
    np.savetxt(cli.folder / "dlt.csv", (theirs / theirs[2, 3]).ravel()[:11])
    (view,) = info(cli, view_with(cli, "dlt.csv"))["views"]
    assert project(view, BEAD) == pytest.approx(project({"projection": P}, BEAD), abs=1e-6)


def test_jointtrack_places_its_second_camera_by_its_source_and_axes(cli):
    axes = (turn(1, 80) @ turn(0, 10))[:3, :3]
    source = BEAD + axes @ [-4, -6, 800]
    numbers = [1200, 0, 0, 0.4, 1000, 1, 2, 0.5, *source, *axes.ravel()]
    (cli.folder / "two.txt").write_text("JTA_INTCALIB_BIPLANE\n" + "\n".join(map(str, numbers)))
    (view,) = info(cli, view_with(cli, {"file": "two.txt", "index": 1}))["views"]
    assert project(view, BEAD) == pytest.approx([48 + 2 + 10, 31.5 - 4 - 15], abs=1e-6)
    cli.refuses("info", view_with(cli, "two.txt"), naming=["two.txt", "index"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jtap", "JTA_EULER_POSE\nX_TRAN\tY_TRAN\tZ_TRAN\tZ_ROT\tX_ROT\tY_ROT\n1,\t2,\t3,\t90,\t0,\t0,\t\n"),
        ("a.txt", "JTA_EULER_POSE\nX_TRAN\tY_TRAN\tZ_TRAN\tZ_ROT\tX_ROT\tY_ROT\n1,\t2,\t3,\t90,\t0,\t0,\t\n"),
        ("b.txt", "0 -1 0 1\n1 0 0 2\n0 0 1 3\n0 0 0 1\n"),
        ("b.csv", "0,-1,0,1\n1,0,0,2\n0,0,1,3\n0,0,0,1\n"),
    ],
)
def test_a_single_pose_is_told_by_its_content(cli, name, text):
    (cli.folder / name).write_text(text)
    np.savetxt(cli.folder / "camera.txt", P)
    pose = info(cli, view_with(cli, "camera.txt", initial={"file": name}))["objects"][0]["world_from_volume"]
    assert np.allclose(pose, [[0, -1, 0, 1], [1, 0, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1]])


def test_a_line_gives_its_points_and_an_overlay_shows_their_labels(cli, bone):
    def overlay(kind, *labels):
        points = [{"label": label, "position": [0, 0, 20 * k]} for k, label in enumerate(labels)]
        cli.write("a.mrk.json", {"markups": [{"type": kind, "controlPoints": points}]})
        cli("register", "case.json", "--points", "a.mrk.json", "--overlay", "out", "-o", "a.json", *AT_ONCE, status=3)
        assert list(cli.read("a.json")["objects"][0]["points"]) == sorted(labels)
        return np.asarray(Image.open(cli.folder / "out/view0-after.png")).tobytes()

    assert overlay("Line", "L4", "L5") == overlay("Fiducial", "L4", "L5") != overlay("Line", "T4", "T5")
    assert overlay("Line", "винт", "шип") == overlay("Line", "vint", "sip")
    (cli.folder / "bare.csv").write_text("x,y,z\n1,2,3\n")
    cli.refuses("info", "case.json", "--points", "bare.csv", naming=["bare.csv", '"label"'])


def test_a_doubtful_pose_is_exported_unmarked_only_if_that_is_asked_for(cli, bone):
    flags = [flag for name in ("a.tfm", "a.tra", "a.jts", "a.csv") for flag in ("--export", name)]
    done = cli("register", "case.json", "--max-shift-mm", 2, *flags, status=3)
    assert ",doubtful," in (cli.folder / "a.csv").read_text() and "--with-doubtful" in done.stderr
    assert not (cli.folder / "a.tfm").exists()
    assert "NaN" in (cli.folder / "a.tra").read_text() and "NOT_OPTIMIZED" in (cli.folder / "a.jts").read_text()
    assert "JointTrack would not" in done.stderr
    cli("register", "case.json", "--max-shift-mm", 2, *flags, "--with-doubtful", status=3)
    assert (cli.folder / "a.tfm").exists() and "NaN" not in (cli.folder / "a.tra").read_text()


def test_no_report_scene_or_table_is_named_after_a_file_unless_that_is_asked_for(cli, bone):
    subject = bone["objects"][0]
    del subject["name"]
    volume = sitk.ReadImage(cli.folder / subject["volume"], sitk.sitkFloat32)
    volume[0, 0, 0] = np.nan
    subject["volume"] = "Roe_Jane.mha"
    sitk.WriteImage(volume, cli.folder / subject["volume"])
    subject["points"] = {"far": [900, 0, 0]}

    def written(*flags):
        exports = ["--report", "a.html", "--export", "a.csv", "--export", "a.mrb", *flags]
        cli("register", cli.write("case.json", bone), *exports, status=[0, 3])
        scene = zipfile.ZipFile(cli.folder / "a.mrb").read("rayfit/scene.mrml").decode()
        return [(cli.folder / "a.html").read_text(), (cli.folder / "a.csv").read_text(), scene]

    assert all("Roe_Jane" in text for text in written("--identify"))
    texts = written()
    assert not any("Roe_Jane" in text for text in texts)
    assert "voxels of [a file of object0] are not finite" in texts[0]
    assert info(cli, "case.json", "--initial", "a.csv")["objects"][0]["world_from_volume"]


def test_no_control_code_reaches_the_terminal(cli, bone):
    bone["objects"][0]["name"] = "a\x1b[2J\u202eb"
    done = cli("import", cli.write("case.json", bone), "-o", "c\x1b[2J.json")
    done = done.stdout + cli("info", "case.json").stdout
    assert "a?[2J?b" in done and "\x1b" not in done


def test_a_batch_names_every_file_that_might_have_been_a_case(cli, bone):
    cli.write("unversioned.json", {key: value for key, value in bone.items() if key != "rayfit_case"})
    (cli.folder / "empty.json").touch()
    cli.write("notes.json", {"colour": "red"})
    done = cli("batch", ".", "-o", "out", "--json", status=3)
    statuses = {line["case"]: line["status"] for line in map(json.loads, done.stdout.splitlines())}
    assert statuses == {"case": "trusted", "empty": "error", "unversioned": "error"}
    assert "notes.json" in done.stderr


def test_a_result_is_drawn_and_started_from_with_its_fitted_cameras(cli, root):
    shutil.copytree(root / "data/sample", cli.folder, dirs_exist_ok=True)
    case = cli.read("case.json")
    case["views"][1]["projection"] = np.array(info(cli, "case.json")["views"][1]["projection"]) @ turn(2, 1.5)
    case["views"][1].pop("calibration", None)
    cli("register", cli.write("case.json", case), "--camera", "nominal", "-o", "a.json")
    result = cli.read("a.json")
    again = info(cli, "case.json", "--camera", "nominal", "--initial", "a.json")
    assert np.allclose(again["views"][1]["projection"], result["views"][1]["projection"])
    assert any("not used here" in text for text in info(cli, "case.json", "--initial", "a.json")["warnings"])

    cli("drr", "a.json", "--registered", "-o", "found")
    found = sitk.GetArrayFromImage(sitk.ReadImage(cli.folder / "found/view1.mha"))
    subject = case["objects"][0] | {"initial": {"world_from_volume": result["objects"][0]["world_from_volume"]}}
    view = {key: result["views"][1][key] for key in ("size", "projection")}
    assert np.allclose(found, cli.drr(subject, view), atol=1e-3)
    cli.refuses("drr", "case.json", "--registered", "-o", "found", naming=["not a result"])
