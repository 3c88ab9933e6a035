"""X-rays of a real CT with pedicle screws, drawn without rayfit.

The CT is sampled along each ray. A screw is a cloud of points, splatted onto the detector. It has a helical thread, a
tapered tip, a ball and a hollow, slotted, tilted tulip, none of which the fitted shape has.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import nibabel
import numpy as np
from case_files import Array, moved
from scipy import ndimage, optimize
from scipy.spatial.transform import Rotation

PIXELS = 512
PIXEL_MM = 0.6
SOURCE_TO_DETECTOR_MM = 1000.0
SOURCE_TO_ISOCENTRE_MM = 650.0
CLOUD_MM = 0.17
SURFACE_MM = 0.5
# For each mm, at three energies of a 90 kV beam.
SPECTRUM = np.array([0.3, 0.45, 0.25])
WATER = np.array([0.0245, 0.0200, 0.0180])
MINERAL = np.array([0.030, 0.012, 0.004])
TITANIUM = np.array([0.72, 0.29, 0.17])


@dataclass(frozen=True)
class Screw:
    base: Array
    direction: Array
    length: float
    diameter: float

    @property
    def tip(self) -> Array:
        return self.base + self.length * self.direction

    def radius_at(self, along: Array) -> Array:
        """Over the thread."""
        return np.asarray(self.diameter / 2 * np.clip(0.35 + 0.65 * (self.length - along) / 4, 0, 1))


def frame_along(direction: Array) -> Array:
    """Its last column is the direction."""
    aside = np.cross(direction, [0.3, 0.1, 1])
    aside /= np.linalg.norm(aside)
    return np.column_stack([aside, np.cross(direction, aside), direction])


class Spine:
    """A CT, and the signed distance to its bone around the given places."""

    def __init__(self, file: Path, places: Array) -> None:
        image = nibabel.load(file)
        self.hu = np.asarray(image.dataobj, np.float32)
        # The patient has left the CT's couch.
        parts, _ = ndimage.label(ndimage.binary_opening(self.hu > -500, iterations=2))
        body = parts == np.argmax(np.bincount(parts.ravel())[1:]) + 1
        body = ndimage.binary_fill_holes(body, np.ones((3, 3, 1)))
        self.hu[~ndimage.binary_dilation(body, iterations=2)] = -1000
        self.voxel_from_volume = np.linalg.inv(np.diag([-1, -1, 1, 1]) @ image.affine)
        self.corner = places.min(0) - (40, 55, 25)
        nodes = np.indices(((places.max(0) + (40, 35, 25) - self.corner) / SURFACE_MM).astype(int))
        values = self.sample(self.corner + SURFACE_MM * np.moveaxis(nodes, 0, -1))
        # Marrow is what the cortex encloses in a slice and is denser than the canal.
        bone = ndimage.binary_closing(values > 200, iterations=2)
        holes, count = ndimage.label(~bone, structure=np.pad(np.ones((3, 3, 1)), ((0, 0), (0, 0), (1, 1))))
        bone |= np.append(False, ndimage.median(values, holes, np.arange(1, count + 1)) > 100)[holes]
        outside, inside = (ndimage.distance_transform_edt(own, SURFACE_MM) for own in (~bone, bone))
        self.distance = np.where(bone, SURFACE_MM / 2 - inside, outside - SURFACE_MM / 2)

    def sample(self, points: Array) -> Array:
        """The body goes on beyond the first and the last slice, as their mirror image."""
        voxels = np.moveaxis(moved(self.voxel_from_volume, points), -1, 0)
        last = self.hu.shape[2] - 1
        voxels[2] = last - np.abs(last - np.abs(voxels[2]))
        return np.asarray(ndimage.map_coordinates(self.hu, voxels, order=1, cval=-1000))

    def depth_at(self, points: Array) -> Array:
        nodes = np.moveaxis((points - self.corner) / SURFACE_MM, -1, 0)
        return np.asarray(ndimage.map_coordinates(self.distance, nodes, order=1, mode="nearest"))

    def entry_mm(self, screw: Screw) -> float:
        """Where its axis first enters bone for a diameter or more."""
        along = np.arange(0, screw.length, 0.1)
        inside = self.depth_at(screw.base + along[:, None] * screw.direction) < 0
        stays = np.lib.stride_tricks.sliding_window_view(inside, round(screw.diameter / 0.1)).all(1)
        return float(along[np.argmax(stays)])

    def breach_mm(self, screw: Screw, first_mm: float) -> float:
        along = np.append(np.arange(first_mm, screw.length, 0.3), screw.length)[:, None, None]
        angles = np.linspace(0, 2 * np.pi, 36, endpoint=False)
        ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]) @ frame_along(screw.direction).T
        return float(self.depth_at(screw.base + along * screw.direction + screw.radius_at(along) * ring).max())

    def best_path(self, canal: Array, side: int, diameter: float) -> Screw:
        """The one through the pedicle beside a spinal canal that stays deepest in the bone."""

        def screw_of(x: Array) -> Screw:
            direction = np.array([-side * np.tan(x[2]), -1, -np.tan(x[3])])
            direction /= np.linalg.norm(direction)
            return Screw(canal + (side * x[0], 0, x[1]) - 16 * direction, direction, 40, diameter)

        limits = [(8, 13), (-3, 4), (0.05, 0.3), (-0.1, 0.3)]
        best = optimize.differential_evolution(lambda x: self.breach_mm(screw_of(x), 11), limits, seed=0, maxiter=25)
        return screw_of(best.x)

    def lines(self, projection: Array) -> Array:
        """Each pixel's path through water and through mineral, in mm."""
        inverse = np.linalg.inv(projection[:, :3])
        source = -inverse @ projection[:, 3]
        v, u = np.indices((PIXELS, PIXELS))
        rays = np.stack([u, v, np.ones_like(u)], -1) @ inverse.T
        total = np.zeros((2, PIXELS, PIXELS))
        step = 1.3
        for depth in np.arange(-230, 230, step) + SOURCE_TO_ISOCENTRE_MM:
            hu = self.sample(source + depth * rays)
            total += np.maximum(1 + hu / 1000, 0), np.maximum(hu - 100, 0) / 1000
        return np.asarray(total * step * np.linalg.norm(rays, axis=-1))


