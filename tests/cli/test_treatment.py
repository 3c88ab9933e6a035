"""Seeds, arcs, a month of checks and commissioning."""

import csv
import json
import re
import shutil
import subprocess

import jsonschema
import make_kv_pair as export
import make_treatment as made
import numpy as np
import pydicom
import pytest
import rayfit
import SimpleITK as sitk
from conftest import ROOT, CommandLine
from test_radiotherapy import VOLUME, edit, values

BODY = {"volume": str(VOLUME)}


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    """The folder in which the manual's commands have run."""
    cli = CommandLine(tmp_path_factory.mktemp("treatment"))
    for name in ("examples", "data"):
        (cli.folder / name).symlink_to(ROOT / name)
    for block in range(3, 7):
        cli.follow_manual("radiotherapy.md", block)
    return cli


def copy_of(manual, cli, name):
    return shutil.copytree(manual.folder / "exports" / name, cli.folder / name)


def register(cli, folder, *flags, status=0):
    cli("register", "--folder", folder, "-o", "result.json", *flags, status=status)
    return cli.read("result.json")["objects"][0]


def rows_of(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def pdf_pages(file):
    return subprocess.run(["pdftotext", "-layout", file, "-"], capture_output=True, text=True).stdout.split("\f")[:-1]


def retake(folder, seeds, others=()):
    """The pair of the export of seeds, with these in the patient."""
    pose = export.pose_that_needs(made.OF_SEEDS, "HFS")
    objects = [made.at(BODY, export.pose_that_needs(made.OF_BONE, "HFS"))]
    for k, (middles, *size) in enumerate([(seeds, 1.2, 3.4), *others]):
        if len(middles):
            objects.append(made.at(made.write_metal(folder.parent / f"{k}.mha", np.array(middles), *size), pose))
    made.write_pair(folder, objects)


def test_seeds_in_the_target_are_followed_and_the_bone_stands_beside_them(manual, root):
    result = manual.read("seeds.json")
    jsonschema.validate(result, json.loads((root / "schemas/result.schema.json").read_text()))
    found = result["objects"][0]
    couch = found["couch_correction"]
    assert np.allclose(values(couch)[:3], made.OF_SEEDS[:3], atol=0.3) and couch["machine"] == "Linac 2"
    assert np.allclose(couch["on_the_bone"][:3], made.OF_BONE[:3], atol=0.3)
    assert [marker["state"] for marker in found["markers"]["each"]] == ["found"] * 3
    pages = pdf_pages(manual.folder / "seeds.pdf")
    (signed,) = [page for page in pages if "Checked by" in page]
    assert all(
        words in signed for words in ("Linac 2", "Correction", f"{couch['vertical_mm']:+.1f}", f"of {len(pages)}")
    )


def test_markers_come_from_a_structure_or_a_file_or_are_left_out(manual, cli):
    folder = manual.folder / "exports/seeds"
    named = register(cli, folder, "--match", "Seeds")
    assert [marker["name"] for marker in named["markers"]["each"]] == ["Seeds 1", "Seeds 2", "Seeds 3"]
    assert np.allclose(values(named["couch_correction"])[:3], made.OF_SEEDS[:3], atol=0.3)
    (cli.folder / "one.csv").write_text("label,x,y,z\n<δ>," + ",".join(map(str, made.SEEDS[1] + 1)) + "\n")
    one = register(cli, folder, "--markers", "one.csv", "--report", "report.html", status=3)
    assert one["couch_correction"]["pitch_degrees"] is None and "<δ>" not in (cli.folder / "report.html").read_text()
    bony = register(cli, folder, "--markers", "none")
    assert bony["markers"] is None and np.allclose(values(bony["couch_correction"]), made.OF_BONE, atol=0.3)
    cli.refuses("register", "--folder", folder, "--match", "Seeds", "--markers", "none", naming=["'Seeds'"])
    cli.refuses("register", "--folder", folder, "--marker-mm", "3,1", naming=["markers.length_mm"])
    cli.refuses(
        "info",
        "--folder",
        manual.folder / "exports/month",
        "--fraction",
        "2026-03-02",
        "--markers",
        "find",
        naming=["no marker"],
    )


def test_clutter_does_not_fool_the_markers_and_one_that_has_left_is_named(manual, cli):
    folder = copy_of(manual, cli, "seeds")
    retake(folder, made.SEEDS, [([made.SEEDS[0] + (1.5, 0, 0)], 0.7, 25), (made.SEEDS[:2] + (6, 5, -4), 1.2, 3.4)])
    assert np.allclose(values(register(cli, folder)["couch_correction"])[:3], made.OF_SEEDS[:3], atol=0.5)

    retake(folder, made.SEEDS + [[0, 0, 0], [0, 0, 0], [-1, 1, -7]])
    migrated = register(cli, folder, status=(0, 3))
    assert [marker["state"] for marker in migrated["markers"]["each"]] == ["found", "found", "migrated"]
    assert np.allclose(values(migrated["couch_correction"])[:3], made.OF_SEEDS[:3], atol=1)
    assert any("'marker 3' has migrated" in warning for warning in cli.read("result.json")["warnings"])

    retake(folder, made.SEEDS[:2])
    assert "Marker 'marker 3' cannot be found in the images." in register(cli, folder, status=(0, 3))["reasons"]
    retake(folder, [])
    absent = register(cli, folder, status=3)
    assert "marker-not-found" in absent["reason_codes"] and not absent["couch_correction"]["trusted"]


def test_an_arc_names_the_moment_of_a_move_and_is_no_set_up(manual, cli):
    rows = rows_of(manual.folder / "motion/motion.csv")
    assert [row["tolerance"] for row in rows] == ["within-across-beam"] * 12 + ["outside"] * 12
    shifts = [[float(row[f"{axis}_mm"]) for axis in ("lateral", "longitudinal", "vertical")] for row in rows]
    assert np.allclose(shifts, np.outer(np.arange(24) >= 12, made.JUMP), atol=0.6)
    assert "LEFT the tolerance of 2 mm at 08:20:36" in (manual.folder / "motion/motion.html").read_text()

    arc = manual.folder / "exports/arc"
    cli.refuses("register", "--folder", arc, naming=["one after another", "rayfit motion"])
    views = [word for k in (2, 8, 16) for word in ("--view", arc / f"arc{k:02}.dcm")]
    assert "inputs-conflict" in register(cli, arc, *views, status=3)["reason_codes"]
    register(cli, arc, *views[:4], "--view", arc / "arc11.dcm", "--simultaneous")


def test_an_arc_outlives_a_bad_image_and_refuses_two_fractions(manual, cli, device):
    folder = copy_of(manual, cli, "arc")
    for file in sorted(folder.glob("arc*"))[6:]:
        file.unlink()
    edit(folder / "arc03.dcm", PixelData=bytes(len(pydicom.dcmread(folder / "arc03.dcm").PixelData)))
    on_bone = rayfit.motion(folder, treatment={"markers": False}, device=device)
    assert [on_bone.positions[k] for k in (2, 3, 5)] == ["within-across-beam", "unknown", "within-across-beam"]
    assert np.isnan(on_bone.shift_mm[3]).all() and on_bone.first_outside is None and "the bone" in on_bone.conclusion
    for k in range(3):
        edit(folder / f"arc0{k}.dcm", folder / f"next{k}.dcm", AcquisitionDate="20260303", SOPInstanceUID=f"1.2.{k}")
    cli.refuses("motion", folder, "-o", "out", naming=["2026-03-02-082000", "2026-03-03-082000", "--fraction"])
    cli("motion", folder, "-o", "out", "--fraction", "2026-03-03")
    assert len(rows_of(cli.folder / "out/motion.csv")) == 3


def test_images_after_a_beam_hold_count_and_a_set_up_is_said_to_be_left_out(manual, cli):
    folder = copy_of(manual, cli, "arc")
    for file in sorted(folder.glob("arc*"))[4:]:
        file.unlink()
    edit(manual.folder / "exports/arc/arc13.dcm", folder / "late.dcm", AcquisitionTime="082300")
    edit(manual.folder / "exports/arc/arc20.dcm", folder / "early.dcm", AcquisitionTime="081500")
    cli("motion", folder, "-o", "out")
    page = (cli.folder / "out/motion.html").read_text()
    assert "LEFT the tolerance of 2 mm at 08:23:00" in page and "Left out, as not of the treatment: 1 " in page


@pytest.mark.parametrize("alone_at", ["081000", "075000"])
def test_a_lone_image_is_not_paired_with_the_next_set_up(manual, cli, alone_at):
    folder = copy_of(manual, cli, "seeds")
    edit(folder / "kv270.dcm", folder / "alone.dcm", AcquisitionTime=alone_at, SOPInstanceUID="1.2.3")
    edit(folder / "kv270.dcm", AcquisitionTime="081520")
    cli.refuses("info", "--folder", folder, naming=["alone.dcm at gantry 270;", "kv0.dcm, kv270.dcm at"])


def test_a_seed_beside_a_bone_is_one_of_the_set_and_a_calcification_is_not(manual, cli):
    seeds = made.SEEDS + [[0, 8, 0], [0, 0, 0], [0, 0, 0]]
    ct = made.write_ct_with(seeds, VOLUME, cli.folder / "ct.mha")
    image = sitk.ReadImage(ct)
    x, y, z = image.TransformPhysicalPointToIndex((export.ISOCENTRE + (8, -8, -12)).tolist())
    image[x : x + 3, y : y + 3, z : z + 3] = 2300
    sitk.WriteImage(image, ct)
    made.write_planning(ct, cli.folder / "export")
    retake(cli.folder / "export", seeds)
    assert [marker["state"] for marker in register(cli, "export")["markers"]["each"]] == ["found"] * 3


@pytest.mark.parametrize("gone", [0, 2])
def test_a_row_of_seeds_that_lacks_one_end_is_not_taken_one_seed_off(manual, cli, gone):
    row = export.ISOCENTRE + np.array([[0.0, -8, z] for z in (-10, 0, 10)])
    made.write_planning(made.write_ct_with(row, VOLUME, cli.folder / "ct.mha"), cli.folder / "export")
    retake(cli.folder / "export", np.delete(row, gone, 0))
    assert "close-rival" in register(cli, "export", status=3)["reason_codes"]


def test_a_ball_passes_only_at_its_size_and_from_two_sides(manual, cli):
    folder = copy_of(manual, cli, "ball")
    assert (
        "no single ball of 12 mm" in cli("commission", "--ball", folder, "--ball-mm", 12, "-o", "out", status=3).stderr
    )
    for gantry in (90, 270):
        (folder / f"kv{gantry}.dcm").unlink()
    assert "needs two images" in cli("commission", "--ball", folder, "-o", "out", status=3).stderr


def test_a_month_is_sorted_by_itself_and_shows_its_drift(manual, cli, device):
    rows = rows_of(manual.folder / "month/summary.csv")
    assert [row["within_tolerance"] for row in rows] == ["yes"] * 4 + ["no"] + ["yes"] * 3
    page = "".join(pdf_pages(manual.folder / "month/index.pdf"))
    drift, within = map(float, re.search(r"Drift in 30.*?([+-]\d\.\d+)\s±\s(\d\.\d+)", page, re.S).groups())
    assert abs(drift - 30 * made.DRIFT_MM_A_DAY) < within < 0.6
    assert all(words in page for words in ("Linac 2", "Standard", "Checked by"))

    month = manual.folder / "exports/month"
    cli.refuses("register", "--folder", month, naming=["2026-03-02-081500", "2026-03-30-081500", "--fraction"])
    cli.refuses("register", "--folder", month, "--fraction", "2026-04", naming=["no '2026-04'"])
    treatment = {"expected": [0, 0, 2.6]}
    day = rayfit.Case(folder=month, fraction="2026-03-18", radiotherapy=treatment, device=device).register()
    assert day.document["objects"][0]["couch_correction"]["within_tolerance"]
    cli.refuses("batch", manual.folder / "seeds.json", "--tolerance-mm", 1, "-o", "out", naming=["no effect"])


def test_commissioning_finds_a_couch_that_falls_short_and_a_wrong_scale(manual, cli, device):
    record = manual.read("commissioning/commissioning.json")
    ball = [check["measured"] for check in record["checks"] if check["of"] == "all images"]
    assert record["state"] == "passed" and np.allclose(ball[:3], made.BALL, atol=0.1)

    folder = copy_of(manual, cli, "phantom")
    table = cli.folder / "applied.csv"
    table.write_text("fraction,lateral_mm,longitudinal_mm,vertical_mm\n2026-03-02-1705,10\n2026-03-02-1710,,10\n")
    cli.refuses("commission", folder, "--applied", table, "-o", "out", naming=["applied.csv", "2026-03-02-171500"])
    table.write_text(table.read_text() + "2026-03-02-1715,0,0,10\n")
    strict = rayfit.commission(folder, applied=table, stereotactic=True, device=device)
    (failed,) = [check for check in strict.checks if check.state != "passed"]
    assert (failed.what, failed.nominal, failed.measured) == ("vertical", 10, pytest.approx(8.5, abs=0.2))

    for k in (1, 2, 3):
        shutil.rmtree(folder / f"shift{k}")
    edit(folder / "shift0/kv0.dcm", ImagePlanePixelSpacing=[1.236] * 2, RTImagePosition=[-246.582, 184.782])
    cli("commission", folder, "-o", "out", status=3)
    wrong, right = cli.read("out/commissioning.json")["checks"]
    assert (wrong["state"], wrong["measured"]) == ("failed", pytest.approx(103, abs=0.7)) and right["state"] != "failed"


def test_a_pdf_is_refused_before_any_work_if_nothing_can_write_it(cli, bone):
    done = cli("register", "case.json", "-o", "result.json", "--report", "report.pdf", status=2, env={"PATH": ""})
    assert "report.pdf" in done.stderr and "weasyprint" in done.stderr and not (cli.folder / "result.json").exists()


def test_beads_check_a_track(cli):
    cli("simulate", "--phantom", "femur", "--size", 64, "-o", "plain")
    image = sitk.ReadImage(cli.folder / "plain" / cli.read("plain/case.json")["objects"][0]["volume"], sitk.sitkFloat32)
    voxels = sitk.GetArrayFromImage(image)
    bone = np.argwhere(voxels > 0.4 * voxels.max())
    for place in bone[np.random.default_rng(1).choice(len(bone), 5)]:
        voxels[tuple(slice(k, k + 2) for k in place)] = 15 * sitk.GetArrayViewFromImage(image).max()
    beaded = sitk.GetImageFromArray(voxels)
    beaded.CopyInformation(image)
    sitk.WriteImage(beaded, cli.folder / "beads.mha")
    cli("simulate", "--volume", "beads.mha", "--size", 400, "--frames", 3, "--start-mm", 2, "--photons", 3e6, "-o", ".")
    case = cli.read("case.json")
    case["objects"][0]["markers"] = {"diameter_mm": 1.5}
    cli("track", cli.write("case.json", case), "-o", "track")
    rows = rows_of(cli.folder / "track/markers.csv")
    assert len(rows) == 3 and all(0 < float(row["apart_mm"]) < 0.4 for row in rows)

    cli("register", "case.json", "--frame", 0, "-o", "result.json")
    places = {
        marker["name"]: np.add(marker["place"], (0, 0, 6))
        for marker in cli.read("result.json")["objects"][0]["markers"]["each"]
    }
    case["objects"][0]["markers"]["points"] = places
    cli("register", cli.write("case.json", case), "--frame", 0, "-o", "result.json", status=3)
    assert "markers-disagree" in cli.read("result.json")["objects"][0]["reason_codes"]
