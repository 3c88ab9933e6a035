"""Volumes, X-rays and cameras in the forms that users have, against answers worked out here."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid
from samples import AT_REST, BEAD, SIGMA, VIEW, K, P, R, T, assert_shows_the_bead, write_ct, write_dicom


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"tilt": 0.35, "heights": range(-20, 21)},
        {"heights": [*range(-14, 2), *range(3, 15)]},
        {"SOPClassUID": uid.SecondaryCaptureImageStorage},
        {"syntax": uid.RLELossless},
    ],
    ids=["plain", "gantry tilt", "gap", "secondary capture", "RLE"],
)
def test_ct_series(cli, form):
    write_ct(cli.folder / "ct", **form)
    shutil.copy(cli.folder / "ct/1-4", cli.folder / "ct/duplicate")
    (cli.folder / "ct/notes.txt").write_text("not DICOM")
    assert_shows_the_bead(cli.drr({"volume": "ct", "initial": AT_REST}, VIEW), 0.05)


@pytest.mark.parametrize("tool", ["dcmcjpeg", "dcmcjpls"])
def test_jpeg_ct_series(cli, tool):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    write_ct(cli.folder / "ct")
    for file in list((cli.folder / "ct").iterdir()):
        subprocess.run([tool, file, file], check=True)
    assert_shows_the_bead(cli.drr({"volume": "ct", "initial": AT_REST}, VIEW))


def test_several_series_are_listed_and_a_gap_is_named(cli):
    write_ct(cli.folder / "ct", heights=[0, 2, 6, 8, 10], series=4, SeriesDescription="bone")
    write_ct(cli.folder / "ct", series=7, SeriesDescription="soft")
    cli.refuses("info", cli.case([{"volume": "ct"}], [VIEW]), naming=["bone", "soft"])
    assert "gap" in cli("info", "case.json", "--series", 4).stderr


@pytest.mark.parametrize("name", ["v.nii", "v.nii.gz", "v.nrrd", "v.mha", "v.mhd"])
def test_oblique_volume_files_are_read_or_refused_when_cut(cli, name):
    direction = np.reshape(sitk.Euler3DTransform((0, 0, 0), 0.4, -0.2, 0.3).GetMatrix(), (3, 3)) * [1, -1, 1]
    steps = direction * [0.8, 1.0, 1.2]
    points = (np.moveaxis(np.indices((26, 30, 38))[::-1], 0, -1) - [19, 14, 13]) @ steps.T
    image = sitk.GetImageFromArray(np.exp(-(points**2).sum(-1) / (2 * SIGMA**2)).astype(np.float32))
    image.SetSpacing([0.8, 1.0, 1.2])
    image.SetDirection(direction.ravel())
    image.SetOrigin(BEAD - steps @ [19, 14, 13])
    sitk.WriteImage(image, cli.folder / name)
    assert_shows_the_bead(cli.drr({"volume": name, "initial": AT_REST}, VIEW))
    data = cli.folder / name.replace(".mhd", ".raw")
    for length in (data.stat().st_size // 2, 40, 0):
        data.write_bytes(data.read_bytes()[:length])
        cli.refuses("info", "drr.json", naming=["v."])


def test_cut_dicom_never_ends_the_program(cli):
    write_ct(cli.folder / "ct")
    cli.case([{"volume": "ct"}], [VIEW])
    whole = (cli.folder / "ct/1-3").read_bytes()
    for length in range(140, len(whole), 211):
        (cli.folder / "ct/1-3").write_bytes(whole[:length])
        cli.refuses("info", "case.json", naming=["1-3"])


def test_one_camera_in_every_form(cli):
    write_ct(cli.folder / "ct")
    source, steps = -R.T @ T, 1000 * np.linalg.inv(K @ R)
    (cli.folder / "p.txt").write_text("\ufeff" + "\r\n".join(";".join(map(str, row)) for row in P).replace(".", ","))
    lines = ["image size", "97,64", "", "camera matrix", *K, "", "rotation", *R, "", "translation", *T]
    (cli.folder / "maya.txt").write_text("\n".join(",".join(map(str, np.atleast_1d(line))) for line in lines))
    vectors = {"source": source, "detector_centre": source + steps @ [48, 31.5, 1]}
    forms = [
        {"projection": -3 * P},
        {"calibration": {"K": K, "R": R, "t": T}},
        {"calibration": {"K": K * [-1, -1, 1], "R": R * [[-1], [-1], [1]], "t": T * [-1, -1, 1]}},
        {"calibration": vectors | {"column_step": steps[:, 0], "row_step": steps[:, 1]}},
        {"calibration": "p.txt"},
        {"calibration": "maya.txt"},
    ]
    for form in forms:
        assert_shows_the_bead(cli.drr({"volume": "ct", "initial": AT_REST}, {"size": [97, 64], **form}))


def test_a_region_moves_nothing(cli):
    write_ct(cli.folder / "ct")
    region = {"min": BEAD - [11, 12, 13], "max": BEAD + 14}
    assert_shows_the_bead(cli.drr({"volume": "ct", "initial": AT_REST, "region": region}, VIEW))


def test_xa_header_gives_the_camera_and_asks_for_what_is_missing(cli):
    write_ct(cli.folder / "ct")
    tags = {"SOPClassUID": uid.XRayAngiographicImageStorage, "Modality": "XA", "PositionerPrimaryAngle": 30}
    tags |= {"PositionerSecondaryAngle": -15, "DistanceSourceToDetector": 1100, "DistanceSourceToPatient": 750}
    pixels = np.arange(64 * 96, dtype=np.uint16).reshape(64, 96)
    write_dicom(cli.folder / "xa.dcm", pixels, **tags)
    cli.refuses("info", "--volume", "ct", "--view", "xa.dcm", naming=["xa.dcm", "Imager Pixel Spacing"])
    write_dicom(cli.folder / "xa.dcm", pixels, ImagerPixelSpacing=[0.5, 0.3], **tags)
    text = cli("info", "--volume", "ct", "--view", "xa.dcm", "--json").stdout
    a, b = np.radians([30, -15])
    beam = np.array([np.sin(a) * np.cos(b), -np.cos(a) * np.cos(b), np.sin(b)])
    view = json.loads(text)["views"][0]
    assert np.allclose(view["source"], -750 * beam)
    assert np.allclose(np.array(view["projection"]) @ [0, 0, 0, 1], 750 * np.array([47.5, 31.5, 1]))
    assert "(0018,1510)" in text and "Secret" not in text


def test_an_autoscoper_trial_becomes_a_case(cli):
    sitk.WriteImage(sitk.GetImageFromArray(np.ones((4, 5, 6), np.uint16)), cli.folder / "my bone.tif")
    (cli.folder / "frames").mkdir()
    sitk.WriteImage(sitk.GetImageFromArray(np.ones((64, 97), np.uint8)), cli.folder / "frames/1.tif")
    (cli.folder / "cam.csv").write_text("0,0,500\n0,0,0\n0,0,0\n49,32,-1000\n1,97,64\n")
    trial = "Version 1.1\nmayaCam_csv cam.csv\nCameraRootDir frames\nVolumeFile my bone.tif\nVoxelSize 0.4 0.5 0.6\n"
    (cli.folder / "trial.cfg").write_text(trial)
    cli("import", "trial.cfg", "-o", "out/case.json")
    info = json.loads(cli("info", "out/case.json", "--json").stdout)
    assert np.allclose(info["objects"][0]["spacing_mm"], [0.4, 0.5, 0.6])
    assert np.allclose(info["views"][0]["source"], [0, 0, 500])
    cli.refuses("info", cli.case([{"volume": "my bone.tif"}], [VIEW]), naming=["my bone.tif", "spacing_mm"])
