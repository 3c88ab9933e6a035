"""Writes an RT Plan and two RT Images of a CT that lies feet first, 4, -3 and 2 mm from its planned place."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import rayfit
from pydicom import uid

ISOCENTRE = [5, 10, -8]
ROOM_FROM_VOLUME = np.array([[-1, 0, 0, 5 + 4], [0, 0, -1, -8 - 3], [0, -1, 0, 10 + 2], [0, 0, 0, 1]])


def save(data: pydicom.Dataset, file: Path, **tags: Any) -> None:
    for keyword, value in {"SOPInstanceUID": uid.generate_uid(), **tags}.items():
        setattr(data, keyword, value)
    data.ensure_file_meta()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.save_as(file, enforce_file_format=True)


def rt_image(volume: str, gantry: int) -> pydicom.Dataset:
    sine, cosine = np.sin(np.radians(gantry)), np.cos(np.radians(gantry))
    camera = {
        "source": [1000 * sine, 0, 1000 * cosine],
        "detector_centre": [-500 * sine, 0, -500 * cosine],
        "column_step": [1.5 * cosine, 0, -1.5 * sine],
        "row_step": [0, -1.5, 0],
    }
    subject = {"volume": volume, "initial": ROOM_FROM_VOLUME}
    drr = rayfit.Case(objects=[subject], views=[{"size": [256, 192], "calibration": camera}]).render()
    counts = np.random.default_rng(0).poisson(50000 * np.exp(-0.015 * drr))
    data = pydicom.Dataset()
    data.set_pixel_data(counts.astype(np.uint16), "MONOCHROME1", 16)
    data.RadiationMachineSAD, data.RTImageSID, data.ImagePlanePixelSpacing = 1000, 1500, [1.5, 1.5]
    data.GantryAngle, data.PixelIntensityRelationship, data.PixelIntensityRelationshipSign = gantry, "LIN", 1
    return data


def main(volume: str, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    plan = {"IsocenterPosition": ISOCENTRE, "PatientPosition": "FFS"}
    save(pydicom.Dataset(), folder / "plan.dcm", SOPClassUID=uid.RTPlanStorage, Modality="RTPLAN", **plan)
    for gantry in (0, 270):
        save(rt_image(volume, gantry), folder / f"kv{gantry}.dcm", SOPClassUID=uid.RTImageStorage, Modality="RTIMAGE")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: make_kv_pair.py CT FOLDER")
    main(sys.argv[1], Path(sys.argv[2]))
