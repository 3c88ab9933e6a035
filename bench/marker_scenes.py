"""kV images of a real pelvis CT with gold seeds, drawn without rayfit and written as RT Images.

The CT is sampled along each ray. Seeds, clips, wires and calcifications are clouds of points, splatted onto the
detector.
"""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import pydicom
from case_files import Array, moved
from pydicom import uid
from scipy import ndimage
from scipy.spatial.transform import Rotation
from screw_scenes import MINERAL, SPECTRUM, TITANIUM, WATER, frame_along

COLUMNS, ROWS = 1024, 768
PIXEL_MM = 0.388
SOURCE_TO_AXIS_MM = 1000.0
SOURCE_TO_IMAGE_MM = 1500.0
CLOUD_MM = 0.1
GOLD = np.array([25.0, 8.7, 4.2])
CALCIUM = WATER + 1.2 * (WATER + MINERAL)
# Head first and supine: from LPS to IEC 61217.
ROOM_FROM_PATIENT = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])

Clouds = list[tuple[Array, Array]]  # points, and their attenuation for each mm


def motion(centre: Array, shift: Array, degrees: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    matrix[:3, 3] = centre - matrix[:3, :3] @ centre + shift
    return matrix


def planned_pose(isocentre: Array) -> Array:
    return np.vstack([np.column_stack([ROOM_FROM_PATIENT, -ROOM_FROM_PATIENT @ isocentre]), [0, 0, 0, 1]])


def gantry_axes(degrees: float) -> Array:
    """Its rows run along the image's columns, along its rows, and away from the source."""
    return np.asarray(Rotation.from_euler("y", degrees, degrees=True).as_matrix().T * [[1], [-1], [-1]])


def rod(middle: Array, diameter: float, length: float, random: np.random.Generator) -> Array:
    """In any direction, but mostly along a needle's."""
    direction = random.normal((0, 0, 0.7), 0.6)
    across, along = (np.arange(CLOUD_MM / 2, size, CLOUD_MM) - size / 2 for size in (diameter, length))
    points = np.stack(np.meshgrid(across, across, along), -1).reshape(-1, 3)
    points = points[np.hypot(points[:, 0], points[:, 1]) < diameter / 2]
    return np.asarray(middle + points @ frame_along(direction / np.linalg.norm(direction)).T)


class Pelvis:
    def __init__(self, file: Path) -> None:
        self.image = nibabel.load(file)
        self.hu = np.asarray(self.image.dataobj, np.float32)
        self.voxel_from_volume = np.linalg.inv(np.diag([-1, -1, 1, 1]) @ self.image.affine)

    def save_with(self, clouds: Clouds, file: Path) -> None:
        """As a scanner shows them: blurred, streaked, and cut off at the top of its scale."""
        added = np.zeros(self.hu.shape, np.float32)
        share = CLOUD_MM**3 * abs(np.linalg.det(self.voxel_from_volume))
        for points, attenuation in clouds:
            jittered = points + np.random.default_rng(0).normal(0, 0.5, points.shape)
            voxels = np.rint(moved(self.voxel_from_volume, jittered)).astype(int)
            # The beam hardens so much in gold that it shows only a part of its density.
            np.add.at(added, tuple(voxels.T), share * 1000 * min(attenuation[2], 0.8) / WATER[2])
        streaks = ndimage.gaussian_filter(added, (3, 3, 0)) * np.random.default_rng(0).normal(0, 0.8, added.shape)
        nibabel.save(
            nibabel.Nifti1Image(np.minimum(self.hu + added + streaks, 3071).astype("i2"), self.image.affine), file
        )

    def lines(self, room_from_volume: Array, gantry: float) -> Array:
        """Each pixel's path through water and through mineral, in mm. The body goes on as its own mirror image."""
        shrink, step = 4, 1.6
        v, u = (np.indices((ROWS // shrink, COLUMNS // shrink)) + 0.5) * shrink
        rays = np.stack([u - COLUMNS / 2, v - ROWS / 2, np.full_like(u, SOURCE_TO_IMAGE_MM / PIXEL_MM)], -1)
        rays = rays * PIXEL_MM / SOURCE_TO_IMAGE_MM @ gantry_axes(gantry)
        voxel_from_room = self.voxel_from_volume @ np.linalg.inv(room_from_volume)
        source = moved(voxel_from_room, -SOURCE_TO_AXIS_MM * gantry_axes(gantry)[2])
        steps = np.moveaxis(rays @ voxel_from_room[:3, :3].T, -1, 0)
        total, last = np.zeros((2, *u.shape)), self.hu.shape[2] - 1
        for depth in np.arange(-225, 225, step) + SOURCE_TO_AXIS_MM:
            voxels = source[:, None, None] + depth * steps
            voxels[2] = last - np.abs(last - np.abs(voxels[2]))
            hu = ndimage.map_coordinates(self.hu, voxels, order=1, cval=-1000)
            total += np.maximum(1 + hu / 1000, 0), np.maximum(hu - 100, 0) / 1000
        total *= step * np.linalg.norm(rays, axis=-1)
        return np.array([ndimage.zoom(own, shrink, order=1, grid_mode=True, mode="nearest") for own in total])


def path_through(points: Array, gantry: float) -> Array:
    """In mm, at twice the detector's resolution. The points are in the room."""
    seen = points @ gantry_axes(gantry).T + (0, 0, SOURCE_TO_AXIS_MM)
    per_mm = 2 * SOURCE_TO_IMAGE_MM / PIXEL_MM / seen[:, 2:]
    u, v = np.floor(seen[:, :2] * per_mm + (COLUMNS, ROWS)).astype(int).T
    inside = (u >= 0) & (v >= 0) & (u < 2 * COLUMNS) & (v < 2 * ROWS)
    path = np.bincount((v * 2 * COLUMNS + u)[inside], (CLOUD_MM**3 * per_mm[:, 0] ** 2)[inside], 4 * COLUMNS * ROWS)
    return path.reshape(2 * ROWS, 2 * COLUMNS).astype(np.float32)


def exposed(lines: Array, clouds: Clouds, gantry: float, random: np.random.Generator) -> Array:
    """300 to 2,000 primary photons reach a pixel behind the target, and 0.5 to 2 times as many scattered ones."""
    paths = [(path_through(points, gantry), attenuation) for points, attenuation in clouds]
    beam = np.zeros((ROWS, COLUMNS))
    for k, share in enumerate(SPECTRUM):
        stopped = sum((np.float32(own[k]) * path for path, own in paths), np.zeros((2 * ROWS, 2 * COLUMNS), np.float32))
        passing = np.exp(-stopped).reshape(ROWS, 2, COLUMNS, 2).mean((1, 3))
        beam += share * passing * np.exp(-WATER[k] * lines[0] - MINERAL[k] * lines[1])
    middle = np.s_[ROWS // 2 - 60 : ROWS // 2 + 60, COLUMNS // 2 - 60 : COLUMNS // 2 + 60]
    glow = ndimage.uniform_filter(ndimage.uniform_filter(-beam * np.log(beam + 1e-12), 241), 241)
    primary = np.median(beam[middle])
    beam = ndimage.gaussian_filter(beam, 0.9) + glow * random.uniform(0.5, 2) * primary / np.median(glow[middle])
    return np.asarray(np.minimum(random.poisson(beam * random.uniform(300, 2000) / primary), 65535), float)


def write_image(file: Path, counts: Array, gantry: float, seconds: float) -> None:
    tags: dict[str, Any] = {
        "SOPClassUID": uid.RTImageStorage,
        "Modality": "RTIMAGE",
        "AcquisitionDate": "20260302",
        "AcquisitionTime": f"08{int(seconds // 60):02}{seconds % 60:06.3f}",
        "PixelIntensityRelationship": "LIN",
        "PixelIntensityRelationshipSign": 1,
        "RadiationMachineSAD": SOURCE_TO_AXIS_MM,
        "RTImageSID": SOURCE_TO_IMAGE_MM,
        "ImagePlanePixelSpacing": [PIXEL_MM, PIXEL_MM],
        "GantryAngle": round(gantry % 360, 3),
        "PatientSupportAngle": 0,
    }
    data = pydicom.Dataset()
    for keyword, value in tags.items():
        setattr(data, keyword, value)
    data.set_pixel_data(counts.astype(np.uint16), "MONOCHROME1", 16)
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    file.parent.mkdir(parents=True, exist_ok=True)
    data.save_as(file, enforce_file_format=True)


def implant(centre: Array, random: np.random.Generator) -> tuple[Array, Clouds, Clouds]:
    """The middles of three seeds; they and the calcifications beside them; and any clips nearby."""
    while True:
        middles = centre + random.uniform(-1, 1, (3, 3)) * (17, 11, 15)
        if random.random() < 1 / 3:  # one behind the other, from the side
            middles[1, 1:] = middles[0, 1:] + random.normal(0, 0.8, 2)
        if min(np.linalg.norm(middles - np.roll(middles, 1, 0), axis=1)) > 12:
            break
    in_organ: Clouds = [(rod(middle, random.choice([0.9, 1.2]), 3, random), GOLD) for middle in middles]
    sizes = random.uniform(2, 4, random.integers(0, 4))
    in_organ += [(rod(centre + random.normal(0, 9, 3), size, size, random), CALCIUM) for size in sizes]
    offsets = [own for own in random.normal(0, 22, (random.choice([0, 8]), 3)) if np.abs(own).max() < 40]
    return middles, in_organ, [(rod(centre + own, 0.9, random.uniform(4, 8), random), TITANIUM) for own in offsets]
