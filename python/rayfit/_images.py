"""Turns the arguments of a case into its JSON, with arrays and SimpleITK images standing in it by name."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayfit._core import InputError, array_prefix

_KEPT_TYPES = (np.uint8, np.int16, np.uint16, np.float32)


def _refuse_non_finite(value: object, place: str) -> None:
    """JSON has no such numbers, and its parser could not say where they came from."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            _refuse_non_finite(item, f"{place}.{key}" if place else str(key))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            _refuse_non_finite(item, f"{place}[{index}]")
    elif isinstance(value, np.ndarray | np.generic):
        _refuse_non_finite(value.tolist(), place)
    elif isinstance(value, float) and not np.isfinite(value):
        raise InputError(f"{place}: expected finite numbers")


def to_json(value: object) -> str:
    """With arrays as lists, and paths as text."""

    def plain(item: object) -> object:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        raise TypeError(f"a case cannot hold a {type(item).__name__}")

    _refuse_non_finite(value, "")
    # Bytes of a name that are not UTF-8 reach the engine as private characters, since JSON has no lone surrogates.
    text = json.dumps(value, default=plain, ensure_ascii=False)
    return text.translate({0xDC00 + byte: 0xEF00 + byte for byte in range(0x80, 0x100)})


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _pixels_of(image: Any) -> NDArray[Any]:
    if hasattr(image, "GetDirection"):
        import SimpleITK

        if image.GetNumberOfComponentsPerPixel() != 1:
            raise InputError("a SimpleITK image must have one value for each pixel")
        return np.asarray(SimpleITK.GetArrayFromImage(image))
    return np.asarray(image)


def _frame_of(volume: Any) -> NDArray[np.float64] | None:
    """The `volume_from_voxel` of a three-dimensional SimpleITK image."""
    if not hasattr(volume, "GetDirection") or volume.GetDimension() != 3:
        return None
    frame = np.eye(4)
    frame[:3, :3] = np.reshape(volume.GetDirection(), (3, 3)) * volume.GetSpacing()
    frame[:3, 3] = volume.GetOrigin()
    return frame


class Arrays:
    """The arrays of one case. Each is a copy, so that the caller is free to change the original."""

    def __init__(self) -> None:
        """There are none at first."""
        self.named: list[tuple[str, NDArray[Any], NDArray[np.float64]]] = []

    def object_entry(self, given: Mapping[str, Any], place: str) -> dict[str, Any]:
        """The object's keys, with its arrays by their names."""
        entry = dict(given)
        if "volume" in entry and not _is_path(entry["volume"]):
            frame = _frame_of(entry["volume"])
            if frame is None and "volume_from_voxel" in entry:
                frame = np.asarray(entry.pop("volume_from_voxel"), float)
            elif frame is None and "spacing_mm" in entry:
                spacing = np.asarray(entry.pop("spacing_mm"), float)
                if spacing.shape != (3,) or not (spacing > 0).all():
                    raise InputError(f"{place}.spacing_mm: expected three numbers above 0")
                frame = np.diag([*spacing, 1.0])
            if frame is None or frame.shape != (4, 4) or not abs(np.linalg.det(frame)) > 0:
                raise InputError(f'{place}: an array needs "spacing_mm", or an invertible 4x4 "volume_from_voxel"')
            entry["volume"] = self._stack(entry["volume"], f"{place}.volume", frame)
        label = entry.get("label")
        if isinstance(label, Mapping) and label.get("file") is not None and not _is_path(label["file"]):
            entry["label"] = {**label, "file": self._stack(label["file"], f"{place}.label", _frame_of(label["file"]))}
        if (labels := entry.get("segmentation")) is not None and not _is_path(labels):
            entry["segmentation"] = self._stack(labels, f"{place}.segmentation", _frame_of(labels))
        for key in ("initial", "truth"):
            if entry.get(key) is not None and not isinstance(entry[key], Mapping):
                entry[key] = {"file" if _is_path(entry[key]) else "world_from_volume": entry[key]}
        return entry

    def view_entry(self, given: Mapping[str, Any], place: str) -> dict[str, Any]:
        """The view's keys, with its arrays by their names."""
        entry = dict(given)
        for key in ("image", "mask"):
            if entry.get(key) is not None:
                entry[key] = self.image(entry[key], f"{place}.{key}")
        frames = entry.get("frames")
        if hasattr(frames, "GetDirection") or (isinstance(frames, np.ndarray) and frames.ndim == 3):
            entry["frames"] = self._stack(frames, f"{place}.frames")
        elif frames is not None and not _is_path(frames):
            entry["frames"] = [self.image(frame, f"{place}.frames[{i}]") for i, frame in enumerate(frames)]
        return entry

    def image(self, image: Any, name: str) -> Any:
        """A path as it is, or an array by its name."""
        if _is_path(image):
            return image
        pixels = _pixels_of(image)
        if pixels.ndim != 2 and not (pixels.ndim == 3 and len(pixels) == 1):
            raise InputError(f"{name}: expected rows and columns, not the shape {pixels.shape}")
        return self._stack(pixels.reshape(1, *pixels.shape[-2:]), name)

    def _stack(self, image: Any, name: str, frame: NDArray[np.float64] | None = None) -> str:
        pixels = _pixels_of(image)
        if pixels.ndim != 3:
            raise InputError(f"{name}: expected slices, rows and columns, not the shape {pixels.shape}")
        if np.iscomplexobj(pixels):
            raise InputError(f"{name}: expected real numbers, not {pixels.dtype}")
        try:
            copy = np.array(pixels, pixels.dtype if pixels.dtype in _KEPT_TYPES else np.float32, order="C")
        except (TypeError, ValueError) as error:
            raise InputError(f"{name}: expected numbers, not {pixels.dtype}") from error
        self.named.append((name, copy, np.empty((0, 4, 4)) if frame is None else np.array([frame], np.float64)))
        return array_prefix + name
