"""Other programs' conventions on the way in, and doubts and names on the way out."""

import json
import shutil
import zipfile

import numpy as np
import pytest
import SimpleITK as sitk
from make_kv_pair import turn
from PIL import Image
from samples import AT_REST, BEAD, P, info, noise, project, write_ct, write_dicom

FIXED = "FixedParameters: 0 0 0\n"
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
        ("c.csv", "# pose\n0,-1,0,1\n1,0,0,2\n0,0,1,3\n0,0,0,1\n"),
        ("a.tfm", "Transform: Similarity3DTransform_double_3_3\nParameters: 0 0 -0.70710678 -2 1 -3 1\n" + FIXED),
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


def test_a_pose_that_is_left_out_does_not_take_an_earlier_one_with_it(cli, bone):
    flags = ["--export", "a.tfm", "--export", "a.tra"]
    cli("register", "case.json", *flags)
    earlier = [(cli.folder / name).read_text() for name in ("a.tfm", "a.tra")]
    for _ in range(2):
        cli("register", "case.json", "--max-shift-mm", 2, *flags, status=3)
    assert [file.read_text() for file in sorted(cli.folder.glob("*.bak"))] == earlier


def test_a_failed_deformation_is_not_written(cli, bone):
    Image.new("L", Image.open(cli.folder / bone["views"][0]["image"]).size).save(cli.folder / "blank.png")
    bone["views"] = [bone["views"][0] | {"image": "blank.png"}]
    flags = ["--motion", "bending", "--bend-field", "a.mha", "--bent-volume", "a.nii.gz", "-o", "a.json"]
    done = cli("register", cli.write("case.json", bone), *flags, status=3)
    assert cli.read("a.json")["objects"][0]["verdict"] == "failed" and "a.nii.gz" in done.stderr
    assert not (cli.folder / "a.mha").exists() and not (cli.folder / "a.nii.gz").exists()


def test_nameless_poses_go_only_to_as_many_objects(cli):
    names = ",".join(f"m{i}{j}" for i in range(3) for j in range(4))
    rows = [f"0,object{k},1,0,0,{k},0,1,0,0,0,0,1,0" for k in range(2)]
    (cli.folder / "two.csv").write_text("\n".join([f"frame,object,{names}", *rows]))
    for name in ("femur", "tibia"):
        sitk.WriteImage(sitk.GetImageFromArray(np.ones((4, 4, 4), np.float32)), cli.folder / f"{name}.mha")
    objects, views = [{"volume": "femur.mha"}, {"volume": "tibia.mha"}], [{"size": [97, 64], "projection": P}]
    both = info(cli, cli.case(objects, views), "--initial", "two.csv")
    assert [subject["world_from_volume"][0][3] for subject in both["objects"]] == [0, 1]
    assert any("in the case's order" in text for text in both["warnings"])
    cli.refuses("info", cli.case(objects[1:], views), "--initial", "two.csv", naming=["two.csv", "tibia"])


def test_a_report_blots_the_patients_name_in_any_case_and_in_warnings(cli):
    write_ct(cli.folder / "ct", PatientID="0012345", PatientName="MÜLLER-LOPEZ^JO", SpecificCharacterSet="ISO_IR 192")
    write_dicom(cli.folder / "smith", noise(64, 97), Modality="XA", PatientID="B2", PatientName="SMITH^JOHN")
    subject = {
        "volume": "ct",
        "initial": AT_REST,
        "points": dict.fromkeys(["Müller entry", "PTV_Lopez", "JoPelvis", "at 12345"], BEAD.tolist()),
    }
    case = cli.case([subject], [{"image": "smith", "projection": P}])
    for flags in ([], ["--identify"]):
        cli("register", case, "--report", "a.html", *AT_ONCE, *flags, status=3)
        text = (cli.folder / "a.html").read_text()
        assert "another Patient ID" in text and ("***Pelvis" in text) != bool(flags)
        assert {word in text for word in ("smith", "Müller", "PTV_Lopez", "at 12345")} == {bool(flags)}


def test_no_cell_or_row_of_a_table_is_passed_over_in_silence(cli, bone):
    (cli.folder / "a.csv").write_text("mon,case.json\nname,case,,notes\ntue,case.json,Hip_L\n")
    done = cli("batch", "a.csv", "-o", "out", status=[2, 3])
    assert "line 1 stands above the header" in done.stderr and "'Hip_L'" in done.stdout + done.stderr
    (cli.folder / "b.csv").write_text("A,1,2,3\nlabel,x,y,z\nB,4,5,6\n")
    cli.refuses("info", "case.json", "--points", "b.csv", naming=["b.csv", "line 1"])

    def placed(text):
        (cli.folder / "b.csv").write_text(text)
        cli("register", "case.json", "--points", "b.csv", "-o", "a.json", *AT_ONCE, status=3)
        return cli.read("a.json")["objects"][0]["points"]["A"]["world"]

    assert placed("# CoordinateSystem = RAS\nlabel,x,y,z\nA,1,2,3\n") == placed("A,-1,-2,3\n") != placed("A,1,2,3\n")
