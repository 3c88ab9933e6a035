#!/usr/bin/env python3
"""Times rayfit.torch beside nanodrr, on one GPU and with the same volume and cameras. It needs PyTorch and nanodrr."""

import argparse
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
from nanodrr.data import Subject
from nanodrr.drr import render
from rayfit.torch import Projector, rigid_motion
from torch import Tensor

SOURCE_TO_DETECTOR_MM = 1500.0
MEGABYTE = 1e6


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


@dataclass
class Renderer:
    draw: Callable[[Tensor], Tensor]
    pose_of: Callable[[Tensor], Tensor]


def rayfit_renderer(scene: Scene) -> Renderer:
    projector = Projector(scene.voxels()[0, 0], scene.world_from_voxel(), units="density")
    camera = torch.nn.functional.pad(scene.intrinsics(0), (0, 1))
    return Renderer(lambda poses: projector(poses, camera, scene.pixels), torch.clone)


def nanodrr_renderer(scene: Scene) -> Renderer:
    """As its own loader leaves a CT with no labels, but with no second copy for a conversion of units."""
    voxels, frame = scene.voxels(), scene.world_from_voxel()
    to_grid = Subject._make_voxel_to_grid(voxels.shape)
    subject = Subject(
        voxels, torch.zeros_like(voxels), frame, frame.inverse(), to_grid.cuda(), frame[:3, 3] * 0, convert_to_mu=False
    )
    inverse, distance = scene.intrinsics(0.5).inverse(), torch.tensor(SOURCE_TO_DETECTOR_MM, device="cuda")

    def draw(poses: Tensor) -> Tensor:
        count = len(poses)
        return render(subject, inverse.expand(count, 3, 3), poses, distance.expand(count), scene.pixels, scene.pixels)

    return Renderer(draw, lambda poses: poses.inverse().contiguous())


def bytes_in_use() -> int:
    """By the driver's count, since rayfit's volume is not PyTorch's."""
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    free, total = torch.cuda.mem_get_info()
    return int(total - free)


def median_seconds(step: Callable[[], object]) -> float:
    times = []
    for _ in range(32):
        torch.cuda.synchronize()
        began = time.perf_counter()
        for _ in range(20):
            step()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - began) / 20)
    return statistics.median(times[2:])


def measure(name: str, renderer: Renderer, volume_bytes: int, cameras_from_world: Tensor) -> Tensor:
    poses = renderer.pose_of(cameras_from_world).requires_grad_()
    by_pixel = torch.rand_like(renderer.draw(poses.detach()))

    def both_ways() -> None:
        torch.autograd.grad(renderer.draw(poses), poses, by_pixel)

    with torch.no_grad():
        forward = median_seconds(lambda: renderer.draw(poses))
    both_ways()  # the first pass sets up libraries that any program would hold
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    both = median_seconds(both_ways)
    working = torch.cuda.max_memory_allocated() - held
    print(
        f"{name:8}{len(poses):6}{1e6 * forward:12.0f}{1e6 * both:14.0f}"
        f"{volume_bytes / MEGABYTE:11.0f}{working / MEGABYTE:12.1f}"
    )
    return renderer.draw(poses.detach()).cpu()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--volume", type=int, nargs=3, default=(400, 512, 512), metavar=("SLICES", "ROWS", "COLUMNS"))
    parser.add_argument("--pixels", type=int, default=256)
    parser.add_argument("--batches", type=int, nargs="+", default=(1, 8, 64))
    options = parser.parse_args()
    scene = Scene(tuple(options.volume), options.pixels)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print("         batch  forward µs  with backward  volume MB  working MB")
    pictures = []
    for name, make in (("rayfit", rayfit_renderer), ("nanodrr", nanodrr_renderer)):
        make(Scene((8, 8, 8), 8))  # loads the code, which is not the volume's cost
        before = bytes_in_use()
        renderer = make(scene)
        volume_bytes = bytes_in_use() - before
        batches = [measure(name, renderer, volume_bytes, scene.cameras_from_world(n)) for n in options.batches]
        pictures.append(batches[-1])
        del renderer
    print(f"The pictures differ by {100 * (pictures[0] - pictures[1]).norm() / pictures[1].norm():.2f}% (relative L2).")


if __name__ == "__main__":
    main()
