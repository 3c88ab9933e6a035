"""A training set that is drawn as it is read."""

import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from rayfit import _core
from rayfit._copies import require_same_files
from rayfit._core import InputError
from rayfit._results import Label
from rayfit._warnings import warn
from rayfit.torch._tensors import engine_on, stream_of

_File = str | os.PathLike[str]


def _files_of(subject: _File | Mapping[str, _File | None]) -> tuple[Path, Path | None, Path | None]:
    if not isinstance(subject, Mapping):
        subject = {"volume": subject}
    paths = {key: Path(os.path.abspath(file)) for key, file in subject.items() if file is not None}
    if "volume" not in paths or set(subject) - {"volume", "segmentation", "points"}:
        raise InputError(f'a CT has a "volume", and may have a "segmentation" and "points", not {list(subject)}')
    return paths["volume"], paths.get("segmentation"), paths.get("points")


def _ends_of(key: str, value: float | Sequence[float]) -> list[float]:
    try:
        return [float(end) for end in np.ravel(value)]
    except (TypeError, ValueError):
        raise InputError(f"{key} is no range of one or two numbers; a tool's mesh goes into `tools`") from None


class Dataset(IterableDataset):
    """The images of `rayfit dataset`, in batches on a device.

    `subjects` is that command's table, or for each CT a dict of its "volume", "segmentation" and "points". The other
    arguments are its flags, with `tools` for `--tool`. A range is one number or two, such as `kvp=(60, 90)`.
    """

    def __init__(
        self,
        subjects: _File | Sequence[_File | Mapping[str, _File | None]],
        *,
        count: int = 1000,
        batch_size: int = 64,
        size: int = 256,
        seed: int = 0,
        tools: Sequence[_File] = (),
        tool_material: str = "steel",
        device: torch.device | str | None = None,
        **ranges: float | Sequence[float],
    ) -> None:
        """The CTs are read when they are first needed, in each worker. The `device` is a GPU if PyTorch has one."""
        if isinstance(subjects, str | os.PathLike):
            files, told = _core.subjects_in(Path(os.path.abspath(subjects)))
            warn(told)
        else:
            files = [_files_of(subject) for subject in ([subjects] if isinstance(subjects, Mapping) else subjects)]
        if not (0 < count < 2**31 and batch_size > 0 and 0 <= seed < 2**31):
            raise InputError("count and batch_size must be positive, and count and seed under 2**31")
        meshes = [Path(os.path.abspath(tool)) for tool in ([tools] if isinstance(tools, str | os.PathLike) else tools)]
        ends = {key: _ends_of(key, value) for key, value in ranges.items()}
        self._recipe = files, meshes, tool_material, size, seed, ends
        self._hashes = _core.dataset_recipe(*self._recipe).hashes()
        self._count, self._batch_size, self._size, self._has_tools = count, batch_size, size, bool(meshes)
        self._device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self._opened: _core.OpenDataset | None = None

    def __getstate__(self) -> dict[str, Any]:
        """All but what lies on the device."""
        return vars(self) | {"_opened": None}

    def _open(self) -> _core.OpenDataset:
        if self._opened is None:
            self._device = torch.empty(0, device=self._device).device
            recipe = _core.dataset_recipe(*self._recipe)
            opened = _core.OpenDataset(recipe, engine_on(self._device))
            require_same_files(self._hashes, recipe.hashes(), "Dataset")
            self._opened = opened
            warn(opened.warnings())
        return self._opened

    @property
    def labels(self) -> list[Label]:
        """Of the masks' channels: those that any CT has or names and then, with the value -1, the tools."""
        return [Label(*label) for label in self._open().labels()] + [Label(-1, "tool")] * self._has_tools

    @property
    def landmarks(self) -> list[str]:
        """The names of any CT's points."""
        return self._open().landmarks()

    def __len__(self) -> int:
        """How many batches."""
        return -(-self._count // self._batch_size)

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        """The batches in their order, or a worker's share of them."""
        worker = get_worker_info()
        for batch in range(len(self))[slice(worker.id, None, worker.num_workers) if worker else slice(None)]:
            yield self.images(range(self._count)[batch * self._batch_size :][: self._batch_size])

    def images(self, indices: Sequence[int]) -> dict[str, Tensor]:
        """A batch of any of the images, by their numbers; also of those beyond `count`."""
        numbers = [operator.index(index) for index in indices]
        if not numbers or min(numbers) < 0 or max(numbers) >= 2**31:
            raise InputError("give at least one image's number, from 0 and under 2**31")
        opened, count, size = self._open(), len(numbers), self._size
        images = torch.empty((count, 1, size, size), dtype=torch.float32, device=self._device)
        masks = images.new_empty((count, len(opened.labels()) + self._has_tools, size, size), dtype=torch.bool)
        told = opened.draw(numbers, images.data_ptr(), masks.data_ptr(), stream_of(self._device))
        cameras, poses, points = images.new_tensor(told).view(count, -1).tensor_split([12, 28], 1)
        index = images.new_tensor(numbers, dtype=torch.int64)
        return {
            "image": images,
            "masks": masks,
            "keypoints": points.reshape(count, points.shape[1] // 3, 3),
            "projection": cameras.reshape(count, 3, 4),
            "world_from_volume": poses.reshape(count, 4, 4),
            "index": index,
            "subject": index % len(self._recipe[0]),
        }
