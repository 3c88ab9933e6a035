"""Each tag that bears on a camera or a set-up is used, compared or refused."""

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from samples import info, item, noise, project, write_ct, write_dicom

XA = {"SOPClassUID": uid.XRayAngiographicImageStorage, "Modality": "XA", "DistanceSourceToDetector": 1000}
XA |= {"DistanceSourceToPatient": 500, "PositionerPrimaryAngle": 0, "PositionerSecondaryAngle": 0}
XA |= {"ImagerPixelSpacing": [2, 2]}
RT = {"SOPClassUID": uid.RTImageStorage, "Modality": "RTIMAGE", "RadiationMachineSAD": 1000, "RTImageSID": 1500}
RT |= {"ImagePlanePixelSpacing": [1, 1], "GantryAngle": 0, "IsocenterPosition": [1, 2, 3], "PatientPosition": "HFS"}
PLAN = {"SOPClassUID": uid.RTPlanStorage, "Modality": "RTPLAN", "IsocenterPosition": [1, 2, 3]}
PLAN |= {"PatientPosition": "HFS"}


def views(cli, *headers, pixels=None):
    write_ct(cli.folder / "ct", heights=range(3))
    arguments = ["--volume", "ct"]
    for number, tags in enumerate(headers):
        write_dicom(cli.folder / f"x{number}.dcm", noise(41, 61) if pixels is None else pixels, **tags)
        arguments += ["--view", f"x{number}.dcm"]
    return arguments


OFF_CENTRE = {"DetectorElementSpacing": [1, 1], "FieldOfViewOrigin": [100, 200]}


@pytest.mark.parametrize(
    ("tags", "pixel"),
    [
        ({}, [40, 15]),
        ({"DistanceSourceToIsocenter": 1000}, [35, 17.5]),
        ({"FieldOfViewHorizontalFlip": "YES"}, [20, 15]),
        ({"FieldOfViewRotation": 90}, [35, 30]),
        ({"FieldOfViewRotation": 90, "FieldOfViewHorizontalFlip": "YES"}, [25, 30]),
        ({"FieldOfViewRotation": 180, "PatientOrientation": ["L", "F"]}, [40, 15]),
        ({"ImagerPixelSpacing": None, "PixelSpacing": [1, 1], "PixelSpacingCalibrationType": "GEOMETRY"}, [40, 15]),
        (OFF_CENTRE | {"PositionOfIsocenterProjection": [140.5 + 4, 260.5 - 6]}, [37, 17]),
        (OFF_CENTRE | {"PositionOfIsocenterProjection": [140.5, 254.5], "FieldOfViewHorizontalFlip": "YES"}, [23, 15]),
        ({"DetectorPrimaryAngle": 359.9}, [40, 15]),
    ],
)
def test_a_point_to_the_left_and_towards_the_head(cli, tags, pixel):
    assert np.allclose(project(info(cli, *views(cli, XA | tags))["views"][0], [10, 0, 5]), pixel)


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        ([XA | {"ColumnAngulation": 15}], ["Column Angulation"]),
        ([XA | {"PositionerIsocenterDetectorRotationAngle": 20}], ["Detector Rotation"]),
        ([{"Modality": "XA"}], ["(0018,1110)", "(0018,1164)", "(0018,1511)", "secondary_degrees", "pixel_spacing_mm"]),
        ([XA | {"TableTopLateralPosition": x} for x in (0, 9)], ["moved", "Lateral"]),
        ([XA | {"TableHeight": z} for z in (150, 158)], ["moved", "Height"]),
        ([RT | {"PatientSupportAngle": angle} for angle in (0, 359)], ["moved", "Support Angle"]),
        ([RT | {"ExposureSequence": [item(GantryAngle=0), item(GantryAngle=5)]}], ["adds up", "Gantry Angle"]),
        ([RT | {"RTImageOrientation": [1, 0, 0, 1, 0, 0]}], ["RT Image Orientation"]),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(cli, headers, words):
    cli.refuses("info", *views(cli, *headers), naming=[".dcm", *words])


