"""The engine's default metric, between images."""

from typing import Any

import torch
from torch import Tensor

from rayfit import _core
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

_PATCH_PIXELS = _core.patch_side**2
_BLOCK = _core.patch_side + 2


class GradientCorrelation:
    """Scores DRRs against X-rays by the correlation of their Sobel vectors in small patches; 1 is best.

    `xrays` are (H, W) or (B, 1, H, W), with bone bright. Pixels where a `mask` of that shape is 0 are left out.
    A DRR's patch counts half if it changes by `faint_mm` from one pixel to the next.
    """

    def __init__(self, xrays: Tensor, mask: Tensor | None = None, *, faint_mm: float = 0.2) -> None:
        """Prepares the X-rays once, on their own device."""
        require_constant(xrays=xrays)
        xrays = torch.as_tensor(xrays).detach()
        self._size = tuple(xrays.shape[-2:])
        if len(self._size) < 2 or min(self._size) < _BLOCK:
            raise InputError(f"an X-ray needs {_BLOCK} pixels on a side, not the shape {tuple(xrays.shape)}")
        if not faint_mm > 0:
            raise InputError(f"faint_mm must be positive, and is {faint_mm}")
        self._device = xrays.device
        xrays = self._images(xrays, "xrays")
        kept = torch.ones_like(xrays) if mask is None else self._images(torch.as_tensor(mask) != 0, "mask")
        common_count(xrays, kept, "xrays and mask")
        if not bool((xrays.isfinite() | (kept == 0)).all()):
            raise InputError("an X-ray has values that are not finite")
        low = torch.where(kept > 0, xrays, torch.inf).amin((2, 3), keepdim=True)
        high = torch.where(kept > 0, xrays, -torch.inf).amax((2, 3), keepdim=True)
        self._xrays = torch.where(kept > 0, (xrays - low) / (high - low).clamp_min(1e-30), 0).contiguous()
        self._floor = _PATCH_PIXELS * faint_mm**2

        is_whole = torch.nn.functional.max_pool2d(1 - kept, _BLOCK, _core.patch_side) == 0
        # Against itself at a gain of 1, a patch's value is its energy.
        energies = _correlate(self._xrays, self._xrays, torch.ones_like(is_whole[:1]).float(), 1e-30, False)[0]
        medians = energies.masked_fill(~is_whole | (energies <= _core.flat_energy), torch.nan).flatten(1).nanmedian(1)
        floors = energies.new_tensor([_core.noise_floor(median) for median in medians.values.nan_to_num().tolist()])
        self._gains = (is_whole * (energies + floors.view(-1, 1, 1, 1)).rsqrt()).contiguous()

    def __call__(self, drrs: Tensor) -> Tensor:
        """A score for each of the DRRs, which are (B, 1, H, W) and in mm. Its gradient is for them alone."""
        drrs = self._images(drrs, "drrs")
        common_count(drrs, self._gains, "drrs and xrays")
        keeps_derivatives = torch.is_grad_enabled() and drrs.requires_grad
        return _Correlation.apply(drrs, self._xrays, self._gains, self._floor, keeps_derivatives)

    def _images(self, images: Tensor, name: str) -> Tensor:
        images = packed(images, name, self._device, self._size, (1,))
        return images if images.dim() == 4 else images[None, None]


def _correlate(
    drrs: Tensor, xrays: Tensor, gains: Tensor, floor: float, keeps_derivatives: bool
) -> tuple[Tensor, Tensor | None]:
    """Each patch's value, and its derivatives by the patch's Sobel vectors."""
    count = max(drrs.shape[0], gains.shape[0])
    values = drrs.new_empty((count, *gains.shape[1:]))
    by_sobel = drrs.new_empty((count, 2 * _PATCH_PIXELS, *gains.shape[2:])) if keeps_derivatives else None
    engine_on(drrs.device).correlate(
        items_of(drrs),
        items_of(xrays),
        items_of(gains),
        (count, *drrs.shape[2:]),
        floor,
        values.data_ptr(),
        address_of(by_sobel),
        stream_of(drrs.device),
    )
    return values, by_sobel


class _Correlation(torch.autograd.Function):
    """The forward pass keeps each patch's derivatives for the backward one."""

    @staticmethod
    def forward(ctx: Any, drrs: Tensor, xrays: Tensor, gains: Tensor, floor: float, keeps_derivatives: bool) -> Tensor:
        """A score for each DRR."""
        values, by_sobel = _correlate(drrs, xrays, gains, floor, keeps_derivatives)
        ctx.shape = values.shape[0], *drrs.shape[2:]
        ctx.save_for_backward(by_sobel)
        return values.mean((1, 2, 3))

    @staticmethod
    @first_derivatives_only
    def backward(ctx: Any, by_score: Tensor) -> tuple[Tensor, None, None, None, None]:
        """The gradient for the DRRs."""
        (by_sobel,) = ctx.saved_tensors
        by_score = by_score.contiguous()
        by_pixel = by_score.new_empty((ctx.shape[0], 1, *ctx.shape[1:]))
        engine_on(by_score.device).pull_back_correlation(
            ctx.shape, by_sobel.data_ptr(), by_score.data_ptr(), by_pixel.data_ptr(), stream_of(by_score.device)
        )
        return by_pixel, None, None, None, None
