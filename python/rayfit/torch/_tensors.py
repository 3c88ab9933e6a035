"""Hands tensors to the engine, which reads them where they lie."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch.autograd.function import once_differentiable

from rayfit._core import InputError, TensorDevice, open_tensor_device


@cache
def engine_on(device: torch.device) -> TensorDevice:
    """rayfit's own device for one of PyTorch's."""
    if device.type not in ("cpu", "cuda"):
        raise InputError(f"rayfit runs on cpu and cuda, not on {device}")
    return open_tensor_device(str(device) if device.type == "cuda" else "cpu")


def stream_of(device: torch.device) -> int:
    """The call that Triton uses. The public one makes an object, which takes as long as launching a kernel."""
    return int(torch._C._cuda_getCurrentRawStream(device.index)) if device.type == "cuda" else 0


def first_derivatives_only(backward: Callable[[Any, Tensor], Any]) -> Callable[[Any, Tensor], Any]:
    """As `once_differentiable`, but at no cost to a pass that records no graph."""
    guarded = once_differentiable(backward)
    return lambda ctx, gradient: (guarded if torch.is_grad_enabled() else backward)(ctx, gradient)


def require_constant(**inputs: object) -> None:
    """Refuses a tensor that expects a derivative, which it would not get."""
    for name, value in inputs.items():
        if not isinstance(value, Tensor):
            continue
        if (value.requires_grad and torch.is_grad_enabled()) or unpack_dual(value).tangent is not None:
            raise InputError(f"rayfit gives no derivative for {name}; pass {name}.detach()")


def frame_of(matrix: Tensor | ArrayLike, name: str) -> list[list[float]]:
    """The upper rows of an affine map."""
    require_constant(**{name: matrix})
    frame = np.array(torch.as_tensor(matrix).tolist(), np.float64)
    if frame.shape != (4, 4) or list(frame[3]) != [0, 0, 0, 1] or not 0 < abs(np.linalg.det(frame)) < np.inf:
        raise InputError(f"{name} must be an invertible 4x4 matrix whose last row is 0, 0, 0, 1")
    return list(frame[:3].tolist())


def address_of(tensor: Tensor | None) -> int:
    """0 for none."""
    return 0 if tensor is None else int(tensor.data_ptr())


def items_of(batch: Tensor) -> tuple[int, int]:
    """Where a batch's first item is, and how far the next. A single item stands for all."""
    return batch.data_ptr(), batch.stride(0) if batch.dim() > 2 and batch.shape[0] > 1 else 0


def packed(
    tensor: Tensor, name: str, device: torch.device, item: tuple[int, ...], channels: tuple[int, ...] = ()
) -> Tensor:
    """One item or a batch of them, in float32 and with no gaps within an item. It copies only if it must."""
    if not isinstance(tensor, Tensor):
        raise InputError(f"{name} must be a tensor, not a {type(tensor).__name__}")
    if unpack_dual(tensor).tangent is not None:
        raise InputError(f"{name} has a tangent, but rayfit differentiates only in reverse mode")
    shape = tuple(tensor.shape)
    if shape != item and shape[1:] != channels + item:
        raise InputError(f"{name} must be {item}, or a batch of {channels + item}, not {shape}")
    if tensor.device != device:
        raise InputError(f"{name} is on {tensor.device}, but must be on {device}")
    if tensor.dtype != torch.float32:
        if not channels and tensor.dtype in (torch.float16, torch.bfloat16):
            raise InputError(f"{name} is {tensor.dtype}, which is off by millimetres; compute it outside autocast")
        tensor = tensor.float()
    return tensor if tensor.stride()[-2:] == (item[1], 1) else tensor.contiguous()


def common_count(first: Tensor, second: Tensor, names: str) -> int:
    """The length of two batches, of which one may be a single item."""
    one, other = first.shape[0] if first.dim() > 2 else 1, second.shape[0] if second.dim() > 2 else 1
    if min(one, other) != 1 and not one == other > 0:
        raise InputError(f"{names} must each have one item, or as many as the other, not {one} and {other}")
    return int(max(one, other))
