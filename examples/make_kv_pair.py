"""Writes what a planning system would export for a CT: its slices, a plan, a structure set and a pair of kV images.

The patient lies feet first, and a known way off the planned place. It needs rayfit on the PATH, pydicom and SimpleITK.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from numpy.typing import NDArray
from pydicom import uid

Array = NDArray[np.float64]

ISOCENTRE = np.array([5.0, 10.0, -8.0])
# Lateral, longitudinal and vertical in mm; yaw, pitch and roll in degrees.
CORRECTION = (-4.0, 3.0, -2.0, 1.5, -0.8, 0.5)
SHARED = {"PatientName": "Phantom^Pelvis", "PatientID": "QA-0001", "StudyDate": "20260224", "StudyID": "1"}
SHARED |= {"StudyInstanceUID": uid.generate_uid(None), "FrameOfReferenceUID": uid.generate_uid(None)}


def item(**tags: Any) -> pydicom.Dataset:
    data = pydicom.Dataset()
    for keyword, value in tags.items():
        setattr(data, keyword, value)
    return data


def save(file: Path, pixels: NDArray[np.uint16] | None = None, **tags: Any) -> pydicom.Dataset:
    """Returns a reference to it."""
    data = item(
        **{"SOPInstanceUID": uid.generate_uid(None), "SeriesInstanceUID": uid.generate_uid(None)} | SHARED | tags
    )
    if pixels is not None:
        data.set_pixel_data(pixels, tags["PhotometricInterpretation"], 16)
    data.ensure_file_meta()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    file.parent.mkdir(parents=True, exist_ok=True)
    data.save_as(file, enforce_file_format=True)
    return item(ReferencedSOPClassUID=data.SOPClassUID, ReferencedSOPInstanceUID=data.SOPInstanceUID)


def turn(axis: int, degrees: float) -> Array:
    matrix, (a, b) = np.eye(4), ((axis + 1) % 3, (axis + 2) % 3)
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    matrix[[a, a, b, b], [a, b, a, b]] = cosine, -sine, sine, cosine
    return matrix


def shift(mm: Sequence[float] | Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, 3] = mm
    return matrix


def planned_pose(position: str) -> Array:
    """From the patient's LPS axes to IEC 61217, in which y runs towards the gantry and z up."""
    to_gantry = [0, 0, 1 if position.startswith("HF") else -1]
    up = {"S": [0, -1, 0], "P": [0, 1, 0], "DL": [-1, 0, 0], "DR": [1, 0, 0]}[position[2:]]
    matrix = np.eye(4)
    matrix[:3, :3] = np.cross(to_gantry, up), to_gantry, up
    return matrix @ shift(-ISOCENTRE)


def pose_that_needs(correction: Sequence[float], position: str) -> Array:
    couch = turn(2, correction[3]) @ shift(correction[:3]) @ turn(0, correction[4]) @ turn(1, correction[5])
    return np.linalg.solve(couch, planned_pose(position)).astype(np.float64)


def write_ct(volume: Path, folder: Path, position: str) -> Array:
    """Returns the slices' heights."""
    image: Any = sitk.DICOMOrient(sitk.ReadImage(volume), "LPS")
    series, (across, down, step) = uid.generate_uid(None), image.GetSpacing()
    heights = image.GetOrigin()[2] + step * np.arange(image.GetSize()[2], dtype=np.float64)
    for number, values in enumerate(sitk.GetArrayFromImage(image)):
        save(
            folder / f"ct{number:03}.dcm",
            np.clip(values + 1024, 0, None).astype(np.uint16),
            SOPClassUID=uid.CTImageStorage,
            Modality="CT",
            SeriesInstanceUID=series,
            SeriesNumber=2,
            PatientPosition=position,
            PhotometricInterpretation="MONOCHROME2",
            ImagePositionPatient=list(np.round([*image.GetOrigin()[:2], heights[number]], 4)),
            ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
            PixelSpacing=[round(down, 6), round(across, 6)],
            RescaleSlope=1,
            RescaleIntercept=-1024,
        )
    return np.asarray(heights)


def ball(centre: Array, radius: float, heights: Array) -> list[pydicom.Dataset]:
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    contours = []
    for height in heights[np.abs(heights - centre[2]) < radius]:
        across = np.sqrt(radius**2 - (height - centre[2]) ** 2)
        points = np.column_stack(
            [centre[0] + across * np.cos(angles), centre[1] + across * np.sin(angles), [height] * 48]
        )
        contours.append(
            item(ContourGeometricType="CLOSED_PLANAR", NumberOfContourPoints=48, ContourData=list(points.round(3).flat))
        )
    return contours


