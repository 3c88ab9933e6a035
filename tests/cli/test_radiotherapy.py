"""From a planning system's export to the correction, the REG file and the report."""

import csv
import re
import shutil
import subprocess

import make_kv_pair as export
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from conftest import ROOT
from samples import info

VOLUME = ROOT / "data/sample/pelvis.nii.gz"
AXES = ("lateral_mm", "longitudinal_mm", "vertical_mm", "yaw_degrees", "pitch_degrees", "roll_degrees")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    export.main(VOLUME, folder)
    return folder


@pytest.fixture
def folder(cli, made):
    return shutil.copytree(made, cli.folder / "export")


def correction(cli, *flags, status=0):
    cli("register", "--folder", "export", "-o", "result.json", *flags, status=status)
    return cli.read("result.json")["objects"][0]["couch_correction"]


def values(couch):
    return np.array([couch[axis] for axis in AXES], float)


def image_at(folder, gantry, pose, **tags):
    patient = {"volume": str(VOLUME), "initial": {"world_from_volume": pose}}
    export.write_image(folder / f"kv{gantry}.dcm", [patient], gantry, **tags)


def edit(file, target=None, **tags):
    data = pydicom.dcmread(file)
    data.update(tags)
    data.save_as(target or file)


def test_the_manual_runs_as_written(cli):
    (cli.folder / "examples").symlink_to(ROOT / "examples")
    (cli.folder / "data").symlink_to(ROOT / "data")
    manual = (ROOT / "docs/radiotherapy.md").read_text()
    script = "\n".join(re.findall(r"```sh\n(.*?)```", manual, re.S)[:3])
    said = subprocess.run(["bash", "-ec", script], cwd=cli.folder, check=True, capture_output=True, text=True)
    assert np.allclose(values(cli.read("result.json")["objects"][0]["couch_correction"]), export.CORRECTION, atol=0.2)
    assert "OUTSIDE" in said.stdout and "kv270.dcm, gantry 270" in said.stderr
    report = (cli.folder / "report.html").read_text()
    order = [report.index(words) for words in ("Couch correction", "exceeded", "2026-03-02", "PTV", "Signature")]
    assert order == sorted(order)
    assert pydicom.dcmread(cli.folder / "match.dcm").Modality == "REG"


@pytest.mark.parametrize("position", ["HFS", "HFP", "FFS", "FFP", "HFDL", "HFDR", "FFDL", "FFDR"])
def test_a_six_axis_shift_is_recovered_in_every_position(cli, position):
    wanted = [5.5, -7, 3, -2, 1.2, 2.5]
    export.main(VOLUME, cli.folder / "export", position, wanted)
    assert np.abs(values(correction(cli)) - wanted).max() < 0.2


def test_a_couch_that_is_tilted_already_gets_changes_of_its_read_outs(cli, folder):
    def top(pitch, roll):
        return export.turn(0, pitch) @ export.turn(1, roll)

    # The patient lies askew on the top. The couch stands at 1, 2 and -2.5 degrees, and has to go to 2, -1 and 1.5.
    angles = {"PatientSupportAngle": 1, "TableTopPitchAngle": 2, "TableTopRollAngle": -2.5}
    on_top = np.linalg.inv(export.turn(2, 1) @ export.shift([3, -5, 4]) @ top(-1, 1.5)) @ export.planned_pose("FFS")
    for gantry in (0, 270):
        image_at(folder, gantry, export.turn(2, 1) @ top(2, -2.5) @ on_top, TableTopLateralPosition=20, **angles)
    couch = correction(cli)
    assert np.allclose(values(couch), [3, -5, 4, 1, -3, 4], atol=0.2)
    assert np.allclose([couch["new_readouts"][axis] for axis in (0, 3, 4, 5)], [23, 2, 359, 1.5], atol=0.2)


def test_a_couch_that_slid_between_the_images_is_followed(cli, folder):
    pose = export.pose_that_needs(export.CORRECTION, "FFS")
    image_at(
        folder,
        0,
        export.shift([0, -6, 9]) @ pose,
        AcquisitionTime="081000",
        TableTopLongitudinalPosition=854,
        TableTopVerticalPosition=-86,
    )
    assert np.allclose(values(correction(cli)), export.CORRECTION, atol=0.2)
    assert "couch moved" in str(cli.read("result.json")["warnings"])


