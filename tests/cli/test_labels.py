"""Label maps and structures: their own names, and their voxels."""

import gzip
import struct

import numpy as np
import pytest
import SimpleITK as sitk
from samples import AT_REST, BEAD, VIEW, info, item, noise, write_ct, write_dicom, write_segmentation

SQUARE = np.pad(np.ones((6, 6)), ((2, 3), (2, 3)))
KV = {"Modality": "RTIMAGE", "RadiationMachineSAD": 1000, "RTImageSID": 1500, "ImagePlanePixelSpacing": [1, 1]}


def kept_slices(cli, volume, file, *values):
    """How many slices of the volume a label keeps, less its margin."""
    subject = {"volume": volume, "label": {"file": file, "values": values}, "initial": AT_REST}
    return info(cli, cli.case([subject], [VIEW]))["objects"][0]["size"][2] - 4


@pytest.fixture
def labels(cli):
    """Label 19 on two slices and label 28 on five."""
    sitk.WriteImage(sitk.GetImageFromArray(np.ones((20, 8, 8), np.float32)), cli.folder / "ct.mha")
    values = np.zeros((20, 8, 8), np.uint8)
    values[3:5], values[10:15] = 19, 28
    return sitk.GetImageFromArray(values)


def test_a_nifti_table_beats_the_usual_numbers(cli, labels):
    sitk.WriteImage(labels, cli.folder / "bare.nii")
    assert kept_slices(cli, "ct.mha", "bare.nii", "L4") == 5
    assert "TotalSegmentator" in cli("info", "case.json").stderr

    rows = '<Label Key="19"><![CDATA[vertebrae_L4]]></Label><Label Key="28">vertebrae_T7</Label>'
    table = f"<CaretExtension><LabelTable>{rows}</LabelTable></CaretExtension>".encode().ljust(248, b"\0")
    bare = (cli.folder / "bare.nii").read_bytes()
    header = bare[:108] + struct.pack("<f", 352 + 256) + bare[112:348] + struct.pack("<3i", 1, 256, 0)
    (cli.folder / "named.nii.gz").write_bytes(gzip.compress(header + table + bare[352:]))
    assert [kept_slices(cli, "ct.mha", "named.nii.gz", name) for name in ("L4", "Vertebrae_T7")] == [2, 5]
    assert "TotalSegmentator" not in cli("info", "case.json").stderr
    subject = {"volume": "ct.mha", "label": {"file": "named.nii.gz", "values": ["sacrum"]}}
    cli.refuses("info", cli.case([subject], [VIEW]), naming=["named.nii.gz", "sacrum", "vertebrae_T7"])


def test_a_slicer_segmentation_names_its_own_segments(cli, labels):
    for index, (name, value) in enumerate((("L4 vertebra", 19), ("left rod", 28))):
        labels.SetMetaData(f"Segment{index}_Name", name)
        labels.SetMetaData(f"Segment{index}_LabelValue", str(value))
    sitk.WriteImage(labels, cli.folder / "a.seg.nrrd")
    assert [kept_slices(cli, "ct.mha", "a.seg.nrrd", name) for name in ("vertebrae_L4", "left rod")] == [2, 5]


def test_each_segment_of_a_dicom_segmentation_is_a_label(cli):
    write_ct(cli.folder / "ct")
    frames = [(1, z, SQUARE) for z in range(-6, 1)] + [(2, z, SQUARE) for z in range(-1, 2)]
    write_segmentation(cli.folder / "seg.dcm", frames, ["L4", "L5"], BEAD - [5, 5, 0])
    assert [kept_slices(cli, "ct", "seg.dcm", *values) for values in ([1], [2], ["L5"], [1, 2], [])] == [7, 3, 3, 8, 8]
    cli.refuses("info", cli.case([{"volume": "seg.dcm"}], [VIEW]), naming=["seg.dcm", "Segmentation"])


def structures(cli, *flags):
    write_dicom(cli.folder / "kv.dcm", noise(32, 32), GantryAngle=0, **KV)
    return info(cli, "--volume", "ct", "--view", "kv.dcm", "--structures", "seg.dcm", *flags)


@pytest.mark.parametrize(("tilt", "pads"), [(0, False), (0, True), (0.3, False)])
def test_a_segment_lies_in_its_place_under_a_tilt_and_with_padded_frames(cli, tilt, pads):
    write_ct(cli.folder / "ct", tilt=tilt)
    down = np.round([0, np.cos(tilt), np.sin(tilt)], 9)
    write_segmentation(cli.folder / "seg.dcm", [(1, z, SQUARE) for z in range(9)], ["a"], BEAD, down=down, pads=pads)
    (found,) = structures(cli)["structures"]
    assert found["centroid"] == pytest.approx(BEAD + [4.5, 0, 4] + 4.5 * down, abs=1e-3)
    assert found["cubic_cm"] == pytest.approx(0.324 * np.cos(tilt), rel=1e-3)


