"""Hands arrays and SimpleITK images to the engine as MetaImage files, so that they get the checks that files get."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rayfit._core import InputError


def to_json(value: object) -> str:
    def plain(item: object) -> object:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        raise TypeError(f"a case cannot hold a {type(item).__name__}")

    return json.dumps(value, default=plain)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _pixels_of(image: Any) -> NDArray[Any]:
    if hasattr(image, "GetDirection"):
        import SimpleITK

        if image.GetNumberOfComponentsPerPixel() != 1:
            raise InputError("a SimpleITK image must have one value for each pixel")
        return np.asarray(SimpleITK.GetArrayFromImage(image))
    return np.asarray(image)


def _write(file: Path, pixels: NDArray[Any], frame: NDArray[np.float64] | None = None) -> str:
    def numbers(values: ArrayLike) -> str:
        return " ".join(map(str, np.ravel(values).tolist()))

    header = {"ObjectType": "Image", "NDims": pixels.ndim, "DimSize": numbers(pixels.shape[::-1])}
    if frame is not None:
        spacing = np.linalg.norm(frame[:3, :3], axis=0)
        header |= {"ElementSpacing": numbers(spacing), "Offset": numbers(frame[:3, 3])}
        header |= {"TransformMatrix": numbers((frame[:3, :3] / spacing).T)}
    header |= {"BinaryDataByteOrderMSB": False, "ElementType": "MET_FLOAT", "ElementDataFile": "LOCAL"}
    with file.open("wb") as stream:
        stream.write("".join(f"{key} = {value}\n" for key, value in header.items()).encode())
        np.ascontiguousarray(pixels, "<f4").tofile(stream)
    return str(file)


def _stored_picture(image: Any, file: Path) -> Any:
    if _is_path(image):
        return image
    pixels = _pixels_of(image)
    if pixels.ndim == 3 and len(pixels) == 1:
        pixels = pixels[0]
    if pixels.ndim != 2:
        raise InputError(f"{file.stem}: expected rows and columns, not the shape {pixels.shape}")
    return _write(file, pixels)


def _stored_volume(volume: Any, frame: NDArray[np.float64] | None, file: Path) -> str:
    pixels = _pixels_of(volume)
    if pixels.ndim != 3:
        raise InputError(f"{file.stem}: expected slices, rows and columns, not the shape {pixels.shape}")
    if hasattr(volume, "GetDirection"):
        frame = np.eye(4)
        frame[:3, :3] = np.reshape(volume.GetDirection(), (3, 3)) * volume.GetSpacing()
        frame[:3, 3] = volume.GetOrigin()
    if frame is None or frame.shape != (4, 4) or not abs(np.linalg.det(frame)) > 0:
        raise InputError(f'{file.stem}: an array needs "spacing_mm", or an invertible 4x4 "volume_from_voxel"')
    return _write(file, pixels, frame)


def stored_object(given: Mapping[str, Any], stem: Path) -> dict[str, Any]:
    entry = dict(given)
    if "volume" in entry and not _is_path(entry["volume"]):
        frame = None
        if isinstance(entry["volume"], np.ndarray) and "volume_from_voxel" in entry:
            frame = np.asarray(entry.pop("volume_from_voxel"), float)
        elif isinstance(entry["volume"], np.ndarray) and "spacing_mm" in entry:
            frame = np.diag([*entry.pop("spacing_mm"), 1.0])
        entry["volume"] = _stored_volume(entry["volume"], frame, stem.with_suffix(".mha"))
    for key in ("initial", "truth"):
        if entry.get(key) is not None and not isinstance(entry[key], Mapping):
            entry[key] = {"file" if _is_path(entry[key]) else "world_from_volume": entry[key]}
    return entry


def stored_view(given: Mapping[str, Any], stem: Path) -> dict[str, Any]:
    entry = dict(given)
    for key in ("image", "mask"):
        if entry.get(key) is not None:
            entry[key] = _stored_picture(entry[key], Path(f"{stem}-{key}.mha"))
    frames = entry.get("frames")
    if frames is not None and not _is_path(frames):
        frames = _pixels_of(frames) if hasattr(frames, "GetDirection") else frames
        entry["frames"] = [_stored_picture(frame, Path(f"{stem}-frame{i}.mha")) for i, frame in enumerate(frames)]
    return entry