@pytest.mark.parametrize("axes", [3, 4])
def test_a_couch_of_fewer_axes_puts_the_isocentre_right_and_says_what_is_left(cli, folder, axes):
    couch = correction(cli, "--couch-axes", axes)
    made = values(couch)
    assert not made[axes:].any()
    after = export.turn(2, made[3]) @ export.shift(made[:3]) @ export.pose_that_needs(export.CORRECTION, "FFS")
    assert np.linalg.norm(after[:3] @ [*export.ISOCENTRE, 1]) < 0.2
    assert np.allclose(couch["rotation_left_degrees"], [1.5 if axes == 3 else 0, -0.8, 0.5], atol=0.15)


def test_locked_axes_are_left_out_of_the_search(cli):
    export.main(VOLUME, cli.folder / "export", correction=[-4, 3, -2, 1, 0, 0])
    couch = correction(cli, "--freedom", "translation-rz")
    assert couch["degrees_of_freedom"] == 4 and np.allclose(values(couch), [-4, 3, -2, 1, 0, 0], atol=0.2)


def test_one_image_gives_no_value_along_its_beam(cli, folder):
    (folder / "kv270.dcm").unlink()
    couch = correction(cli)
    assert couch["vertical_mm"] is None and couch["lateral_mm"] == pytest.approx(-4, abs=0.3)


def test_one_image_of_the_wrong_scale_is_far_from_the_plan(cli, folder):
    (folder / "kv270.dcm").unlink()
    edit(folder / "kv0.dcm", ImagePlanePixelSpacing=[1.15, 1.15])
    correction(cli, status=3)
    assert "far-from-plan" in cli.read("result.json")["objects"][0]["reason_codes"]


def test_a_pixel_spacing_that_belies_the_images_position_is_doubted_and_a_crop_is_not(cli, folder):
    image = pydicom.dcmread(folder / "kv0.dcm")
    spacing, position = np.array(image.ImagePlanePixelSpacing, float), np.array(image.RTImagePosition, float)
    edit(folder / "kv0.dcm", ImagePlanePixelSpacing=list((1.02 * spacing).round(5)))
    assert "whose pixel spacing is 2.0% smaller" in cli("info", "--folder", "export").stderr
    edit(folder / "kv0.dcm", ImagePlanePixelSpacing=list(spacing), RTImagePosition=list((position + [9, 0]).round(4)))
    assert "whose pixel spacing" not in cli("info", "--folder", "export").stderr


def test_a_match_on_a_structure_follows_that_part(cli, folder):
    rest, part = export.planned_pose("FFS"), export.pose_that_needs([0, 5, 0, 0, 0, 0], "FFS")
    halves = [({"min": [-999] * 3, "max": [40, 999, 999]}, rest), ({"min": [40, -999, -999], "max": [999] * 3}, part)]
    objects = [{"volume": str(VOLUME), "region": box, "initial": {"world_from_volume": pose}} for box, pose in halves]
    (folder / "kv270.dcm").unlink()
    for gantry in (0, 320):
        export.write_image(folder / f"kv{gantry}.dcm", objects, gantry)
    assert abs(correction(cli, "--match", "hip_l", "--margin-mm", 5)["longitudinal_mm"] - 5) < 0.5
    assert abs(correction(cli, status=[0, 3])["longitudinal_mm"] - 5) > 2


def test_a_match_on_a_structure_gives_no_masks_of_the_rest(cli, folder):
    sitk.WriteImage(sitk.ReadImage(VOLUME) > 200, cli.folder / "bone.nii.gz")
    for flags, masks in (((), 2), (("--match", "hip_l"), 0)):
        cli("register", "--folder", "export", "--segmentation", "bone.nii.gz", "--labels", masks, *flags)
        assert len(cli.read(f"{masks}/annotations.json")["annotations"]) == masks


