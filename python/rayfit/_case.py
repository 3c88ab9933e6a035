"""A case, open on a device."""

import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rayfit._copies import require_same_files
from rayfit._core import Exports, InputError, OpenCase, TrackRequest
from rayfit._curves import parse_curves
from rayfit._images import Arrays, to_json
from rayfit._results import Label, Progress, Result, Track, Volume, Xray, parse_result, parse_track
from rayfit._stream import Answer, answers_of
from rayfit._warnings import warn

_File = str | os.PathLike[str]
_LEAST_SHARE = 0.99  # of a shrunk pixel that must be unmasked


def _case_json(
    objects: Sequence[Mapping[str, Any]], views: Sequence[Mapping[str, Any]], other_keys: dict[str, Any], arrays: Arrays
) -> str:
    document = {
        "rayfit_case": 1,
        "objects": [arrays.object_entry(entry, f"objects[{i}]") for i, entry in enumerate(objects)],
        "views": [arrays.view_entry(entry, f"views[{i}]") for i, entry in enumerate(views)],
    }
    return to_json(document | other_keys)


def _matrices(poses: ArrayLike | None) -> NDArray[np.float64]:
    matrices = np.empty((0, 4, 4)) if poses is None else np.asarray(poses, np.float64)
    if matrices.ndim not in (2, 3) or matrices.shape[-2:] != (4, 4):
        raise InputError(f"expected 4x4 poses, not the shape {matrices.shape}")
    return np.ascontiguousarray(matrices.reshape(-1, 4, 4))


def _names(objects: str | Sequence[str]) -> list[str]:
    return [objects] if isinstance(objects, str) else list(objects)


def _path(file: _File | None) -> Path | None:
    return Path(file) if file else None


