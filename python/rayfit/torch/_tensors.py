"""Hands tensors to the engine, which reads them where they lie."""

from functools import cache

import torch
from torch import Tensor

from rayfit._core import InputError, TensorDevice, open_tensor_device


@cache
def engine_on(device: torch.device) -> TensorDevice:
    if device.type not in ("cpu", "cuda"):
        raise InputError(f"rayfit runs on cpu and cuda, not on {device}")
    return open_tensor_device(device.index if device.type == "cuda" else None)


def stream_of(device: torch.device) -> int:
    return int(torch.cuda.current_stream(device).cuda_stream) if device.type == "cuda" else 0


def address_of(tensor: Tensor | None) -> int:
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
    if tensor.shape != item and tensor.shape[1:] != channels + item:
        raise InputError(f"{name} must be {item}, or a batch of {channels + item}, not {tuple(tensor.shape)}")
    if tensor.device != device:
        raise InputError(f"{name} is on {tensor.device}, but must be on {device}")
    if tensor.dtype != torch.float32:
        if not channels and tensor.dtype in (torch.float16, torch.bfloat16):
            raise InputError(f"{name} is {tensor.dtype}, which is off by millimetres; compute it outside autocast")
        tensor = tensor.float()
    return tensor if tensor.stride(-1) == 1 and tensor.stride(-2) == tensor.shape[-1] else tensor.contiguous()


def common_count(**batches: Tensor) -> int:
    counts = {name: batch.shape[0] if batch.dim() > 2 else 1 for name, batch in batches.items()}
    count = max(counts.values())
    if count == 0 or any(own not in (1, count) for own in counts.values()):
        raise InputError(f"each batch must have one item, or as many as the other: {counts}")
    return int(count)