def test_a_doubtful_correction_never_prints_like_a_trusted_one(cli, folder):
    edit(folder / "kv0.dcm", IsocenterPosition=[5, 10, 2])
    said = cli("register", "--folder", "export", "--report", "report.html", "--export", "match.dcm", status=3).stdout
    for text in (said, (cli.folder / "report.html").read_text()):
        assert "DO NOT APPLY" in text and "(-4.0?)" in text and "New read-out" not in text
    assert pydicom.dcmread(cli.folder / "match.dcm").ContentLabel == "DOUBTFUL"


def test_the_reg_file_is_valid_and_takes_the_room_to_the_ct(cli, folder):
    correction(cli, "--export", "match.dcm")
    checked = subprocess.run(["dciodvfy", "match.dcm"], cwd=cli.folder, capture_output=True, text=True).stderr
    assert "SpatialRegistration" in checked and "Error" not in checked, checked
    registration = pydicom.dcmread(cli.folder / "match.dcm")
    assert (
        registration.PatientID == "QA-0001" and registration.FrameOfReferenceUID == export.SHARED["FrameOfReferenceUID"]
    )
    matrices = [item.MatrixRegistrationSequence[0].MatrixSequence[0] for item in registration.RegistrationSequence]
    identity, ct_from_room = (np.reshape(m.FrameOfReferenceTransformationMatrix, (4, 4)) for m in matrices)
    assert np.array_equal(identity, np.eye(4))

    # ITK resamples through the transform from the new grid to the old, so this lays the CT as the patient lay.
    ct = sitk.ReadImage(VOLUME)
    transform = sitk.AffineTransform(ct_from_room[:3, :3].ravel(), ct_from_room[:3, 3])
    for name, way in (("right", transform), ("reversed", transform.GetInverse())):
        sitk.WriteImage(sitk.Resample(ct, way, defaultPixelValue=-1000), cli.folder / "moved.nii")
        images = ("--view", "export/kv0.dcm", "--view", "export/kv270.dcm", "--plan", "export/plan.dcm")
        cli("register", "--volume", "moved.nii", *images, "-o", "result.json")
        left = np.abs(values(cli.read("result.json")["objects"][0]["couch_correction"])).max()
        assert left < 0.2 if name == "right" else left > 6


def test_only_the_reg_file_names_the_patient_unless_asked(cli, folder):
    said = cli("register", "--folder", "export", "-o", "result.json", "--report", "report.html")
    for text in (
        said.stdout,
        said.stderr,
        *((cli.folder / name).read_text() for name in ("result.json", "report.html")),
    ):
        assert "Phantom" not in text and "QA-0001" not in text
    cli("register", "--folder", "export", "--report", "report.html", "--identify")
    assert "Phantom Pelvis, ID QA-0001" in (cli.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("pattern", "words"),
    [("ct/*", ["no CT", "--volume"]), ("kv*", ["no RT Image"]), ("plan*", ["no RT Plan", "--isocentre"])],
)
def test_a_missing_object_is_named_with_what_mends_it(cli, folder, pattern, words):
    for file in folder.glob(pattern):
        file.unlink()
    cli.refuses("info", "--folder", "export", naming=["export", *words])


def test_references_choose_among_several_and_the_rest_is_listed(cli, folder):
    edit(folder / "plan.dcm", folder / "boost.dcm", SOPInstanceUID="1.2.3", RTPlanLabel="Boost")
    edit(folder / "kv0.dcm", folder / "drr.dcm", SOPInstanceUID="1.2.4", ImageType=["DERIVED", "SECONDARY", "DRR"])
    assert 'Plan: plan.dcm, "Pelvis"' in cli("info", "--folder", "export").stderr
    for name in ("kv0.dcm", "kv270.dcm"):
        edit(folder / name, ReferencedRTPlanSequence=[])
    cli.refuses("info", "--folder", "export", naming=["--plan", "Boost", "Pelvis"])
    edit(folder / "kv0.dcm", folder / "again.dcm", SOPInstanceUID="1.2.5", AcquisitionDate="20260303")
    cli.refuses("info", "--folder", "export", naming=["--view", "again.dcm", "2026-03-03"])


