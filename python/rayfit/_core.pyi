from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

version: str
array_prefix: str

class InputError(ValueError):
    """A bad file, option or request. The message names the file and the cause."""

    code: str
    """What kind of fault it is, such as "missing-file". Unlike the message, a code never changes."""

_Told = list[tuple[str, str]]
_BatchRow = tuple[str, str, str, str]
_Curve = tuple[list[str], list[float], list[str]]
_TrackPoint = tuple[str, list[float], list[str], float, float, float, list[float], list[float]]

def remedy_of_reason(code: str, /) -> str: ...
def plot(trials: list[Path], curves: list[str], against: str, labels: list[str], output: Path, /) -> _Told: ...
def motion(
    source: Path, fraction: str, common: str, folder: Path | None, pdf: bool, identify: bool, device: str, /
) -> tuple[str, _Told]: ...
def commission(
    paths: list[Path | None], ball_mm: float, stereotactic: bool, common: str, pdf: bool, device: str, /
) -> tuple[str, _Told]: ...
def batch(
    sources: list[Path],
    folder: Path,
    settings: str,
    reports: bool,
    shard: str,
    device: str,
    common: str,
    pdf: bool,
    labels: bool,
    progress: Callable[[_BatchRow], None],
    /,
) -> tuple[list[_BatchRow], _Told]: ...
def locate(
    result: str, file: Path, clicks: list[tuple[int, float, float]], index: int, click_error: float, /
) -> str: ...

_NamedArrays = list[tuple[str, NDArray[Any], NDArray[np.float64]]]

class Exports:
    output: Path
    report: Path
    overlay: Path
    export: list[Path]
    bend_field: Path
    bent_volume: Path
    metric_images: Path
    labels: Path
    identify: bool
    with_doubtful: bool

class TrackRequest:
    def __init__(
        self,
        folder: Path | None,
        objects: list[str],
        smooth: float,
        cutoff_hz: float | None,
        trusted_only: bool,
        with_doubtful: bool,
        movie: Path | None,
        maps: list[int],
        /,
    ) -> None: ...

class Stream:
    def put(self, time: float, images: list[Path], arrays: _NamedArrays, projections: list[list[float]], /) -> None: ...
    def close(self) -> None: ...
    def next(self) -> tuple[str, _Told]: ...

class OpenCase:
    def __init__(
        self, file: Path, json: str, arrays: _NamedArrays, device: str, export: Path | None, fraction: str, /
    ) -> None: ...
    def set_views(self, file: Path, json: str, arrays: _NamedArrays, /) -> None: ...
    def choices(self) -> list[str]: ...
    def device(self) -> str: ...
    def info(self) -> str: ...
    def volume(self, index: int, /) -> tuple[NDArray[np.float32], float]: ...
    def xray(
        self, view: int, longest_side: int, /
    ) -> tuple[NDArray[np.float32], NDArray[np.float32], list[float], str]: ...
    def render(self, view: int, poses: NDArray[np.float64], /) -> NDArray[np.float32]: ...
    def render_labels(self, view: int, poses: NDArray[np.float64], measure: str, /) -> NDArray[np.float32]: ...
    def labels(self) -> list[tuple[int, int, str]]: ...
    def regions(self, index: int, /) -> _Regions: ...
    def hashes(self) -> dict[Path, str]: ...
    def has_fitted_cameras(self) -> bool: ...
    def score(self, poses: NDArray[np.float64], index: int, level: int, settings: str, /) -> list[float]: ...
    def warnings(self) -> _Told: ...
    def run(
        self,
        initial: NDArray[np.float64],
        settings: str,
        objects: list[str],
        stay_near: bool,
        exports: Exports,
        progress: Callable[[str, str, float, list[float]], None],
        /,
    ) -> tuple[str, _Told]: ...
    def stream(
        self, settings: str, folder: Path | None, reference: str, mm: float | None, degrees: float | None, live: bool, /
    ) -> Stream: ...
    def track(
        self,
        request: TrackRequest,
        first: int | None,
        last: int | None,
        settings: str,
        progress: Callable[[int, str], None],
        /,
    ) -> tuple[list[_TrackPoint], list[_Curve], _Told]: ...
    def import_track(
        self, request: TrackRequest, first: int | None, last: int | None, poses: Path, /
    ) -> tuple[list[_TrackPoint], list[_Curve], _Told]: ...