def test_read_outs_may_jitter_and_wrap(cli):
    first = RT | {"PatientSupportAngle": 359.9, "TableTopPitchAngle": 0.1, "TableTopLateralPosition": 5.1}
    second = RT | {"PatientSupportAngle": 0.1, "TableTopLateralPosition": 5, "GantryAngle": 270}
    assert info(cli, *views(cli, first, second))["warnings"] == []


def test_an_exposure_supersedes_the_top_level(cli):
    exposures = [item(ReferencedFrameNumber=n, GantryAngle=g, PatientSupportAngle=10) for n, g in ((2, 90), (1, 180))]
    arguments = views(cli, RT | {"ExposureSequence": exposures}, pixels=noise(2, 41, 61))
    for frame, source in enumerate(([0, 0, -1000], [1000, 0, 0])):
        found = info(cli, *arguments, "--frame", frame)
        assert np.allclose(found["views"][0]["source"], source)
        assert found["set_up"]["couch_degrees"] == 10


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        ([XA | {"FieldOfViewShape": "RECTANGLE", "FieldOfViewDimensions": [300, 300]}], "cropped"),
        ([XA | {"EstimatedRadiographicMagnificationFactor": 1.3}], "Magnification"),
        ([XA | {"GeometricalProperties": "NON_UNIFORM"}], "distorted"),
        ([XA | {"PatientID": name} for name in "AB"], "Patient ID"),
    ],
)
def test_what_does_not_add_up_is_warned_of(cli, headers, words):
    assert info(cli, *views(cli, XA))["warnings"] == []
    assert words in " ".join(info(cli, *views(cli, *headers))["warnings"])


@pytest.mark.parametrize(
    ("tags", "words"),
    [
        ({}, None),
        ({"IsocenterPosition": [1, 2, 23]}, "isocentre"),
        ({"PatientPosition": "FFS"}, "patient position"),
        ({"ImageType": ["DERIVED", "SECONDARY", "DRR"]}, "no X-ray"),
    ],
)
def test_an_image_that_contradicts_the_plan_casts_doubt(cli, tags, words):
    write_dicom(cli.folder / "plan.dcm", None, **PLAN)
    arguments = (*views(cli, RT | tags), "--plan", "plan.dcm", "--search", "local", "--report", "report.html")
    said = cli("register", *arguments, "-o", "result.json", status=3).stderr
    result = cli.read("result.json")
    assert ("inputs-conflict" in result["objects"][0]["reason_codes"]) == bool(words)
    for place in (said, str(result["warnings"] + result["assumptions"]), (cli.folder / "report.html").read_text()):
        assert (words or "") in place
        assert "gantry angle is that of the imaging source" in place


def doubts(cli, *arguments):
    cli("register", *arguments, "--search", "local", "-o", "result.json", status=3)
    return "inputs-conflict" in cli.read("result.json")["objects"][0]["reason_codes"]


@pytest.mark.parametrize(
    "tags", [{"AcquisitionDate": "20260308"}, {"IsocenterPosition": [7, 2, 3]}, {"TableTopLateralPosition": 6}]
)
def test_images_that_are_no_pair_cast_doubt(cli, tags):
    first = RT | {"AcquisitionDate": "20260301", "FrameOfReferenceUID": "1.2.7", "TableTopLateralPosition": 0}
    write_dicom(cli.folder / "plan.dcm", None, **PLAN, FrameOfReferenceUID="1.2.9")
    for changed in ({}, tags):
        arguments = views(cli, first, first | {"GantryAngle": 270} | changed)
        own = [
            {"image": f"x{n}.dcm", "projection": view["projection"]}
            for n, view in enumerate(info(cli, *arguments)["views"])
        ]
        assert doubts(cli, cli.case([{"volume": "ct"}], own, radiotherapy={"plan": "plan.dcm"})) == bool(changed)


