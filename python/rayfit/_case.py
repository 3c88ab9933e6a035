"""A case, open on a device."""

import json
import os
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rayfit._core import InputError, OpenCase
from rayfit._images import Arrays, to_json
from rayfit._results import Progress, Result, Track, parse_result, parse_track


def _matrices(poses: ArrayLike | None) -> NDArray[np.float64]:
    matrices = np.empty((0, 4, 4)) if poses is None else np.asarray(poses, np.float64)
    if matrices.ndim not in (2, 3) or matrices.shape[-2:] != (4, 4):
        raise InputError(f"expected 4x4 poses, not the shape {matrices.shape}")
    return np.ascontiguousarray(matrices.reshape(-1, 4, 4))


class Case:
    """A case file, or the same keys as arguments.

    Where the file has the path of a volume or an image, an argument may have a NumPy array or a SimpleITK image.
    An array is indexed [z, y, x] or [row, column], and a volume's needs "spacing_mm" or "volume_from_voxel".
    Every method releases the GIL, and takes a case's settings as keywords where they matter.
    """

    def __init__(
        self,
        file: str | os.PathLike[str] | None = None,
        *,
        objects: Sequence[Mapping[str, Any]] = (),
        views: Sequence[Mapping[str, Any]] = (),
        device: str = "auto",
        **other_keys: Any,
    ) -> None:
        self._lock = threading.Lock()
        if file is not None:
            if objects or views or other_keys:
                raise InputError("give a case file or its keys, not both")
            self._open = OpenCase(Path(os.path.abspath(file)), "", [], device)
        else:
            arrays = Arrays()
            document = {
                "rayfit_case": 1,
                "objects": [arrays.object_entry(entry, f"objects[{i}]") for i, entry in enumerate(objects)],
                "views": [arrays.view_entry(entry, f"views[{i}]") for i, entry in enumerate(views)],
            }
            self._open = OpenCase(Path.cwd() / "the case", to_json(document | other_keys), arrays.named, device)
        for warning in self.info["warnings"]:
            warnings.warn(warning, stacklevel=2)

    @contextmanager
    def _alone(self) -> Iterator[OpenCase]:
        if not self._lock.acquire(blocking=False):
            raise RuntimeError("this case is in use; give each thread a Case of its own")
        try:
            yield self._open
        finally:
            self._lock.release()

    @property
    def device(self) -> str:
        """The device in use: cpu, cuda or cuda:N."""
        return self._open.device()

    @property
    def info(self) -> dict[str, Any]:
        """How the case was understood, as `rayfit info --json` gives it."""
        return dict(json.loads(self._open.info()))

    def render(self, view: int = 0, poses: ArrayLike | None = None) -> NDArray[np.float32]:
        """The DRR of a view in mm, with one `world_from_volume` for each object or else their initial poses."""
        with self._alone() as case:
            return case.render(view, _matrices(poses))

    def score(self, poses: ArrayLike, *, object: int = 0, level: int = 2, **settings: Any) -> NDArray[np.float64]:
        """Scores many poses of one object in batches; higher is better. Each level from 0 to 2 is finer."""
        with self._alone() as case:
            return np.array(case.score(_matrices(poses), object, level, to_json(settings)))

    def register(
        self, initial: ArrayLike | None = None, *, progress: Callable[[Progress], object] | None = None, **settings: Any
    ) -> Result:
        """Finds the poses, from one `initial` pose for each object or else as the case says.

        `progress` is called on another thread. An exception from it ends the run, and comes out here.
        """

        def report(name: str, stage: str, score: float, pose: list[float]) -> None:
            if progress:
                progress(Progress(name, stage, score, np.reshape(pose, (4, 4))))

        with self._alone() as case:
            return parse_result(case.run(_matrices(initial), to_json(settings), report))

    def track(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        progress: Callable[[int], object] | None = None,
        **settings: Any,
    ) -> Track:
        """Follows the objects through the views' frames, and tells `progress` each frame's number.

        A `folder` gets the files of `rayfit track`, and a second call carries on from its checkpoint.
        """

        def report(frame: int, error: str) -> None:
            if error:
                warnings.warn(f"frame {frame} is left out: {error}", stacklevel=1)
            if progress:
                progress(frame)

        with self._alone() as case:
            points = case.track(Path(folder) if folder else None, to_json(settings), report)
        return parse_track(points, [entry["name"] for entry in self.info["objects"]])