ray_planes: int
scratch_bytes: int
patch_side: int
flat_energy: float

def noise_floor(median_energy: float, /) -> float: ...
def open_tensor_device(name: str, /) -> TensorDevice: ...

_Items = tuple[int, int]
_Shape = Sequence[int]

_Rows = list[list[float]]
_Regions = tuple[bytes, list[list[int]], list[tuple[int, str]], list[tuple[int, str]]]
_Subject = tuple[Path, Path | None, Path | None]

def value_rules(units: str, tissue: str, /) -> list[float]: ...
def regions_from(
    size: _Shape, volume_from_voxel: _Rows, file: Path | None, layers: list[tuple[int, _Shape, _Rows]], /
) -> tuple[_Regions, _Told]: ...
def exposure_bytes(shape: _Shape, /) -> int: ...
def expose(
    device: TensorDevice, paths: list[_Items], rows: _Rows, seed: int, shape: _Shape, /, *addresses: int
) -> None: ...
def subjects_in(table: Path, /) -> tuple[list[_Subject], _Told]: ...
def dataset_recipe(
    subjects: list[_Subject], tools: list[Path], material: str, size: int, seed: int, ranges: dict[str, list[float]], /
) -> DatasetRecipe: ...

class DatasetRecipe:
    def hashes(self) -> dict[Path, str]: ...

class OpenDataset:
    def __init__(self, recipe: DatasetRecipe, device: TensorDevice, /) -> None: ...
    def warnings(self) -> _Told: ...
    def landmarks(self) -> list[str]: ...
    def labels(self) -> list[tuple[int, str]]: ...
    def draw(self, indices: list[int], /, *addresses: int) -> list[float]: ...

class TensorVolume: ...

class TensorDevice:
    def upload(
        self,
        voxels: int,
        size: _Shape,
        highest: float,
        volume_from_voxel: list[list[float]],
        units: str,
        tissue: str,
        opacity: float,
        stream: int,
        /,
    ) -> TensorVolume: ...
    def project(
        self,
        volume: TensorVolume,
        poses: _Items,
        cameras: _Items,
        shape: _Shape,
        travel: str,
        derivatives: bool,
        /,
        *addresses: int,
    ) -> None: ...
    def pull_back_projection(
        self, volume: TensorVolume, poses: _Items, cameras: _Items, shape: _Shape, travel: str, /, *addresses: int
    ) -> None: ...
    def back_project(self, volume: TensorVolume, shape: _Shape, /, *addresses: int) -> None: ...
    def upload_with_labels(
        self,
        voxels: int,
        size: _Shape,
        volume_from_voxel: _Rows,
        units: str,
        tissue: str,
        regions: _Regions,
        channels: list[list[int]],
        stream: int,
        /,
    ) -> TensorVolume: ...
    def project_labels(
        self,
        volume: TensorVolume,
        poses: _Items,
        cameras: _Items,
        shape: _Shape,
        travel: str,
        measure: str,
        channels: int,
        /,
        *addresses: int,
    ) -> None: ...
    def pull_back_labels(
        self,
        volume: TensorVolume,
        poses: _Items,
        cameras: _Items,
        shape: _Shape,
        travel: str,
        measure: str,
        channels: int,
        /,
        *addresses: int,
    ) -> None: ...
    def correlate(
        self, drrs: _Items, xrays: _Items, gains: _Items, shape: _Shape, floor: float, /, *addresses: int
    ) -> None: ...
    def pull_back_correlation(self, shape: _Shape, /, *addresses: int) -> None: ...