def test_an_image_takes_the_set_up_of_its_beam(cli):
    starts = [item(IsocenterPosition=[0, 0, 12 * n], PatientSupportAngle=5 * n) for n in (1, 2)]
    beams = [item(BeamNumber=n + 1, ControlPointSequence=[start]) for n, start in enumerate(starts)]
    write_dicom(cli.folder / "plan.dcm", None, **PLAN | {"IsocenterPosition": None}, BeamSequence=beams)
    bare = RT | {"IsocenterPosition": None}
    arguments = (*views(cli, bare | {"ReferencedBeamNumber": 2}), "--plan", "plan.dcm")
    set_up = info(cli, *arguments)["set_up"]
    assert (set_up["isocentre_mm"], set_up["couch_degrees"]) == ([0, 0, 24], 10)
    assert "(0.0, 0.0, 24.0) in x0.dcm" in str(info(cli, *arguments, "--isocentre", "0,0,12")["warnings"])
    assert "5 and 10" in str(info(cli, *views(cli, bare), "--plan", "plan.dcm", "--isocentre", "0,0,12")["warnings"])


@pytest.mark.parametrize(
    ("tags", "view", "words"),
    [
        ({}, {"calibration": {"primary_degrees": 10}}, "Positioner Primary Angle"),
        ({"TableLongitudinalIncrement": [0, 3, 0]}, {}, "table moves"),
        ({}, {"mask": "x0.dcm"}, "only its first"),
    ],
)
def test_what_a_sequence_leaves_unused_is_warned_of(cli, tags, view, words):
    for more_tags, more_keys in (({}, {"calibration": {"primary_degrees": 0}}), (tags, view)):
        views(cli, XA | more_tags, pixels=noise(3, 41, 61))
        warnings = info(cli, cli.case([{"volume": "ct"}], [{"frames": "x0.dcm"} | more_keys]))["warnings"]
        assert words in str(warnings) if more_keys is view else warnings == []


def test_slices_must_agree_and_a_saved_screen_is_no_slice(cli):
    arguments = views(cli, XA)
    write_dicom(cli.folder / "ct/dose", noise(9, 9), Modality="CT", ImageType=["DERIVED", "SECONDARY", "SCREEN SAVE"])
    assert info(cli, *arguments)["warnings"] == []
    odd = pydicom.dcmread(cli.folder / "ct/1-1")
    odd.PatientPosition = "FFS"
    odd.save_as(cli.folder / "ct/1-1")
    assert "one scan" in str(info(cli, *arguments)["warnings"])
    del odd.RescaleIntercept
    odd.save_as(cli.folder / "ct/1-1")
    cli.refuses("info", *arguments, naming=["1-1", "Rescale Intercept"])


def test_endless_nesting_is_refused(cli):
    arguments = views(cli, RT)
    write_dicom(cli.folder / "x0.dcm", None, **RT)
    with (cli.folder / "x0.dcm").open("ab") as file:
        file.write(b"\x0c\x30\x02\x00SQ\0\0\xff\xff\xff\xff\xfe\xff\x00\xe0\xff\xff\xff\xff" * 50000)
    cli.refuses("info", *arguments, naming=["x0.dcm", "nested"])


def test_a_shutter_and_monochrome1_reach_the_metric(cli):
    cli("simulate", "--phantom", "femur", "--size", 128, "--start-mm", 2, "-o", ".")
    case = cli.read("case.json")
    for number, view in enumerate(case["views"]):
        pixels = np.array(Image.open(cli.folder / view["image"]), np.uint16)
        pixels[:80] = np.roll(pixels[:80], 5, axis=1)
        view["image"] = f"x{number}.dcm"
        edges = {"ShutterShape": "RECTANGULAR", "ShutterUpperHorizontalEdge": 82}
        write_dicom(cli.folder / f"open{number}.dcm", 65535 - pixels, PhotometricInterpretation="MONOCHROME1")
        write_dicom(cli.folder / view["image"], 65535 - pixels, PhotometricInterpretation="MONOCHROME1", **edges)

    def error_mm():
        cli("register", cli.write("case.json", case), "--search", "wide", "-o", "result.json", status=[0, 3])
        found = np.array(cli.read("result.json")["objects"][0]["world_from_volume"])
        return np.linalg.norm((found - case["objects"][0]["truth"]["world_from_volume"])[:, 3])

    assert error_mm() < 1
    for number, view in enumerate(case["views"]):
        view["image"] = f"open{number}.dcm"
    assert error_mm() > 2
