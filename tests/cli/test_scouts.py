import csv
import json

import numpy as np
import pytest
import SimpleITK as sitk
from samples import AT_REST, BEAD, SIGMA, info, write_ct, write_dicom

LOCALIZER = {"Modality": "CT", "ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"], "FrameOfReferenceUID": "1.2.9"}
SIDE, PIXEL_MM, DISTANCE = 200, 1.7, 560


def header(across, centre, turned=False, size=(SIDE, SIDE), pixel_mm=PIXEL_MM):
    """With `centre` in the image's middle. Toshiba stores a lateral view with the table along its rows."""
    columns, rows = ([0, 0, -1], across) if turned else (across, [0, 0, -1])
    first = centre - pixel_mm * ((size[0] - 1) * np.array(columns) + (size[1] - 1) * np.array(rows)) / 2
    return LOCALIZER | {
        "ImagePositionPatient": list(first.round(5)),
        "ImageOrientationPatient": [*columns, *rows],
        "PixelSpacing": [pixel_mm] * 2,
        "DistanceSourceToPatient": DISTANCE,
    }


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("turned", [False, True])
def test_a_scouts_header_gives_rays_that_fan_out_across_the_table_only(cli, side, turned):
    write_ct(cli.folder / "ct")
    axis = BEAD + [-30, 120, 4]
    write_dicom(cli.folder / "scout", np.ones((110, 110), np.uint16), **header([1, 0, 0], axis, turned, (110, 110), 1))
    view = {"image": "scout", "calibration": {"slot": {"towards_source": [0, side, 0]}}}
    drr = cli.drr({"volume": "ct", "initial": AT_REST}, view)
    line, fan = np.indices(drr.shape)[:: -1 if turned else 1] - 54.5
    sources = axis + np.stack([0 * line, 0 * line + side * DISTANCE, -line], -1)
    rays = np.stack([fan, 0 * fan - side * DISTANCE, 0 * fan], -1)
    miss = np.linalg.norm(np.cross(rays, BEAD - sources), axis=-1) / np.linalg.norm(rays, axis=-1)
    peak = np.sqrt(2 * np.pi) * SIGMA
    assert np.abs(drr - peak * np.exp(-(miss**2) / (2 * SIGMA**2))).max() < 0.03 * peak


@pytest.mark.parametrize(
    ("tag", "named", "given"),
    [
        ("PixelSpacing", "(0028,0030)", {"pixel_spacing_mm": [1, 1]}),
        ("ImagePositionPatient", "(0020,0032)", {"calibration": {"slot": {"first_pixel": [0, 0, 0]}}}),
        (
            "ImageOrientationPatient",
            "(0020,0037)",
            {"calibration": {"slot": {"column_direction": [1, 0, 0], "row_direction": [0, 0, -1]}}},
        ),
    ],
)
def test_a_missing_tag_is_named_with_the_key_that_supplies_it(cli, tag, named, given):
    write_ct(cli.folder / "ct")
    tags = header([1, 0, 0], BEAD)
    del tags[tag]
    write_dicom(cli.folder / "scout", np.ones((SIDE, SIDE), np.uint16), **tags)
    keys = given.get("calibration", {}).get("slot", given)
    cli.refuses("info", cli.case([{"volume": "ct"}], [{"image": "scout"}]), naming=["scout", named, *keys])
    assert info(cli, cli.case([{"volume": "ct"}], [{"image": "scout"} | given]))["views"][0]["slot"]["travel"] == "down"


def test_scouts_must_share_a_frame_and_a_ct_in_it_starts_as_it_is(cli):
    write_ct(cli.folder / "ct", FrameOfReferenceUID="1.2.9")
    for name, frame in (("own", "1.2.9"), ("other", "1.2.8")):
        tags = header([1, 0, 0], BEAD) | {"FrameOfReferenceUID": frame}
        write_dicom(cli.folder / name, np.ones((SIDE, SIDE), np.uint16), **tags)

    def case(*names):
        return cli.case([{"volume": "ct"}], [{"image": name} for name in names])

    assert info(cli, case("own"))["objects"][0]["world_from_volume"] == np.eye(4).tolist()
    assert info(cli, case("other"))["objects"][0]["world_from_volume"] is None
    cli.refuses("info", case("own", "other"), naming=["other", "Frame of Reference"])


