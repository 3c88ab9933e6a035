"""Writes five exports for a CT, each with a known answer: seeds, arc, month, phantom and ball.

It needs what make_kv_pair.py does.
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import make_kv_pair as export
import numpy as np
import SimpleITK as sitk
from make_kv_pair import ISOCENTRE, Array, item, pose_that_needs, shift

SEEDS = ISOCENTRE + np.array([[-12.0, -3, 11], [13, -6, 2], [-2, 3, -13]])
# Corrections, as in make_kv_pair.py.
OF_BONE = (1.0, -1.5, 0.5, 0, 0, 0)
OF_SEEDS = (1.0, 2.5, -3.0, 0, 3.0, 0)
# At its thirteenth image, the arc's target jumps by this many mm on the couch's axes.
JUMP = np.array([1.0, 2.5, -3.0])
DRIFT_MM_A_DAY = 0.05
BALL = np.array([0.4, -0.3, 0.6])
READOUTS = np.array([12.0, 860.0, -95.0])


def write_metal(file: Path, middles: Array, diameter: float, length: float) -> dict[str, Any]:
    """Returns an object of a case, with rounded rods along z."""
    step, corner = 0.3, middles.min(0) - length
    z, y, x = np.ogrid[tuple(slice(0, mm, step) for mm in (middles.max(0) + length - corner)[::-1])]
    inside = sum(
        (x - a) ** 2 + (y - b) ** 2 + np.maximum(np.abs(z - c) - (length - diameter) / 2, 0) ** 2 < diameter**2 / 4
        for a, b, c in middles - corner
    )
    image: Any = sitk.GetImageFromArray(np.asarray(80 * inside, np.uint8))
    image.SetSpacing([step] * 3)
    image.SetOrigin(corner.tolist())
    sitk.WriteImage(image, file)
    return {"volume": str(file), "units": "density"}


def write_ct_with(seeds: Array, volume: Path, file: Path) -> Path:
    image: Any = sitk.ReadImage(volume, sitk.sitkFloat32)
    values = sitk.GetArrayFromImage(image)
    z, y, x = np.indices(values.shape)
    for a, b, c in map(image.TransformPhysicalPointToContinuousIndex, seeds.tolist()):
        values += 6000 * np.exp(-((x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2) / 0.8)
    marked: Any = sitk.GetImageFromArray(np.minimum(values, 3071).astype(np.int16))
    marked.CopyInformation(image)
    sitk.WriteImage(marked, file)
    return file


def write_planning(volume: Path, folder: Path, seeds: Array | None = None) -> dict[str, Any]:
    """Returns the tags with which an image names the plan and the machine."""
    structures = {"PTV": export.ball(ISOCENTRE, 25, export.write_ct(volume, folder / "ct", "HFS"))}
    if seeds is not None:
        structures["Seeds"] = [item(ContourGeometricType="POINT", ContourData=list(own.round())) for own in seeds]
    plan = export.write_plan(folder / "plan.dcm", "HFS", export.write_structures(folder / "structures.dcm", structures))
    return {"ReferencedRTPlanSequence": [plan], "RadiationMachineName": "Linac 2"}


def at(subject: dict[str, Any], pose: Array) -> dict[str, Any]:
    return subject | {"initial": {"world_from_volume": pose}}


def write_pair(folder: Path, objects: list[dict[str, Any]], **tags: Any) -> None:
    for gantry in (0, 270):
        export.write_image(folder / f"kv{gantry}.dcm", objects, gantry, **tags)


def write_seeds(folder: Path, ct: Path, body: dict[str, Any], seeds: dict[str, Any]) -> None:
    objects = [at(body, pose_that_needs(OF_BONE, "HFS")), at(seeds, pose_that_needs(OF_SEEDS, "HFS"))]
    write_pair(folder, objects, **write_planning(ct, folder, SEEDS))


def write_arc(folder: Path, ct: Path, body: dict[str, Any], seeds: dict[str, Any]) -> None:
    tags, planned = write_planning(ct, folder), export.planned_pose("HFS")
    for k in range(24):
        objects = [at(body, planned), at(seeds, shift(JUMP * (k >= 12)) @ planned)]
        time = f"082{k // 20}{3 * k % 60:02}"
        export.write_image(folder / f"arc{k:02}.dcm", objects, (180 + 15 * k) % 360, AcquisitionTime=time, **tags)


def write_month(folder: Path, ct: Path, body: dict[str, Any], days: Sequence[int] = range(2, 31, 4)) -> None:
    tags, random = write_planning(ct, folder), np.random.default_rng(0)
    for day in days:
        correction = np.array([DRIFT_MM_A_DAY * day, 0, 2.6 * (day == 18), 0, 0, 0]) + random.normal(0, 0.1, 6)
        objects = [at(body, pose_that_needs(correction.tolist(), "HFS"))]
        write_pair(folder / f"day{day}", objects, AcquisitionDate=f"202603{day:02}", **tags)


def write_phantom(folder: Path, ct: Path, body: dict[str, Any]) -> None:
    """The couch is moved by 10 mm on each axis in turn. Vertically it falls 1.5 mm short."""
    tags = write_planning(ct, folder)
    for k, applied in enumerate(np.vstack([np.zeros(3), 10 * np.eye(3)])):
        names = (f"TableTop{axis}Position" for axis in ("Lateral", "Longitudinal", "Vertical"))
        tags |= dict(zip(names, READOUTS + applied, strict=True)) | {"AcquisitionTime": f"17{5 * k:02}00"}
        write_pair(folder / f"shift{k}", [at(body, shift(applied * (1, 1, 0.85)) @ export.planned_pose("HFS"))], **tags)


def write_ball(folder: Path, ball: dict[str, Any]) -> None:
    for gantry in (0, 90, 180, 270):
        export.write_image(folder / f"kv{gantry}.dcm", [at(ball, shift(BALL))], gantry, RadiationMachineName="Linac 2")


def main(volume: Path, folder: Path) -> None:
    body = {"volume": str(volume.absolute())}
    with tempfile.TemporaryDirectory() as scratch:
        with_seeds = write_ct_with(SEEDS, volume, Path(scratch, "ct.mha"))
        seeds = write_metal(Path(scratch, "seeds.mha"), SEEDS, 1.2, 3.4)
        write_seeds(folder / "seeds", with_seeds, body, seeds)
        write_arc(folder / "arc", with_seeds, body, seeds)
        write_ball(folder / "ball", write_metal(Path(scratch, "ball.mha"), np.zeros((1, 3)), 5, 5))
    write_month(folder / "month", volume, body)
    write_phantom(folder / "phantom", volume, body)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: make_treatment.py CT FOLDER")
    main(Path(sys.argv[1]), Path(sys.argv[2]))
