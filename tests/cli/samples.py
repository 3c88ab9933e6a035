"""Small inputs with answers that can be worked out by hand."""

import json

import numpy as np
import pydicom
from pydicom import uid

BEAD = np.array([-187.0, 41.0, 1012.0])
SIGMA = 3.0
K = np.array([[1500, 0, 40.0], [0, 1100, 36.0], [0, 0, 1]])
R = np.array([[0.8, 0.6, 0], [0, 0, -1], [-0.6, 0.8, 0]])
T = np.array([2, -1, 700]) - R @ BEAD
P = K @ np.column_stack([R, T])
VIEW = {"size": [97, 64], "projection": P}
AT_REST = {"world_from_volume": np.eye(4)}


def write_dicom(file, pixels, syntax=uid.ExplicitVRLittleEndian, **tags):
    data = pydicom.Dataset()
    data.SOPClassUID, data.SOPInstanceUID, data.PatientName = uid.CTImageStorage, uid.generate_uid(), "Secret^Name"
    if pixels is not None:
        data.set_pixel_data(pixels, tags.pop("PhotometricInterpretation", "MONOCHROME2"), 16)
    data.update(tags)
    data.ensure_file_meta()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    if syntax != uid.ExplicitVRLittleEndian:
        data.compress(syntax)
    file.parent.mkdir(exist_ok=True)
    data.save_as(file, enforce_file_format=True)


def write_ct(folder, heights=range(-14, 15), tilt=0.0, series=1, **tags):
    """A Gaussian bead, in slices that are shuffled and each have a rescale of their own."""
    across, down = np.array([1.0, 0, 0]), np.array([0, np.cos(tilt), np.sin(tilt)])
    for number, height in enumerate(np.random.default_rng(0).permutation(list(heights))):
        corner = BEAD + [0, 0, height] - 15 * across - 19 * down
        rows, columns = np.indices((36, 40))
        points = corner + 0.8 * columns[..., None] * across + 1.1 * rows[..., None] * down
        density, slope = np.exp(-((points - BEAD) ** 2).sum(-1) / (2 * SIGMA**2)), 1 + number % 2
        place = {"ImagePositionPatient": list(corner.round(6)), "ImageOrientationPatient": [*across, *down.round(9)]}
        scale = {"PixelSpacing": [1.1, 0.8], "RescaleSlope": slope, "RescaleIntercept": -1000}
        names = {
            "Modality": "CT",
            "SeriesNumber": series,
            "SeriesInstanceUID": f"1.2.{series}",
            "InstanceNumber": number,
        }
        pixels = np.round(1000 * density / slope).astype(np.uint16)
        write_dicom(folder / f"{series}-{number}", pixels, **(place | scale | names | tags))


def assert_shows_the_bead(drr, tolerance=0.03):
    rays = np.stack([*np.indices(drr.shape)[::-1], np.ones(drr.shape)], -1) @ np.linalg.inv(K @ R).T
    miss = np.linalg.norm(np.cross(rays, BEAD + R.T @ T), axis=-1) / np.linalg.norm(rays, axis=-1)
    peak = np.sqrt(2 * np.pi) * SIGMA
    assert np.abs(drr - peak * np.exp(-(miss**2) / (2 * SIGMA**2))).max() < tolerance * peak


def item(**tags):
    data = pydicom.Dataset()
    data.update(tags)
    return data


def noise(*shape):
    return np.random.default_rng(0).integers(1, 999, shape).astype(np.uint16)


def info(cli, *arguments):
    return json.loads(cli("info", *arguments, "--json").stdout)


def project(view, point):
    u, v, w = np.array(view["projection"]) @ [*point, 1]
    return np.array([u / w, v / w])
