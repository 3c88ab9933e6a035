"""A projector's labels, and the channels that show them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from rayfit import _core
from rayfit._core import InputError
from rayfit._results import Label
from rayfit._warnings import warn
from rayfit.torch._tensors import frame_of


class Regions(NamedTuple):
    """Labels on a volume's own grid. Each voxel has a region, and each region some labels."""

    of_voxels: bytes
    values_of_regions: list[list[int]]
    labels: list[tuple[int, str]]
    absent: list[tuple[int, str]]
    """Those that its file names, but that are empty."""


Labels: TypeAlias = Tensor | ArrayLike | str | os.PathLike[str] | Regions


def regions_of(
    labels: Labels, volume_from_label: Tensor | ArrayLike | None, size: tuple[int, ...], frame: list[list[float]]
) -> Regions:
    """Each voxel takes the nearest label."""
    if isinstance(labels, Regions):
        return labels
    if isinstance(labels, str | os.PathLike):
        if volume_from_label is not None:
            raise InputError("a file of labels has its own frame; volume_from_label is for an array")
        regions, told = _core.regions_from(size, frame, Path(os.fsdecode(labels)), [])
        warn(told)
        return Regions(*regions)
    layers = np.ascontiguousarray(labels.detach().cpu() if isinstance(labels, Tensor) else labels, np.float32)
    own_size = layers.shape[:-4:-1]
    if layers.ndim not in (3, 4) or (volume_from_label is None and own_size != size):
        raise InputError(f"labels must have the volume's shape {size[::-1]} or a volume_from_label, not {layers.shape}")
    own_frame = frame if volume_from_label is None else frame_of(volume_from_label, "volume_from_label")
    stack = layers if layers.ndim == 4 else layers[None]
    if layers.ndim == 4 and len(layers) == 1:
        stack = np.sign(stack)
    regions, _ = _core.regions_from(size, frame, None, [(layer.ctypes.data, own_size, own_frame) for layer in stack])
    if len(stack) == 1:
        return Regions(*regions)
    # An empty mask keeps its channel, so that the others stay in their places.
    return Regions(*regions[:2], [(value, f"label{value}") for value in range(1, len(stack) + 1)], [])


def channels_of(regions: Regions, wanted: Sequence[int | str | Sequence[int | str]] | None) -> list[list[Label]]:
    """A label that the map lacks gives an empty channel, so that several CTs can share their channels."""
    labels = [Label(0, "unlabelled")] + [Label(*label) for label in regions.labels]
    if wanted is None:
        return [[label] for label in labels]
    if isinstance(wanted, str) or len(wanted) == 0:
        raise InputError("channels must be a list of at least one")
    labels += [Label(*label) for label in regions.absent]

    def matches(key: int | str) -> list[Label]:
        if not isinstance(key, str):
            return [label for label in labels if label.value == key] or [Label(int(key), f"label{key}")]
        if found := [label for label in labels if label.name == key]:
            return found
        raise InputError(f"there is no label '{key}', only {', '.join(label.name for label in labels)}")

    groups = [entry if isinstance(entry, Sequence) and not isinstance(entry, str) else [entry] for entry in wanted]
    return [[label for key in group for label in matches(key)] for group in groups]
