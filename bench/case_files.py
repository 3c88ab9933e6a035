"""Writes the cases of a public benchmark, and leaves the files that a stopped run has written alone."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

PELVIS_LABELS = [1, 2, 3, 4, 7]  # all of DeepFluoro's but the femurs, as xvr draws them


def moved(matrix: Array, points: Array) -> Array:
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


def write_if_changed(file: Path, content: bytes) -> None:
    if not file.exists() or file.read_bytes() != content:
        file.write_bytes(content)


def write_meta_image(file: Path, values: NDArray[Any], frame: Array | None = None) -> None:
    """Bytes stay bytes, and all else becomes float."""
    is_bytes = values.dtype == np.uint8
    header: dict[str, Any] = {"ObjectType": "Image", "NDims": values.ndim, "DimSize": values.shape[::-1]}
    if frame is not None:
        spacing = np.linalg.norm(frame[:3, :3], axis=0)
        header |= {"ElementSpacing": spacing, "TransformMatrix": (frame[:3, :3] / spacing).T, "Offset": frame[:3, 3]}
    header |= {"BinaryData": True, "BinaryDataByteOrderMSB": False}
    header |= {"ElementType": "MET_UCHAR" if is_bytes else "MET_FLOAT", "ElementDataFile": "LOCAL"}
    text = "".join(f"{key} = {' '.join(map(str, np.ravel(value)))}\n" for key, value in header.items())
    write_if_changed(file, text.encode() + values.astype("u1" if is_bytes else "<f4").tobytes())


def write_case(file: Path, subject: dict[str, Any], view: dict[str, Any]) -> Path:
    document = {"rayfit_case": 1, "objects": [subject], "views": [view]}
    write_if_changed(file, json.dumps(document, default=np.ndarray.tolist).encode())
    return file