def test_a_cropped_scout_keeps_its_rays_given_its_axis_and_is_doubted_beside_another_without(cli):
    write_ct(cli.folder / "ct")
    axis, slot = BEAD + [-30, 120, 4], {"towards_source": [0, -1, 0]}
    whole = header([1, 0, 0], axis, size=(110, 110), pixel_mm=1)
    cropped = header([1, 0, 0], axis + [15, 0, 0], size=(80, 110), pixel_mm=1)
    write_dicom(cli.folder / "whole", np.ones((110, 110), np.uint16), **whole)
    write_dicom(cli.folder / "cropped", np.ones((110, 80), np.uint16), **cropped)
    write_dicom(cli.folder / "told", np.ones((110, 80), np.uint16), **cropped, DataCollectionCenterPatient=list(axis))
    write_dicom(cli.folder / "side", np.ones((SIDE, SIDE), np.uint16), **header([0, 1, 0], axis + [0, 20, 0]))

    def view(image, **keys):
        return {"image": image, "calibration": {"slot": slot | keys}}

    subject = {"volume": "ct", "initial": AT_REST}
    expected = cli.drr(subject, view("whole"))[:, 30:]
    for own, is_right in ((view("cropped", axis_point=axis), True), (view("told"), True), (view("cropped"), False)):
        assert (np.abs(cli.drr(subject, own) - expected).max() < 0.01 * expected.max()) == is_right
        described = str(info(cli, cli.case([subject], [own, {"image": "side"}])))
        assert ("15 mm apart" in described) != is_right


def write_study(cli, folder, number):
    """A made-up pelvis in DICOM, with two padded scouts from the sides that are less usual."""
    cli("simulate", "--phantom", "pelvis", "--size", 32, "--seed", number, "-o", f"made{number}")
    volume = sitk.ReadImage(cli.folder / f"made{number}/pelvis.nii.gz")
    voxels = sitk.GetArrayFromImage(volume)
    shared = {"FrameOfReferenceUID": f"1.2.9.{number}", "PatientID": "Secret7", "Manufacturer": "=<Maker>"}
    folder.mkdir(parents=True)
    for z, pixels in enumerate(voxels):
        place = {"ImagePositionPatient": list(np.round(volume.TransformIndexToPhysicalPoint([0, 0, z]), 5))}
        place |= {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "PixelSpacing": [round(volume.GetSpacing()[0], 5)] * 2}
        tags = {"Modality": "CT", "SeriesInstanceUID": f"1.2.7.{number}", "RescaleIntercept": -1024, "RescaleSlope": 1}
        write_dicom(folder / f"ct/{z}", np.uint16(np.maximum(pixels + 1024, 0)), **shared | place | tags)
    axis = np.array(volume.TransformContinuousIndexToPhysicalPoint(np.array(volume.GetSize()) / 2)) + [10, -30, 0]
    for name, across, side, turned in (("front", [1, 0, 0], [0, 1, 0], False), ("side", [0, 1, 0], [-1, 0, 0], True)):
        tags = header(across, axis, turned) | shared
        write_dicom(folder / name, np.ones((SIDE, SIDE), np.uint16), **tags)
        view = {"image": str(folder / name), "calibration": {"slot": {"towards_source": side}}}
        pixels = np.int16(3 * cli.drr({"volume": str(folder / "ct"), "initial": AT_REST}, view))
        pixels[:20], pixels[:, -15:] = -2048, -2048
        write_dicom(folder / name, pixels, **tags)
    return axis


