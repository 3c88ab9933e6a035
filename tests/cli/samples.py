"""Small inputs with answers that can be worked out by hand."""

import json
import struct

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


def cine(frames, first_number, rate, packed=0, flips=(0, 0), seconds=()):
    """A Phantom file. It stores 16-bit frames from the bottom row up, and packed ones from the top."""
    count, height, width = frames.shape
    setup = bytearray(8000)
    struct.pack_into("<2sH", setup, 140, b"ST", len(setup))
    struct.pack_into("<4I", setup, 756, *flips, 0, rate)
    struct.pack_into("<I", setup, 896, packed or 16)
    if len(seconds):
        stamps = (np.array(seconds) * 2**32).astype("<u8") + (1_700_000_000 << 32)
        setup += struct.pack("<I2H4x", 12, 1003, 1) + struct.pack("<I2H", 8 + 8 * count, 1002, 0) + stamps.tobytes()

    def stored(frame):
        bits = np.unpackbits(frame.astype(">u2").view(np.uint8)).reshape(-1, 16)
        return (np.packbits(bits[:, 16 - packed :]) if packed else frame[::-1].astype("<u2")).tobytes()

    table = 84 + len(setup)
    records = [struct.pack("<II", 8, len(pixels)) + pixels for pixels in map(stored, frames)]
    offsets = table + 8 * count + len(records[0]) * np.arange(count, dtype="<i8")
    header = struct.pack("<2s3HiIi4I8x", b"CI", 44, 0, 1, first_number, count, first_number, count, 44, 84, table)
    bitmap = struct.pack("<I2i2H2I16x", 40, width, height, 1, 16, {0: 0, 10: 256, 12: 1024}[packed], 0)
    return header + bitmap + setup + offsets.tobytes() + b"".join(records)


def write_segmentation(file, frames, names, corner, across=(1, 0, 0), down=(0, 1, 0), pads=False, **tags):
    """Binary, with pixels of 1 mm. `frames` are each a segment's number, a height above `corner` and a mask."""
    groups = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=list(np.add(corner, [0, 0, height]).round(6)))],
            SegmentIdentificationSequence=[item(ReferencedSegmentNumber=number)],
        )
        for number, height, _ in frames
    ]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=[*across, *down])],
        PixelMeasuresSequence=[item(PixelSpacing=[1, 1], SliceThickness=1)],
    )
    masks = np.array([mask for *_, mask in frames], np.uint8)
    bits = np.packbits(masks.reshape(len(masks) if pads else 1, -1), axis=1, bitorder="little").tobytes()
    layout = dict(zip(("NumberOfFrames", "Rows", "Columns"), masks.shape, strict=True))
    layout |= {"BitsAllocated": 1, "BitsStored": 1, "PixelData": bits + bytes(len(bits) % 2)}
    header = {"SOPClassUID": uid.SegmentationStorage, "Modality": "SEG", "PhotometricInterpretation": "MONOCHROME2"}
    header |= {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": groups}
    segments = [item(SegmentNumber=number, SegmentLabel=name) for number, name in enumerate(names, 1)]
    write_dicom(file, None, SegmentSequence=segments, **header | layout | tags)