@pytest.mark.parametrize("kind", ["SEG", "RTSTRUCT"])
def test_a_structure_fills_thick_slices_and_thin_ones_alike(cli, kind):
    heights = [-15, -12, -9, -6, -3, *range(0, 7), 9, 12, 15]
    write_ct(cli.folder / "ct", heights)
    drawn = [z for z in heights if -9 <= z <= 4]
    if kind == "SEG":
        write_segmentation(cli.folder / "seg.dcm", [(1, z, SQUARE) for z in drawn], ["a"], BEAD)
    else:
        # Eight columns of 0.8 mm and five rows of 1.1. One is stored twice.
        corners = np.array([[0.2, 0, 0], [6.6, 0, 0], [6.6, 5.5, 0], [0.2, 5.5, 0]]) + BEAD + [0.4, 0.25, 0]
        polygons = [list((corners + np.array([0, 0, z])).ravel().round(3)) for z in [*drawn, 2]]
        contours = [item(ContourGeometricType="CLOSED_PLANAR", ContourData=polygon) for polygon in polygons]
        rois = {"StructureSetROISequence": [item(ROINumber=1, ROIName="a")]}
        rois |= {"ROIContourSequence": [item(ReferencedROINumber=1, ContourSequence=contours)]}
        write_dicom(cli.folder / "seg.dcm", None, Modality=kind, **rois)
    (found,) = structures(cli)["structures"]
    assert found["cubic_cm"] == pytest.approx(15 * (36 if kind == "SEG" else 35.2) / 1000, rel=1e-3)
    assert found["centroid"][2] == pytest.approx(BEAD[2] - 3, abs=1e-3)


def test_a_structure_that_cannot_be_read_stops_only_those_who_ask_for_it(cli):
    write_ct(cli.folder / "ct")
    write_segmentation(cli.folder / "seg.dcm", [(1, 0, SQUARE)], ["a"], BEAD, down=(1, 0, 0))
    assert any("not drawn" in warning for warning in structures(cli)["warnings"])
    flags = ["--volume", "ct", "--view", "kv.dcm", "--structures", "seg.dcm", "--contour", "a"]
    cli.refuses("info", *flags, naming=["seg.dcm", "damaged"])


@pytest.mark.parametrize("highest", [0.04, 50000])
def test_a_deformed_volume_keeps_its_values(cli, bone, highest):
    volume = sitk.ReadImage(cli.folder / bone["objects"][0]["volume"], sitk.sitkFloat32)
    sitk.WriteImage(sitk.RescaleIntensity(volume, 0, highest), cli.folder / "density.mha")
    bone["objects"][0] |= {"volume": "density.mha", "units": "density", "motion": "bending"}
    flags = ["--bent-volume", "bent.nii.gz"]
    cli("register", cli.write("case.json", bone), *flags, status=[0, 3])
    assert sitk.GetArrayFromImage(sitk.ReadImage(cli.folder / "bent.nii.gz")).max() == pytest.approx(highest, rel=0.1)


def test_a_name_picks_its_own_layer_where_layers_share_a_number(cli, labels):
    values = sitk.GetArrayFromImage(labels)
    layers = sitk.GetImageFromArray(np.stack([values == 19, values == 28, values == 99], -1).astype(np.uint8))
    for index, name in enumerate(("femur", "implant", "empty")):
        for key, value in (("Name", name), ("LabelValue", 1), ("Layer", index)):
            layers.SetMetaData(f"Segment{index}_{key}", str(value))
    sitk.WriteImage(layers, cli.folder / "a.seg.nrrd")
    assert [kept_slices(cli, "ct.mha", "a.seg.nrrd", name) for name in ("femur", "implant", 2000001)] == [2, 5, 5]
    for value, cause in (("empty", "no voxel"), (1, "two layers")):
        subject = {"volume": "ct.mha", "label": {"file": "a.seg.nrrd", "values": [value]}}
        cli.refuses("info", cli.case([subject], [VIEW]), naming=["a.seg.nrrd", cause])


def test_a_label_map_must_be_of_the_cts_patient_and_scan(cli):
    own = {"PatientID": "A", "FrameOfReferenceUID": "1.2.3"}
    write_ct(cli.folder / "ct", **own)
    case = cli.case([{"volume": "ct", "label": {"file": "seg.dcm"}, "initial": AT_REST}], [VIEW])
    for patient in "AB":
        write_segmentation(cli.folder / "seg.dcm", [(1, 0, SQUARE)], ["a"], BEAD, **own | {"PatientID": patient})
        assert ("another Patient ID" in cli("info", case).stderr) == (patient == "B")
    write_segmentation(cli.folder / "seg.dcm", [(1, 0, SQUARE)], ["a"], BEAD, **own | {"FrameOfReferenceUID": "1.2.4"})
    cli.refuses("info", case, naming=["seg.dcm", "frame of reference"])


def test_japanese_names_are_read_and_images_hours_apart_are_doubted(cli):
    write_ct(cli.folder / "ct")
    japanese = {"SpecificCharacterSet": ["", "ISO 2022 IR 87"]}
    write_segmentation(cli.folder / "seg.dcm", [(1, 0, SQUARE)], ["前立腺"], BEAD, **japanese)
    assert structures(cli)["structures"][0]["name"] == "前立腺"
    for later, is_doubted in (("083000", False), ("171500", True)):
        for name, angle, time in (("a.dcm", 0, "081500"), ("b.dcm", 90, later)):
            moment = {"AcquisitionDate": "20250101", "AcquisitionTime": time}
            write_dicom(cli.folder / name, noise(32, 32), GantryAngle=angle, **KV, **moment)
        done = cli("info", "--volume", "ct", "--view", "a.dcm", "--view", "b.dcm")
        assert ("minutes apart" in done.stderr) == is_doubted
