"""Six numbers for an optimiser to learn."""

import torch
from torch import Tensor


def rigid_motion(turn: Tensor, shift: Tensor, centre: Tensor | None = None) -> Tensor:
    """The 4x4 matrices that turn about `centre`, and then shift in mm. All three are (..., 3).

    A turn is a rotation vector, whose length is in degrees. `rigid_motion(...) @ world_from_volume` moves a volume.
    """
    with torch.autocast(turn.device.type, enabled=False):
        turn, shift = torch.broadcast_tensors(torch.deg2rad(turn), shift)
        identity = torch.eye(4, dtype=turn.dtype, device=turn.device).expand(*turn.shape[:-1], 4, 4)
        skew = torch.cross(identity[..., :3, :3], turn[..., None, :].expand(*turn.shape, 3), dim=-1)
        # Rodrigues' formula in sinc, which is smooth where there is no turn.
        half_turns = torch.linalg.vector_norm(turn, dim=-1)[..., None, None] / torch.pi
        change = torch.sinc(half_turns) * skew + torch.sinc(half_turns / 2) ** 2 / 2 * (skew @ skew)
        if centre is not None:
            shift = shift - (change @ centre[..., None])[..., 0]
        return identity + torch.nn.functional.pad(torch.cat([change, shift[..., None]], -1), (0, 0, 0, 1))