def test_structures_of_another_scan_or_name_are_refused(cli, folder):
    assert [structure["name"] for structure in info(cli, "--folder", "export")["structures"]] == ["PTV"]
    cli.refuses("info", "--folder", "export", "--match", "Spine", naming=["structures.dcm", "Spine", "PTV, Hip_L"])
    data = pydicom.dcmread(folder / "structures.dcm")
    data.StructureSetROISequence[0].ReferencedFrameOfReferenceUID = "1.2.3"
    data.save_as(folder / "structures.dcm")
    cli.refuses("info", "--folder", "export", naming=["structures.dcm", "frame of reference"])


def test_a_segmentation_has_its_bits_packed_across_frames(cli, folder):
    mask = np.zeros((3, 5, 7), np.uint8)
    mask[0, 1:3, 2:6] = mask[1, 4, 0] = mask[2] = 1
    frames = [
        export.item(
            PlanePositionSequence=[export.item(ImagePositionPatient=[10, 20, z])],
            SegmentIdentificationSequence=[export.item(ReferencedSegmentNumber=number)],
        )
        for number, z in ((1, 0), (1, 6), (2, 0))
    ]
    shared = export.item(
        PixelMeasuresSequence=[export.item(PixelSpacing=[2, 4], SliceThickness=3)],
        PlaneOrientationSequence=[export.item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
    )
    export.save(
        cli.folder / "seg.dcm",
        **{
            "SOPClassUID": pydicom.uid.SegmentationStorage,
            "Modality": "SEG",
            "PhotometricInterpretation": "MONOCHROME2",
        },
        **{"Rows": 5, "Columns": 7, "NumberOfFrames": 3, "SamplesPerPixel": 1, "PixelRepresentation": 0},
        **{"BitsAllocated": 1, "BitsStored": 1, "HighBit": 0, "PixelData": pydicom.pixels.pack_bits(mask.ravel())},
        SegmentSequence=[export.item(SegmentNumber=n, SegmentLabel=name) for n, name in ((1, "L4"), (2, "L5"))],
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames,
    )
    first, second = info(cli, "--folder", "export", "--structures", "seg.dcm")["structures"]
    assert (first["name"], first["cubic_cm"], second["cubic_cm"]) == ("L4", pytest.approx(0.216), pytest.approx(0.84))
    assert np.allclose(first["centroid"], (8 * np.array([24, 23, 0]) + [10, 28, 6]) / 9)


def test_a_batch_of_daily_checks_is_plotted_against_its_tolerance(cli, folder):
    rows = ["name,folder,volume,plan,tolerance_mm"]
    for day, lateral in ((2, 0.5), (3, 1.5)):
        for gantry in (0, 270):
            pose = export.pose_that_needs([lateral, 0, 0, 0, 0, 0], "FFS")
            image_at(cli.folder / f"day{day}", gantry, pose, AcquisitionDate=f"2026030{day}")
        rows.append(f"day{day},day{day},export/ct,export/plan.dcm,1")
    (cli.folder / "month.csv").write_text("\n".join(rows))
    cli("batch", "month.csv", "-o", "out")
    summary = list(csv.DictReader((cli.folder / "out/summary.csv").open()))
    assert np.allclose([float(row["lateral_mm"]) for row in summary], [0.5, 1.5], atol=0.15)
    assert [(row["imaged"][:10], row["within_tolerance"]) for row in summary] == [
        ("2026-03-02", "yes"),
        ("2026-03-03", "no"),
    ]
    assert "Day, with 2026-03-02 as 1" in (cli.folder / "out/index.html").read_text()


@pytest.mark.parametrize("flags", [["--motion", "bending"], ["--camera", "nominal"]])
def test_images_alone_give_no_correction_from_a_bend_or_a_fitted_camera(cli, folder, flags):
    views = [word for file in sorted(folder.glob("kv*.dcm")) for word in ("--view", file)]
    given = ["--volume", VOLUME, *views]
    assert "no couch correction: it needs exact" not in cli("info", *given).stderr
    assert "no couch correction: it needs exact" in cli("info", *given, *flags).stderr


@pytest.mark.parametrize("name", ["kv270.dcm", "plan.dcm", "structures.dcm", "ct"])
@pytest.mark.parametrize("tags", [{"PatientID": "QA-0002"}, {"PatientID": "", "PatientName": "Other^One"}])
def test_another_patients_file_is_told_of(cli, folder, name, tags):
    edit(sorted((folder / name).iterdir())[7] if name == "ct" else folder / name, **tags)
    assert "--same-patient" in cli("info", "--folder", "export").stderr


def test_another_patients_image_is_not_trusted_unless_somebody_vouches_for_it(cli, folder):
    edit(folder / "kv0.dcm", PatientName="PELVIS^phantom^Dr", PatientID="")
    assert "--same-patient" not in cli("info", "--folder", "export").stderr
    edit(folder / "kv0.dcm", PatientID="QA-0002")
    assert not correction(cli, "--export", "a.dcm", status=3)["trusted"]
    assert pydicom.dcmread(cli.folder / "a.dcm").ContentLabel == "DOUBTFUL"
    assert correction(cli, "--same-patient", "--export", "a.dcm")["trusted"]
    assert any("one patient" in text for text in cli.read("result.json")["assumptions"])
    named = pydicom.dcmread(cli.folder / "a.dcm").RegistrationSequence[1].ReferencedImageSequence
    images = [pydicom.dcmread(folder / f"kv{gantry}.dcm").SOPInstanceUID for gantry in (0, 270)]
    assert [reference.ReferencedSOPInstanceUID for reference in named] == images


def test_a_report_says_what_was_matched_and_holds_no_identifier(cli, folder):
    edit(folder / "plan.dcm", folder / "RP.QA-0001.dcm", RTPlanLabel="qa-0001 boost", SOPInstanceUID="1.2.3")
    shutil.move(folder / "kv0.dcm", folder / "RI.Doe.dcm")
    subject = {"volume": "export/ct", "name": "Phantom hip", "region": {"min": [-150] * 3, "max": [150, 150, 40]}}
    views = [{"image": "export/RI.Doe.dcm"}, {"image": "export/kv270.dcm", "name": "QA-0001 side"}]
    case = cli.case([subject], views, radiotherapy={"plan": "export/RP.QA-0001.dcm"})

    def report(*flags):
        cli("register", case, "--report", "a.html", *flags, status=[0, 3])
        return re.sub(r"base64,[^\"]*", "", (cli.folder / "a.html").read_text()).lower()

    secrets = ("qa-0001", "phantom", "doe.")
    assert set(re.findall("|".join(map(re.escape, secrets)), report("--identify"))) == set(secrets)
    text = report()
    assert not any(secret in text for secret in secrets)
    assert "<td>ct</td>" in text, "a name that says only what the file holds"
    assert "[the image of view0] was taken for another plan than [the plan]" in text
    assert "the box from (-150, -150, -150) to (150, 150, 40) mm" in text and "<td>the whole ct" not in text


def test_a_value_is_within_the_tolerance_only_if_its_interval_is(cli, folder):
    export.main(VOLUME, folder, "FFS", [0] * 6)
    couch = correction(cli)
    assert couch["within_tolerance"]
    worst = np.abs(values(couch)[3:]).max()
    assert correction(cli, "--tolerance-degrees", worst + 0.01)["within_tolerance"] is None


@pytest.mark.parametrize("kind", ["", "Ion"])
def test_an_image_is_set_up_as_its_beam_and_round_off_is_no_other_angle(cli, folder, kind):
    def couch(*angles):
        points = [export.item(IsocenterPosition=list(export.ISOCENTRE), PatientSupportAngle=a) for a in angles]
        beams = [export.item(BeamNumber=n, **{f"{kind}ControlPointSequence": [p]}) for n, p in enumerate(points)]
        edit(folder / "plan.dcm", **{"BeamSequence": []} | {f"{kind}BeamSequence": beams})
        found = info(cli, "--folder", "export")
        return found["set_up"]["couch_degrees"], found["warnings"]

    for gantry in (0, 270):
        edit(folder / f"kv{gantry}.dcm", PatientSupportAngle=None)
    assert couch("359.9999999", "1e-9") == (0, [])
    assert couch("10", "10.00000001")[0] == 10
    for gantry in (0, 270):
        edit(folder / f"kv{gantry}.dcm", ReferencedBeamNumber=1)
    assert couch("0", "30") == (30, [])