def test_a_ct_is_found_in_its_scouts_and_the_result_serves_every_command(cli):
    axis = write_study(cli, cli.folder / "study", 1)
    start, point = np.eye(4), axis + [45, 20, 10]
    start[:3, 3] = [4, -5, 6]
    subject = {"volume": "study/ct", "initial": {"world_from_volume": start}}
    views = [{"image": "study/front"}, {"image": "study/side"}]
    cli("register", cli.case([subject], views), "-o", "r.json", "--report", "r.html", "--export", "r.mrb")
    result = cli.read("r.json")
    assert np.abs(np.array(result["objects"][0]["world_from_volume"])[:3] @ [*point, 1] - point).max() < 0.3
    slots = [view["slot"] for view in result["views"]]
    assert np.allclose([slot["towards_source"] for slot in slots], [[0, 1, 0], [-1, 0, 0]])
    assert [slot["travel"] for slot in slots] == ["down", "across"]
    assert slots[0]["fitted"] == ["towards_source", "spacing"] and "padding" in str(result["assumptions"])

    line = 99.5 - 10 / PIXEL_MM
    front, side = 45 * DISTANCE / (DISTANCE - 20) / PIXEL_MM, 20 * DISTANCE / (DISTANCE + 45) / PIXEL_MM
    clicks = ["--click", f"0={99.5 + front},{line}", "--click", f"1={line},{99.5 + side}"]
    assert np.abs(json.loads(cli("locate", "r.json", *clicks, "--json").stdout)["point"] - point).max() < 0.3
    cli("drr", "r.json", "--registered", "-o", "again")
    drawn, taken = (
        sitk.GetArrayFromImage(sitk.ReadImage(cli.folder / file)) for file in ("again/view0.mha", "study/front")
    )
    assert np.abs(3 * drawn - taken.squeeze())[20:, :-15].mean() < 3

    # A pinhole that is the same on the plane through the axis.
    vectors = {"source": axis + [0, DISTANCE, 0], "detector_centre": axis}
    vectors |= {"column_step": [PIXEL_MM, 0, 0], "row_step": [0, 0, -PIXEL_MM]}
    pinhole = cli.case([subject], [views[0] | {"calibration": vectors}])
    assert "scout" in cli("register", pinhole, "-o", "p.json", "--search", "local", status=3).stderr


def test_validate_resumes_shards_and_names_nobody(cli):
    for number in (1, 2):
        write_study(cli, cli.folder / f"tree/Secret{number}", number)
    (cli.folder / "tree/Secret2/side").unlink()
    for name, tags in (
        ("Secret1/odd", {"FrameOfReferenceUID": "1.2.9.1"}),
        ("Secret2/odd", {"FrameOfReferenceUID": "1.2.9.2"}),
        ("lone", {}),
    ):
        write_dicom(cli.folder / "tree" / name, np.ones((SIDE, SIDE), np.uint16), **LOCALIZER | tags)
    (cli.folder / "tree/cut.dcm").write_bytes((cli.folder / "tree/Secret1/front").read_bytes()[:300])

    def rows():
        table = csv.DictReader((cli.folder / "out/validation.csv").read_text().splitlines())
        return [row for row in table if not row["error"]]

    assert "1 pending" in cli("validate", "tree", "-o", "out", "--shard", "2/2", status=3).stderr
    done = cli("validate", "tree", "-o", "out", status=3)
    assert "2 not tried" in done.stderr and "lone" in done.stderr
    assert "(1 by an earlier run), 0 pending" in done.stderr and "cut.dcm" in done.stderr
    assert sorted(row["views"] for row in rows()[::3]) == ["frontal", "frontal", "frontal+lateral", "lateral"]
    assert [row["start_mm"] for row in rows()[:3]] == ["5", "15", ""] and {row["ct"] for row in rows()} == {"1", "2"}
    assert all(float(row["error_mm"]) < 1 for row in rows() if row["views"] != "lateral")
    written = "".join(file.name + file.read_text() for file in (cli.folder / "out").rglob("*") if file.is_file())
    assert not any(word in written for word in ("Secret", "1.2.9", "1.2.7", "tree", ",=<"))
    assert "=&#60;Maker&#62;" in (cli.folder / "out/index.html").read_text()
    cli.refuses("validate", "made1", "-o", "none", naming=["made1", "scout"])


def test_an_eos_pair_of_a_bent_spine_is_recovered(cli):
    cli("simulate", "--phantom", "spine", "--scanner", "eos", "--size", 256, "-o", ".")
    assert [view["slot"]["source_to_axis_mm"] for view in info(cli, "case.json")["views"]] == [987, 918]
    cli("evaluate", "case.json", "--kind", "bent", "--distances", 8, "--starts", 2, "-o", "study")
    for trial in csv.DictReader((cli.folder / "study/trials.csv").read_text().splitlines()):
        assert float(trial["error_mm"]) < 0.5 and trial["verdict"] != "failed"


def test_eos_is_given_by_name(cli, bone):
    views = [{"size": [1896, 900], "calibration": {"slot": name}} for name in ("eos-frontal", "eos-lateral")]
    frontal, lateral = (
        np.array(view["projection"]) for view in info(cli, cli.case(bone["objects"], views, "eos.json"))["views"]
    )
    for projection, point, distance in ((frontal, [50, 0, -20, 1], 987), (lateral, [0, 50, -20, 1], 918)):
        assert projection @ point == pytest.approx([(947.5 + 50 / 0.179363) * distance, 20 / 0.179363, distance])
