#!/usr/bin/env python3
"""Times rayfit.torch beside nanodrr, on one GPU and with the same volume and cameras. It needs PyTorch and nanodrr."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import torch
from dense_scene import Scene, median_seconds
from nanodrr.data import Subject
from nanodrr.drr import render
from torch import Tensor

SOURCE_TO_DETECTOR_MM = 1500.0
MEGABYTE = 1e6


@dataclass
class Renderer:
    draw: Callable[[Tensor], Tensor]
    pose_of: Callable[[Tensor], Tensor]


def rayfit_renderer(scene: Scene) -> Renderer:
    return Renderer(scene.projector(), torch.clone)


def nanodrr_renderer(scene: Scene, labels: Tensor | None = None, soft_labels: bool = False) -> Renderer:
    """As its own loader leaves a CT with no labels, but with no second copy for a conversion of units."""
    voxels, frame = scene.voxels(), scene.world_from_voxel()
    to_grid = Subject._make_voxel_to_grid(voxels.shape)
    classes = torch.zeros_like(voxels) if labels is None else labels[None, None]
    subject = Subject(voxels, classes, frame, frame.inverse(), to_grid.cuda(), frame[:3, 3] * 0, convert_to_mu=False)
    inverse, distance = scene.intrinsics(0.5).inverse(), torch.tensor(SOURCE_TO_DETECTOR_MM, device="cuda")

    def draw(poses: Tensor) -> Tensor:
        count = len(poses)
        cameras = inverse.expand(count, 3, 3), poses, distance.expand(count), scene.pixels, scene.pixels
        return render(subject, *cameras, soft_labels=soft_labels)

    return Renderer(draw, lambda poses: poses.inverse().contiguous())


def bytes_in_use() -> int:
    """By the driver's count, since rayfit's volume is not PyTorch's."""
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    free, total = torch.cuda.mem_get_info()
    return int(total - free)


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
