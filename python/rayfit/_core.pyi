from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

version: str
array_prefix: str

class InputError(ValueError): ...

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

class TrackFiles:
    def __init__(
        self,
        folder: Path,
        smooth: float,
        cutoff_hz: float | None,
        trusted_only: bool,
        objects: list[str],
        movie: Path | None,
        /,
    ) -> None: ...

class OpenCase:
    def __init__(self, file: Path, json: str, arrays: _NamedArrays, device: str, export: Path | None, /) -> None: ...
    def set_views(self, json: str, arrays: _NamedArrays, /) -> None: ...
    def choices(self) -> list[str]: ...
    def device(self) -> str: ...
    def info(self) -> str: ...
    def volume(self, index: int, /) -> tuple[NDArray[np.float32], float]: ...
    def xray(self, view: int, longest_side: int, /) -> tuple[NDArray[np.float32], NDArray[np.float32], list[float]]: ...
    def render(self, view: int, poses: NDArray[np.float64], /) -> NDArray[np.float32]: ...
    def score(self, poses: NDArray[np.float64], index: int, level: int, settings: str, /) -> list[float]: ...
    def run(
        self,
        starts: NDArray[np.float64],
        settings: str,
        progress: Callable[[str, str, float, list[float]], None],
        exports: Exports,
        /,
    ) -> str: ...
    def track(
        self,
        files: TrackFiles | None,
        first: int | None,
        last: int | None,
        settings: str,
        progress: Callable[[int, str], None],
        /,
    ) -> list[tuple[str, list[float]]]: ...

ray_planes: int
scratch_bytes: int
patch_side: int
flat_energy: float

def noise_floor(median_energy: float, /) -> float: ...
def open_tensor_device(gpu: int | None, /) -> TensorDevice: ...

_Items = tuple[int, int]
_Shape = Sequence[int]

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
        self, volume: TensorVolume, poses: _Items, cameras: _Items, shape: _Shape, derivatives: bool, /, *addresses: int
    ) -> None: ...
    def pull_back_projection(
        self, volume: TensorVolume, poses: _Items, cameras: _Items, shape: _Shape, /, *addresses: int
    ) -> None: ...
    def correlate(
        self, drrs: _Items, xrays: _Items, gains: _Items, shape: _Shape, floor: float, /, *addresses: int
    ) -> None: ...
    def pull_back_correlation(self, shape: _Shape, /, *addresses: int) -> None: ...
