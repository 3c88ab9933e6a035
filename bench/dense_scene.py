"""The volume, the cameras and the clock that the benchmarks beside other GPU projectors share."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
from rayfit.torch import Projector, rigid_motion
from torch import Tensor


@dataclass
class Scene:
    """The volume's middle is at the origin, with the source two of its widths away and 0.75 of its width in view."""

    shape: tuple[int, int, int]
    pixels: int

    def voxels(self) -> Tensor:
        """Smooth noise with no empty space to skip."""
        coarse = 0.5 + torch.rand((1, 1, 24, 24, 24), generator=torch.Generator().manual_seed(0))
        return torch.nn.functional.interpolate(coarse.cuda(), self.shape, mode="trilinear")

    def world_from_voxel(self) -> Tensor:
        return rigid_motion(torch.zeros(3), (1 - torch.tensor(self.shape[::-1])) / 2).cuda()

    def intrinsics(self, first_pixel: float) -> Tensor:
        focal, middle = self.pixels * 2 / 0.75, (self.pixels - 1) / 2 + first_pixel
        return torch.tensor([[focal, 0, middle], [0, focal, middle], [0, 0, 1]], device="cuda")

    def cameras_from_world(self, count: int) -> Tensor:
        wobble = 5 * torch.randn((count, 3), generator=torch.Generator().manual_seed(1))
        turned = rigid_motion(torch.tensor([90.0, 14, 0]) + wobble, torch.tensor([0, 0, 2.0 * self.shape[2]]))
        return turned.cuda()

    def projector(self, labels: Tensor | None = None) -> Callable[[Tensor], Tensor]:
        """rayfit's, which takes `cameras_from_world`."""
        projector = Projector(self.voxels()[0, 0], self.world_from_voxel(), units="density", labels=labels)
        camera = torch.nn.functional.pad(self.intrinsics(0), (0, 1))
        return lambda poses: projector(poses, camera, self.pixels)


def median_seconds(step: Callable[[], object], repeats: int = 20) -> float:
    times = []
    for _ in range(32):
        torch.cuda.synchronize()
        began = time.perf_counter()
        for _ in range(repeats):
            step()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - began) / repeats)
    return statistics.median(times[2:])
