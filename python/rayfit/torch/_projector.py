"""Batches of DRRs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from rayfit import _core
from rayfit._case import Case
from rayfit._core import InputError
from rayfit._results import Label
from rayfit.torch._labels import Labels, Regions, channels_of, regions_of
from rayfit.torch._tensors import (
    address_of,
    common_count,
    engine_on,
    first_derivatives_only,
    frame_of,
    items_of,
    packed,
    require_constant,
    stream_of,
)

_LONGEST_SIDE = 16384


class Projector:
    """Keeps a volume on a device, and draws it through any cameras.

    `volume` is indexed [z, y, x], in "hu" or as a "density". It is copied, to `device` or else to its own. One that
    requires a gradient gets one, and is copied again at every call.
    `tissue` is "all", "bone" or "blend". With an `opacity` for each mm the volume projects as metal does.

    `labels` is a label map, a stack of masks that may overlap, or a segmentation's file. An array lies on the volume's
    grid, unless `volume_from_label` gives its own. Each of `channels` is a label's number or name, or a list of them to
    show together. By default there is one for what is unlabelled, and one for each label.
    """

    def __init__(
        self,
        volume: Tensor | ArrayLike,
        volume_from_voxel: Tensor | ArrayLike,
        *,
        units: str = "hu",
        tissue: str = "all",
        opacity: float = 0.0,
        labels: Labels | None = None,
        volume_from_label: Tensor | ArrayLike | None = None,
        channels: Sequence[int | str | Sequence[int | str]] | None = None,
        device: torch.device | str | None = None,
    ) -> None:
        """`volume_from_voxel` is 4x4, and takes a voxel's indices to its centre in mm."""
        volume = volume if isinstance(volume, Tensor) else torch.tensor(np.ascontiguousarray(volume, np.float32))
        if volume.dim() != 3 or volume.numel() == 0:
            raise InputError(f"the volume must have slices, rows and columns, not the shape {tuple(volume.shape)}")
        self._learns = volume.requires_grad and torch.is_grad_enabled()
        if self._learns and labels is not None:
            raise InputError("rayfit gives no derivative for a volume with labels; pass volume.detach()")
        require_constant(volume=volume.detach() if self._learns else volume)
        if not opacity >= 0:
            raise InputError(f"opacity must not be negative, and is {opacity}")
        if labels is None and (channels is not None or volume_from_label is not None):
            raise InputError("channels and volume_from_label are for labels")
        if labels is not None and opacity > 0:
            raise InputError("labels are drawn with no opacity, as their shares must add up")
        self.device: torch.device = volume.new_empty(0, device=device).device
        self._frame = frame_of(volume_from_voxel, "volume_from_voxel")
        self._rules = units, tissue, opacity
        # The host's copy is what a pickle holds.
        self._voxels = volume if self._learns else volume.detach().to("cpu", torch.float32, copy=True).contiguous()
        self._size = tuple(volume.shape[::-1])
        self._regions = None if labels is None else regions_of(labels, volume_from_label, self._size, self._frame)
        self.channels: list[list[Label]] = [] if self._regions is None else channels_of(self._regions, channels)
        """The labels of each channel; empty if it has none."""
        self._start(volume)

    def _start(self, volume: Tensor) -> None:
        middle = np.array(self._frame) @ np.append((np.array(self._size) - 1) / 2, 1)
        self.centre: Tensor = torch.tensor(middle, dtype=torch.float32, device=self.device)
        """The volume's middle, in its own frame."""
        self._engine = engine_on(self.device)
        self._volume = self._upload(volume)

    def _upload(self, volume: Tensor) -> _core.TensorVolume:
        voxels = self._voxels if self._regions else volume.detach().to(self.device, torch.float32).contiguous()
        lowest, highest = map(float, torch.aminmax(voxels))
        if not np.isfinite([lowest, highest]).all():
            raise InputError("the volume has values that are not finite")
        units, tissue, opacity = self._rules
        address, stream = voxels.data_ptr(), stream_of(self.device)
        if self._regions:
            values = [[label.value for label in channel] for channel in self.channels]
            return self._engine.upload_with_labels(
                address, self._size, self._frame, units, tissue, self._regions, values, stream
            )
        if self._learns:  # a reconstruction may begin with nothing
            highest = max(highest, 0 if units == "hu" else 1e-6)
        return self._engine.upload(address, self._size, highest, self._frame, units, tissue, opacity, stream)

    def __getstate__(self) -> dict[str, Any]:
        """All but what lies on the device."""
        return {key: value for key, value in vars(self).items() if key not in ("centre", "_engine", "_volume")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Puts the volume on the device again."""
        vars(self).update(state)
        self._start(self._voxels)

    @classmethod
    def from_case(
        cls,
        case: Case,
        object: int = 0,
        *,
        tissue: str = "all",
        labels: bool = False,
        channels: Sequence[int | str | Sequence[int | str]] | None = None,
        device: torch.device | str | None = None,
    ) -> "Projector":
        """One of a case's objects, on `device` or else on the case's. With `labels`, it draws its segmentation."""
        volume = case.volume(object)
        regions = Regions(*case._open.regions(object)) if labels else None
        if regions and not regions.labels:
            raise InputError(f"object {object} has no segmentation")
        return cls(
            volume.voxels,
            volume.volume_from_voxel,
            units=volume.units,
            tissue=tissue,
            opacity=0 if labels else volume.opacity,
            labels=regions,
            channels=channels,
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
        measure: str = "share",
    ) -> Tensor:
        """Line integrals in mm, as (B, 1, height, width), with gradients for both matrices.

        The poses are (B, 4, 4) and the cameras (B, 3, 4). Either may be a single matrix, which then serves all.
        With a `travel` of "across" or "down" they are slot cameras, whose source moves that way over the image.
        With labels it has their channels, which `measure` their "share" of the integral or the "path" through them.
        """
        poses = packed(world_from_volume, "world_from_volume", self.device, (4, 4))
        cameras = packed(projection, "projection", self.device, (3, 4))
        width = height if width is None else width
        shape = common_count(poses, cameras, "world_from_volume and projection"), height, width
        if not (0 < height <= _LONGEST_SIDE and 0 < width <= _LONGEST_SIDE):
            raise InputError(f"a DRR has from 1 to {_LONGEST_SIDE} pixels on a side, not {shape[1:]}")
        if self._regions:
            return _LabelProjection.apply(self, poses, cameras, (shape, travel, measure, len(self.channels)))
        if measure != "share":
            raise InputError(f"the measure '{measure}' is for labels")
        if self._learns:
            self._volume = self._upload(self._voxels)
        if torch.is_grad_enabled() and (poses.requires_grad or cameras.requires_grad or self._learns):
            voxels = self._voxels.to(self.device, torch.float32) if self._learns else None
            return _Projection.apply(self, poses, cameras, voxels, shape, travel)
        return self._cast(poses, cameras, shape, travel, False)[0]

    def _cast(
        self, poses: Tensor, cameras: Tensor, shape: tuple[int, int, int], travel: str, keeps_derivatives: bool
    ) -> tuple[Tensor, Tensor]:
        images = poses.new_empty((shape[0], 1, *shape[1:]))
        workspace = _workspace(poses, shape, _core.ray_planes if keeps_derivatives else 0)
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

    def _by_voxel(self, voxels: Tensor, images: Tensor, by_pixel: Tensor, workspace: Tensor) -> Tensor:
        units, tissue, opacity = self._rules
        by_path = (by_pixel * (1 - opacity * images)).contiguous()
        by_voxel = voxels.new_zeros(voxels.shape)
        shape = len(images), *images.shape[2:]
        addresses = workspace.data_ptr(), by_path.data_ptr(), by_voxel.data_ptr(), stream_of(self.device)
        self._engine.back_project(self._volume, shape, *addresses)
        scale, offset, knee, soft_weight = _core.value_rules(units, tissue)
        density = voxels * scale + offset
        # Air itself must get a gradient, whichever way its density is rounded.
        return by_voxel * (density > -1e-6 * offset - 1e-30) * torch.where(density < knee, scale * soft_weight, scale)


def _workspace(like: Tensor, shape: tuple[int, int, int], planes: int) -> Tensor:
    return like.new_empty(shape[0] * (_core.scratch_bytes // 4 + planes * shape[1] * shape[2]))


def _room_for_gradients(ctx: Any, like: Tensor, count: int) -> tuple[Tensor | None, Tensor | None]:
    """One for each DRR; autograd adds up those of a shared matrix."""
    return (
        like.new_empty((count, 4, 4)) if ctx.needs_input_grad[1] else None,
        like.new_empty((count, 3, 4)) if ctx.needs_input_grad[2] else None,
    )


class _Projection(torch.autograd.Function):
    """The cast also gives each ray's derivatives, as further planes, so the matrices' backward pass reads no voxel."""

    @staticmethod
    def forward(
        ctx: Any,
        projector: Projector,
        poses: Tensor,
        cameras: Tensor,
        voxels: Tensor | None,
        shape: tuple[int, int, int],
        travel: str,
    ) -> Tensor:
        """The DRRs."""
        images, workspace = projector._cast(poses, cameras, shape, travel, any(ctx.needs_input_grad[1:3]))
        ctx.projector, ctx.shape, ctx.travel = projector, shape, travel
        ctx.save_for_backward(poses, cameras, workspace, voxels, None if voxels is None else images.clone())
        return images

    @staticmethod
    @first_derivatives_only
    def backward(ctx: Any, by_pixel: Tensor) -> tuple[Tensor | None, ...]:
        """The gradients for the poses, the cameras and the voxels."""
        poses, cameras, workspace, voxels, images = ctx.saved_tensors
        by_pixel = by_pixel.contiguous()
        by_pose, by_camera = _room_for_gradients(ctx, poses, ctx.shape[0])
        if by_pose is not None or by_camera is not None:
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
        by_voxel = ctx.projector._by_voxel(voxels, images, by_pixel, workspace) if ctx.needs_input_grad[3] else None
        return None, by_pose, by_camera, by_voxel, None, None


class _LabelProjection(torch.autograd.Function):
    """Derivatives for every channel would take five times the memory, so the backward pass casts the rays again."""

    @staticmethod
    def forward(
        ctx: Any, projector: Projector, poses: Tensor, cameras: Tensor, call: tuple[tuple[int, int, int], str, str, int]
    ) -> Tensor:
        """The channels. `call` has the shape, the travel, the measure and their number."""
        shape = call[0]
        images = poses.new_zeros((shape[0], call[3], *shape[1:]))
        workspace = _workspace(poses, shape, 0)
        addresses = images.data_ptr(), workspace.data_ptr(), stream_of(projector.device)
        projector._engine.project_labels(projector._volume, items_of(poses), items_of(cameras), *call, *addresses)
        ctx.projector, ctx.call = projector, call
        ctx.save_for_backward(poses, cameras)
        return images

    @staticmethod
    @first_derivatives_only
    def backward(ctx: Any, by_channel: Tensor) -> tuple[Tensor | None, ...]:
        """The gradients for the poses and the cameras."""
        poses, cameras = ctx.saved_tensors
        by_channel = by_channel.contiguous()
        by_pose, by_camera = _room_for_gradients(ctx, poses, len(by_channel))
        workspace = _workspace(poses, ctx.call[0], _core.ray_planes + 1)
        ctx.projector._engine.pull_back_labels(
            ctx.projector._volume,
            items_of(poses),
            items_of(cameras),
            *ctx.call,
            *map(address_of, (workspace, by_channel, by_pose, by_camera)),
            stream_of(ctx.projector.device),
        )
        return None, by_pose, by_camera, None
