from collections.abc import Callable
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

class OpenCase:
    def __init__(
        self, file: Path, json: str, arrays: list[tuple[str, NDArray[Any], NDArray[np.float64]]], device: str, /
    ) -> None: ...
    def device(self) -> str: ...
    def info(self) -> str: ...
    def render(self, view: int, poses: NDArray[np.float64], /) -> NDArray[np.float32]: ...
    def score(self, poses: NDArray[np.float64], index: int, level: int, settings: str, /) -> list[float]: ...
    def run(
        self, starts: NDArray[np.float64], settings: str, progress: Callable[[str, str, float, list[float]], None], /
    ) -> str: ...
    def track(
        self, folder: Path | None, settings: str, progress: Callable[[int, str], None], /
    ) -> list[tuple[str, list[float]]]: ...