class Case:
    """A case file, or the same keys as arguments.

    Where the file has the path of a volume or an image, an argument may have a NumPy array or a SimpleITK image.
    An array is indexed [z, y, x] or [row, column], and a volume's needs "spacing_mm" or "volume_from_voxel".
    A `folder` that a planning system exported gives the CT, plan, structures and RT Images that the keys leave out.
    If it holds several days, `fraction` is the date of one.
    Every method that computes releases the GIL, and takes a case's settings as keywords where they matter.
    """

    def __init__(
        self,
        file: _File | None = None,
        *,
        objects: Sequence[Mapping[str, Any]] = (),
        views: Sequence[Mapping[str, Any]] = (),
        folder: _File | None = None,
        fraction: str = "",
        device: str = "auto",
        **other_keys: Any,
    ) -> None:
        """Reads every file. `device` is "auto", "cpu", "cuda" or "cuda:N"."""
        if fraction and not folder:
            raise InputError("a fraction is one of a folder's")
        if file is not None:
            if objects or views or folder or other_keys:
                raise InputError("give a case file or its keys, not both")
            self._start((Path(os.path.abspath(file)), "", [], device, None, ""))
        else:
            arrays = Arrays()
            text = _case_json(objects, views, other_keys, arrays)
            export = Path(os.path.abspath(folder)) if folder else None
            self._start((Path.cwd() / "the case", text, arrays.named, device, export, fraction))
        warn(self._open.warnings())

    def _start(self, given: tuple[Any, ...], views: tuple[Any, ...] | None = None) -> None:
        self._lock = threading.Lock()
        self._given, self._views = given, views
        self._open = OpenCase(*given)
        if views:
            self._open.set_views(*views)

    def __getstate__(self) -> tuple[Any, ...]:
        """What it was given: arrays by their values, and files by their names."""
        if self._open.has_fitted_cameras():
            raise InputError(
                "a pickle cannot hold the cameras that this case has fitted; pickle it before it registers"
            )
        return self._given, self._views, self._open.hashes()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        """Reads the files again."""
        given, views, hashes = state
        self._start(given, views)
        require_same_files(hashes, self._open.hashes(), "Case")

    def _entry(self, kind: str, index: int) -> dict[str, Any]:
        entries = self.info[kind + "s"]
        if not 0 <= index < len(entries):
            raise InputError(f"there is no {kind} {index}: the {len(entries)} {kind}s count from 0")
        return dict(entries[index])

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
    def choices(self) -> list[str]:
        """Which of the `folder`'s files were taken, and which were passed over."""
        return self._open.choices()

    @property
    def info(self) -> dict[str, Any]:
        """How the case was understood, as `rayfit info --json` gives it."""
        return dict(json.loads(self._open.info()))

    @property
    def labels(self) -> list[Label]:
        """The channels of `render`: for each object what is unlabelled, and then its segmentation's labels."""
        return [Label(value, name, owner) for owner, value, name in self._open.labels()]

    def set_views(self, views: Sequence[Mapping[str, Any]]) -> None:
        """Brings new X-rays, while the volumes stay on the device. If they are refused, the old ones stay too."""
        arrays = Arrays()
        given = Path.cwd() / "the views", _case_json((), views, {}, arrays), arrays.named
        with self._alone() as case:
            case.set_views(*given)
            self._views = given
        warn(self._open.warnings())

    def volume(self, object: int = 0) -> Volume:
        """A copy of an object's voxels."""
        with self._alone() as case:
            entry = self._entry("object", object)
            voxels, opacity = case.volume(object)
        return Volume(voxels, np.array(entry["volume_from_voxel"]), entry["units"], opacity)

    def xray(self, view: int = 0, longest_side: int = 256) -> Xray:
        """A view's image and camera, shrunk to at most `longest_side` pixels across."""
        if longest_side < 1:
            raise InputError(f"longest_side must be positive, and is {longest_side}")
        with self._alone() as case:
            if self._entry("view", view)["intensity_is_guess"]:
                warn([("bad-input", f'view {view} states no "intensity", so whether bone is dark is a guess')])
            attenuation, shares, projection, travel = case.xray(view, longest_side)
        return Xray(attenuation, shares > _LEAST_SHARE, np.reshape(projection, (3, 4)), travel)

    def render(
        self, view: int = 0, poses: ArrayLike | None = None, *, labels: str | None = None
    ) -> NDArray[np.float32]:
        """The DRR of a view in mm, with one `world_from_volume` for each object or else their initial poses.

        Given poses are drawn through the cameras that the last registration fitted, if it fitted any, since they hold
        only with those. `score` and `xray` use the same cameras.
        Poses of the shape (B, objects, 4, 4) give a batch. With `labels` of "share" or "path", a DRR has a channel for
        each of the case's `labels`, which holds its share of the DRR or the path through it.
        """
        is_batch = poses is not None and np.ndim(poses) == 4
        batch = np.asarray(poses) if is_batch else [poses]
        if is_batch and np.size(np.asarray(poses)) == 0:
            raise InputError("a batch needs at least one pose")
        with self._alone() as case:
            drrs = [
                case.render(view, own) if labels is None else case.render_labels(view, own, labels)
                for own in map(_matrices, batch)
            ]
        return np.stack(drrs) if is_batch else drrs[0]

    def score(self, poses: ArrayLike, *, object: int = 0, level: int = 2, **settings: Any) -> NDArray[np.float64]:
        """Scores many poses of one object in batches; higher is better. Each level from 0 to 2 is finer."""
        with self._alone() as case:
            return np.array(case.score(_matrices(poses), object, level, to_json(settings)))

    def register(
        self,
        initial: ArrayLike | None = None,
        *,
        progress: Callable[[Progress], object] | None = None,
        objects: str | Sequence[str] = (),
        stay_near: bool = False,
        output: _File | None = None,
        report: _File | None = None,
        overlay: _File | None = None,
        export: _File | Sequence[_File] | None = None,
        bend_field: _File | None = None,
        bent_volume: _File | None = None,
        metric_images: _File | None = None,
        labels: _File | None = None,
        identify: bool = False,
        with_doubtful: bool = False,
        **settings: Any,
    ) -> Result:
        """Finds the poses, from one `initial` pose for each object or else as the case says.

        With `objects`, only those are fitted, and the others are drawn in where they stand. With `stay_near`, an object
        whose best fit lies far from its initial pose is left there. The rest are the flags of `rayfit register`.
        `progress` is called on another thread. An exception from it ends the run, and comes out here.
        """
        exports = Exports()
        exports.export = [Path(file) for file in ([export] if isinstance(export, str | os.PathLike) else export or ())]
        exports.identify = identify
        exports.with_doubtful = with_doubtful
        files = dict(output=output, report=report, overlay=overlay, bend_field=bend_field, bent_volume=bent_volume)
        for name, file in (files | dict(metric_images=metric_images, labels=labels)).items():
            if file is not None:
                setattr(exports, name, Path(file))

        def tell(name: str, stage: str, score: float, pose: list[float]) -> None:
            if progress:
                progress(Progress(name, stage, score, np.reshape(pose, (4, 4))))

        with self._alone() as case:
            text, told = case.run(_matrices(initial), to_json(settings), _names(objects), stay_near, exports, tell)
        warn(told)
        return parse_result(text)

    def track(
        self,
        folder: _File | None = None,
        *,
        progress: Callable[[int], object] | None = None,
        first: int | None = None,
        last: int | None = None,
        objects: str | Sequence[str] = (),
        cutoff_hz: float | None = None,
        smooth: float = 0,
        trusted_only: bool = False,
        with_doubtful: bool = False,
        movie: _File | None = None,
        maps: Sequence[int] = (),
        **settings: Any,
    ) -> Track:
        """Follows the objects through the views' frames, and tells `progress` each frame's number.

        A `folder` gets the files of `rayfit track`, and a second call carries on from its checkpoint.
        The other arguments are that command's flags, and those from `cutoff_hz` on need the folder.
        """
        request = TrackRequest(
            _path(folder), _names(objects), smooth, cutoff_hz, trusted_only, with_doubtful, _path(movie), list(maps)
        )

        def report(frame: int, error: str) -> None:
            if error:
                warn([("unreadable-file", f"frame {frame} is left out: {error}")])
            if progress:
                progress(frame)

        with self._alone() as case:
            points, curves, told = case.track(request, first, last, to_json(settings), report)
        warn(told)
        return parse_track(points, [entry["name"] for entry in self.info["objects"]], parse_curves(curves))

    def follow(
        self,
        frames: Iterable[Any],
        *,
        live: bool = False,
        folder: _File | None = None,
        reference: _File | None = None,
        tolerance_mm: float | None = None,
        tolerance_degrees: float | None = None,
        **settings: Any,
    ) -> Iterator[Answer]:
        """Follows the objects through frames that come one by one, and yields an answer to each.

        A frame is a `Frame`, or just its images. The case's views lend their sizes and cameras. If the frames are
        `live`, another thread takes them as they come, and only the newest is answered. The rest are the flags of
        `rayfit serve`; a `folder` gets its table.
        """
        with self._alone() as case:
            about = os.fspath(reference or "")
            stream = case.stream(to_json(settings), _path(folder), about, tolerance_mm, tolerance_degrees, live)
        return answers_of(stream, frames, live, self._open.warnings())

    def import_track(
        self,
        poses: _File,
        folder: _File | None = None,
        *,
        object: str | None = None,
        first: int | None = None,
        last: int | None = None,
        cutoff_hz: float | None = None,
        smooth: float = 0,
        trusted_only: bool = False,
        with_doubtful: bool = False,
        movie: _File | None = None,
        maps: Sequence[int] = (),
    ) -> Track:
        """Reads a poses.csv, Autoscoper's .tra or JointTrack's .jts as a track of this case.

        A `folder` gets the files of `rayfit kinematics`, whose flags the other arguments are.
        """
        request = TrackRequest(
            _path(folder),
            _names(object or ()),
            smooth,
            cutoff_hz,
            trusted_only,
            with_doubtful,
            _path(movie),
            list(maps),
        )
        with self._alone() as case:
            points, curves, told = case.import_track(request, first, last, Path(poses))
        warn(told)
        return parse_track(points, [entry["name"] for entry in self.info["objects"]], parse_curves(curves))
