"""Batches of DRRs."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from rayfit import _core
from rayfit._case import Case
from rayfit._core import InputError
from rayfit.torch._tensors import (
    address_of,
    common_count,
    engine_on,
    first_derivatives_only,
    items_of,
    packed,
    require_constant,
    stream_of,
)

_LONGEST_SIDE = 16384


class Projector:
    """Keeps a volume on a device, and draws it through any cameras.

    `volume` is indexed [z, y, x], in "hu" or as a "density". It is copied, to `device` or else to its own.
    `tissue` is "all", "bone" or "blend". With an `opacity` for each mm the volume projects as metal does.
    """

    def __init__(
        self,
        volume: Tensor | ArrayLike,
        volume_from_voxel: Tensor | ArrayLike,
        *,
        units: str = "hu",
        tissue: str = "all",
        opacity: float = 0.0,
        device: torch.device | str | None = None,
    ) -> None:
        """`volume_from_voxel` is 4x4, and takes a voxel's indices to its centre in mm."""
        require_constant(volume=volume, volume_from_voxel=volume_from_voxel)
        volume = volume if isinstance(volume, Tensor) else np.ascontiguousarray(volume, np.float32)
        voxels = torch.as_tensor(volume, dtype=torch.float32, device=device).detach().contiguous()
        frame = np.array(torch.as_tensor(volume_from_voxel).tolist(), np.float64)
        if voxels.dim() != 3 or voxels.numel() == 0:
            raise InputError(f"the volume must have slices, rows and columns, not the shape {tuple(voxels.shape)}")
        if frame.shape != (4, 4) or list(frame[3]) != [0, 0, 0, 1] or not 0 < abs(np.linalg.det(frame)) < np.inf:
            raise InputError("volume_from_voxel must be an invertible 4x4 matrix whose last row is 0, 0, 0, 1")
        lowest, highest = map(float, torch.aminmax(voxels))
        if not np.isfinite([lowest, highest]).all():
            raise InputError("the volume has values that are not finite")
        if not opacity >= 0:
            raise InputError(f"opacity must not be negative, and is {opacity}")
        size = voxels.shape[::-1]
        self.device: torch.device = voxels.device
        self.centre: Tensor = voxels.new_tensor(frame[:3] @ np.append((np.array(size) - 1) / 2, 1))
        """The volume's middle, in its own frame."""
        self._engine = engine_on(self.device)
        self._volume = self._engine.upload(
            voxels.data_ptr(), size, highest, frame[:3].tolist(), units, tissue, opacity, stream_of(self.device)
        )

    @classmethod
    def from_case(
        cls, case: Case, object: int = 0, *, tissue: str = "all", device: torch.device | str | None = None
    ) -> "Projector":
        """One of a case's objects, on `device` or else on the case's."""
        volume = case.volume(object)
        return cls(
            volume.voxels,
            volume.volume_from_voxel,
            units=volume.units,
            tissue=tissue,
            opacity=volume.opacity,
            device=case.device if device is None else device,
        )

    def __call__(
        self,
        world_from_volume: Tensor,
        projection: Tensor,
        height: int,
        width: int | None = None,
        *,
        travel: str = "none",
    ) -> Tensor:
        """Line integrals in mm, as (B, 1, height, width), with gradients for both matrices.

        The poses are (B, 4, 4) and the cameras (B, 3, 4). Either may be a single matrix, which then serves all.
        With a `travel` of "across" or "down" they are slot cameras, whose source moves that way over the image.
        """
        poses = packed(world_from_volume, "world_from_volume", self.device, (4, 4))
        cameras = packed(projection, "projection", self.device, (3, 4))
        width = height if width is None else width
        shape = common_count(poses, cameras, "world_from_volume and projection"), height, width
        if not (0 < height <= _LONGEST_SIDE and 0 < width <= _LONGEST_SIDE):
            raise InputError(f"a DRR has from 1 to {_LONGEST_SIDE} pixels on a side, not {shape[1:]}")
        if torch.is_grad_enabled() and (poses.requires_grad or cameras.requires_grad):
            return _Projection.apply(self, poses, cameras, shape, travel)
        return self._cast(poses, cameras, shape, travel, False)[0]

    def _cast(
        self, poses: Tensor, cameras: Tensor, shape: tuple[int, int, int], travel: str, keeps_derivatives: bool
    ) -> tuple[Tensor, Tensor]:
        count, height, width = shape
        images = poses.new_empty((count, 1, height, width))
        planes = _core.ray_planes if keeps_derivatives else 0
        workspace = poses.new_empty(count * (_core.scratch_bytes // 4 + planes * height * width))
        self._engine.project(
            self._volume,
            items_of(poses),
            items_of(cameras),
            shape,
            travel,
            keeps_derivatives,
            images.data_ptr(),
            workspace.data_ptr(),
            stream_of(self.device),
        )
        return images, workspace


class _Projection(torch.autograd.Function):
    """The cast also gives each ray's derivatives, as further planes, so the backward pass reads no voxel."""

    @staticmethod
    def forward(
        ctx: Any, projector: Projector, poses: Tensor, cameras: Tensor, shape: tuple[int, int, int], travel: str
    ) -> Tensor:
        """The DRRs."""
        images, workspace = projector._cast(poses, cameras, shape, travel, True)
        ctx.projector, ctx.shape, ctx.travel = projector, shape, travel
        ctx.save_for_backward(poses, cameras, workspace)
        return images

    @staticmethod
    @first_derivatives_only
    def backward(ctx: Any, by_pixel: Tensor) -> tuple[None, Tensor | None, Tensor | None, None, None]:
        """The gradients for the poses and the cameras."""
        poses, cameras, workspace = ctx.saved_tensors
        by_pixel = by_pixel.contiguous()
        by_pose = poses.new_empty((ctx.shape[0], 4, 4)) if ctx.needs_input_grad[1] else None
        by_camera = poses.new_empty((ctx.shape[0], 3, 4)) if ctx.needs_input_grad[2] else None
        ctx.projector._engine.pull_back_projection(
            ctx.projector._volume,
            items_of(poses),
            items_of(cameras),
            ctx.shape,
            ctx.travel,
            workspace.data_ptr(),
            by_pixel.data_ptr(),
            address_of(by_pose),
            address_of(by_camera),
            stream_of(ctx.projector.device),
        )
        return None, by_pose, by_camera, None, None  # autograd adds up those of a shared matrix