def c_arm(isocentre: Array, primary: float, secondary: float, errors: Array | None = None) -> Array:
    """`errors` are a shift in mm, a rotation in degrees, and shares of the focal length and of the image."""
    off = np.zeros(9) if errors is None else errors
    turn = Rotation.from_euler("ZX", [primary, secondary], degrees=True).as_matrix()
    rows = np.array([[1.0, 0, 0], [0, 0, -1], [0, -1, 0]]) @ turn.T
    rows = rows @ Rotation.from_rotvec(off[3:6], degrees=True).as_matrix()
    source = isocentre + off[:3] - SOURCE_TO_ISOCENTRE_MM * rows[2]
    focal = SOURCE_TO_DETECTOR_MM / PIXEL_MM * (1 + off[6])
    middle = (PIXELS - 1) / 2 + PIXELS * off[7:]
    intrinsics = np.array([[focal, 0, middle[0]], [0, focal, middle[1]], [0, 0, 1]])
    return np.asarray(intrinsics @ np.column_stack([rows, -rows @ source]))


@cache
def lattice(radius: float, first: float, last: float) -> Array:
    across = np.arange(-radius, radius, CLOUD_MM)
    points = np.stack(np.meshgrid(across, across, np.arange(first, last, CLOUD_MM)), -1).reshape(-1, 3)
    points += np.random.default_rng(0).uniform(-0.25, 0.25, points.shape) * CLOUD_MM
    return np.asarray(points[np.hypot(points[:, 0], points[:, 1]) < radius])


def cloud_of(screw: Screw, tilt: Array) -> tuple[Array, Array]:
    """Its points, and the middle of its tulip."""
    shaft = lattice(screw.diameter / 2, 0, screw.length)
    phase = (shaft[:, 2] / 2.6 + np.arctan2(shaft[:, 1], shaft[:, 0]) / (2 * np.pi)) % 1
    crest = np.clip(1 - np.abs(phase - 0.5) / 0.25, 0, 1)
    shaft = shaft[np.hypot(shaft[:, 0], shaft[:, 1]) < screw.radius_at(shaft[:, 2]) * (0.68 + 0.32 * crest)]
    head = lattice(5.8, -13, 0)
    off_axis = np.hypot(head[:, 0], head[:, 1])
    is_cup = off_axis < 5.8 + np.minimum(0, -3 - head[:, 2]) * 0.8
    is_open = (head[:, 2] < -7) & ((off_axis < 3.8) | (np.abs(head[:, 0]) < 2.8))
    pivot = np.array([0, 0, -3])
    tilted = Rotation.from_rotvec(tilt, degrees=True)
    head = tilted.apply(head[is_cup & ~is_open] - pivot) + pivot
    frame = frame_along(screw.direction)
    return screw.base + np.vstack([shaft, head]) @ frame.T, screw.base + frame @ (pivot + tilted.apply([0, 0, -7]))


def rod_through(places: Array) -> Array:
    clouds = []
    for first, last in zip(places, places[1:], strict=False):
        length = float(np.linalg.norm(last - first))
        points = lattice(2.75, 0, 40)
        clouds.append(first + points[points[:, 2] < length] @ frame_along((last - first) / length).T)
    return np.vstack(clouds)


def metal_path(cloud: Array, projection: Array) -> Array:
    """In mm, at twice the detector's resolution."""
    seen = cloud @ projection[:, :3].T + projection[:, 3]
    u, v = (2 * seen[:, :2] / seen[:, 2:] + 1).astype(int).T
    side = 2 * PIXELS
    inside = (u >= 0) & (v >= 0) & (u < side) & (v < side)
    weights = CLOUD_MM**3 / (seen[:, 2] * PIXEL_MM / 2 / SOURCE_TO_DETECTOR_MM) ** 2
    path = np.bincount((v * side + u)[inside], weights[inside], side * side).reshape(side, side)
    return np.asarray(ndimage.gaussian_filter(path, 0.6))


def exposed(lines: Array, metal: Array, photons: float, scatter: float, random: np.random.Generator) -> Array:
    """Counts. `photons` reach a pixel behind the spine, where `scatter` is its ratio to the primary beam."""
    beam = np.zeros((PIXELS, PIXELS))
    for share, water, mineral, titanium in zip(SPECTRUM, WATER, MINERAL, TITANIUM, strict=True):
        passing = np.exp(-titanium * metal).reshape(PIXELS, 2, PIXELS, 2).mean((1, 3))
        beam += share * passing * np.exp(-water * lines[0] - mineral * lines[1])
    middle = slice(PIXELS // 2 - 40, PIXELS // 2 + 40)
    glow = ndimage.uniform_filter(ndimage.uniform_filter(-beam * np.log(beam + 1e-12), 121), 121)
    beam = ndimage.gaussian_filter(beam, 0.7)
    primary = np.median(beam[middle, middle])
    beam += glow * scatter * primary / np.median(glow[middle, middle])
    return np.asarray(random.poisson(beam * photons / primary), float)