def write_structures(file: Path, structures: dict[str, list[pydicom.Dataset]]) -> pydicom.Dataset:
    frame = SHARED["FrameOfReferenceUID"]
    numbered = list(enumerate(structures, 1))
    return save(
        file,
        SOPClassUID=uid.RTStructureSetStorage,
        Modality="RTSTRUCT",
        StructureSetROISequence=[
            item(ROINumber=n, ROIName=name, ReferencedFrameOfReferenceUID=frame) for n, name in numbered
        ],
        ROIContourSequence=[item(ReferencedROINumber=n, ContourSequence=structures[name]) for n, name in numbered],
        RTROIObservationsSequence=[
            item(ReferencedROINumber=n, RTROIInterpretedType="PTV" if name == "PTV" else "ORGAN")
            for n, name in numbered
        ],
    )


def write_image(file: Path, objects: list[dict[str, Any]], gantry: float, **tags: Any) -> None:
    """`objects` are those of a case, with their poses in the room."""
    x, y, z = turn(1, gantry)[:3, :3].T
    camera = {"source": 1000 * z, "detector_centre": -500 * z, "column_step": 1.2 * x, "row_step": -1.2 * y}
    with tempfile.TemporaryDirectory() as scratch:
        case = {"rayfit_case": 1, "objects": objects, "views": [{"size": [400, 300], "calibration": camera}]}
        Path(scratch, "case.json").write_text(json.dumps(case, default=np.ndarray.tolist))
        subprocess.run(
            ["rayfit", "drr", "case.json", "-o", ".", "--device", "cpu"], cwd=scratch, check=True, capture_output=True
        )
        drr = sitk.GetArrayFromImage(sitk.ReadImage(Path(scratch, "view0.mha")))
    counts = np.random.default_rng(0).poisson(50000 * np.exp(-0.015 * drr))
    header = {"SOPClassUID": uid.RTImageStorage, "Modality": "RTIMAGE", "ImageType": ["ORIGINAL", "PRIMARY", "PORTAL"]}
    header |= {"PhotometricInterpretation": "MONOCHROME1", "PixelIntensityRelationship": "LIN"}
    geometry = {"RadiationMachineSAD": 1000, "RTImageSID": 1500, "ImagePlanePixelSpacing": [1.2, 1.2]}
    geometry |= {
        "XRayImageReceptorTranslation": [0, 0, -500],
        "RTImagePosition": [-239.4, 179.4],
        "GantryAngle": gantry,
    }
    day = {"AcquisitionDate": "20260302", "AcquisitionTime": "081500", "PatientSupportAngle": 0}
    save(file, counts.astype(np.uint16), **header | geometry | day | {"PixelIntensityRelationshipSign": 1} | tags)


def write_plan(file: Path, position: str, structures: pydicom.Dataset, **couch: float) -> pydicom.Dataset:
    start = item(IsocenterPosition=list(ISOCENTRE), **{"PatientSupportAngle": 0.0} | couch)
    return save(
        file,
        SOPClassUID=uid.RTPlanStorage,
        Modality="RTPLAN",
        RTPlanLabel="Pelvis",
        RTPlanDate="20260226",
        PatientSetupSequence=[item(PatientPosition=position)],
        BeamSequence=[item(BeamNumber=1, ControlPointSequence=[start])],
        ReferencedStructureSetSequence=[structures],
    )


def main(volume: Path, folder: Path, position: str = "FFS", correction: Sequence[float] = CORRECTION) -> None:
    heights = write_ct(volume, folder / "ct", position)
    balls = {"PTV": ball(ISOCENTRE, 25, heights), "Hip_L": ball(ISOCENTRE + np.array([80, -10, -25]), 40, heights)}
    plan = write_plan(folder / "plan.dcm", position, write_structures(folder / "structures.dcm", balls))
    patient = {
        "volume": str(Path(volume).absolute()),
        "initial": {"world_from_volume": pose_that_needs(correction, position)},
    }
    table = {"TableTopLateralPosition": 12.0, "TableTopLongitudinalPosition": 860.0, "TableTopVerticalPosition": -95.0}
    for gantry in (0, 270):
        write_image(folder / f"kv{gantry}.dcm", [patient], gantry, ReferencedRTPlanSequence=[plan], **table)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: make_kv_pair.py CT FOLDER")
    main(Path(sys.argv[1]), Path(sys.argv[2]))
