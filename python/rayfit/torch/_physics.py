"""From line integrals to X-rays."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from rayfit import _core
from rayfit._core import InputError
from rayfit.torch._tensors import engine_on, items_of, packed, require_constant, stream_of


def expose(
    tissue: Tensor,
    bone: Tensor | None = None,
    *,
    titanium: Tensor | None = None,
    steel: Tensor | None = None,
    kvp: ArrayLike = 90,
    filter_mm: ArrayLike = 6,
    photons: ArrayLike = 30000,
    scatter: ArrayLike = 0.3,
    blur_pixels: ArrayLike = 0.7,
    collimation: ArrayLike = 0,
    seed: int | None = None,
) -> Tensor:
    """What a detector records, as (B, 1, H, W) with 1 for air. It has no gradient.

    `tissue` and `bone` are a CT's DRRs with a `tissue` of "all" and of "bone". The metals are paths in mm, such as a
    mesh's. Each setting is one number, or one for each image. `collimation` is the share that is covered from each
    side, as one number, (4,) or (B, 4) from the left, the top, the right and the bottom. With no `seed`, the noise
    follows PyTorch's generator.
    """
    given = {"tissue": tissue, "bone": bone, "titanium": titanium, "steel": steel}
    require_constant(**given)
    if not isinstance(tissue, Tensor) or tissue.dim() != 4 or tissue.numel() == 0:
        raise InputError("tissue must be a tensor of the shape (B, 1, H, W)")
    count, _, height, width = tissue.shape
    paths = [
        None if path is None else packed(path, name, tissue.device, (height, width), (1,))
        for name, path in given.items()
    ]
    if any(path is not None and path.dim() > 2 and len(path) not in (1, count) for path in paths):
        raise InputError(f"each material must have one image, or the tissue's {count}")
    rows = np.empty((count, 9))
    try:
        for column, setting in enumerate((kvp, filter_mm, photons, scatter, blur_pixels)):
            rows[:, column] = torch.as_tensor(setting).tolist()
        rows[:, 5:] = torch.as_tensor(collimation).tolist()
    except ValueError as error:
        raise InputError(f"a setting must have one value, or one for each of the {count} images") from error
    shape = count, height, width
    images = tissue.new_empty(tissue.shape, dtype=torch.float32)
    workspace = tissue.new_empty(_core.exposure_bytes(shape), dtype=torch.uint8)
    _core.expose(
        engine_on(tissue.device),
        [(0, 0) if path is None else items_of(path) for path in paths],
        rows.tolist(),
        (int(torch.randint(2**62, ())) if seed is None else seed) % 2**64,
        shape,
        images.data_ptr(),
        workspace.data_ptr(),
        stream_of(tissue.device),
    )
    return images
