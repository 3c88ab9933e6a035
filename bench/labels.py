#!/usr/bin/env python3
"""Times labelled DRRs beside nanodrr's, and training sets, on one GPU. It needs PyTorch and nanodrr."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import rayfit
import torch
from beside_nanodrr import nanodrr_renderer
from dense_scene import Scene, median_seconds
from rayfit.torch import Dataset
from torch import Tensor


def cells(shape: tuple[int, ...], count: int) -> Tensor:
    """Each voxel has the number of the nearest of some random points, so labels fill all of the volume."""
    points = torch.rand((count, 3), generator=torch.Generator().manual_seed(2)).cuda() * torch.tensor(shape).cuda()
    z, y, x = (torch.arange(side, device="cuda") for side in shape)
    nearest, labels = torch.full(shape, torch.inf, device="cuda"), torch.zeros(shape, device="cuda")
    for label, point in enumerate(points):
        distance = (z[:, None, None] - point[0]) ** 2 + (y[:, None] - point[1]) ** 2 + (x - point[2]) ** 2
        labels, nearest = torch.where(distance < nearest, label, labels), nearest.minimum(distance)
    return labels


def measure(name: str, draw: Callable[[Tensor], Tensor], poses: Tensor) -> Tensor:
    channels = draw(poses)
    by_channel, moving = torch.rand_like(channels), poses.clone().requires_grad_()
    forward = median_seconds(lambda: draw(poses), 1)
    both = median_seconds(lambda: torch.autograd.grad(draw(moving), moving, by_channel), 1)
    print(f"{name:24}{1e3 * forward:10.2f} ms, {1e3 * both:7.2f} ms with the backward pass")
    return channels


def compare(scene: Scene, labels: Tensor, batch: int) -> None:
    poses = scene.cameras_from_world(batch)
    own = measure("rayfit", scene.projector(labels), poses)
    for name, is_soft in (("nanodrr", False), ("nanodrr, soft labels", True)):
        other = nanodrr_renderer(scene, labels, is_soft)
        channels = measure(name, other.draw, other.pose_of(poses))
        print(f"{'':24}its channels differ by {100 * (own - channels).norm() / channels.norm():.2f}% (relative L2)")


def write_volume(file: Path, values: Tensor) -> Path:
    size = " ".join(map(str, values.shape[::-1]))
    grid = f"NDims = 3\nDimSize = {size}\nElementSpacing = 0.8 0.8 0.8\nTransformMatrix = 1 0 0 0 1 0 0 0 1\n"
    header = grid + "Offset = 0 0 0\nElementType = MET_SHORT\nElementDataFile = LOCAL\n"
    file.write_bytes(header.encode() + values.short().cpu().numpy().tobytes())
    return file


def time_sets(scene: Scene, labels: Tensor, count: int, folder: Path) -> None:
    hounsfield = torch.nn.functional.pad(1000 * scene.voxels()[0, 0, :, 8:-8, 8:-8], (8, 8, 8, 8)) - 1000
    ct, segmentation = write_volume(folder / "ct.mha", hounsfield), write_volume(folder / "labels.mha", labels + 1)
    dataset = Dataset([{"volume": ct, "segmentation": segmentation}], count=count, size=scene.pixels)
    began = time.perf_counter()
    masks = len(dataset.labels)
    loaded = time.perf_counter()
    drawn = sum(len(batch["image"]) for batch in dataset)
    ended = time.perf_counter()
    print(f"{drawn} images with {masks} masks in memory: {ended - loaded:.2f} s, after {loaded - began:.2f} s to load")
    flags = {"count": count, "size": scene.pixels, "device": "cuda"}
    rayfit.run("dataset", volume=ct, segmentation=segmentation, output=folder / "set", **flags)
    print(f"The same on disk, with the loading: {time.perf_counter() - ended:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, default=32)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--images", type=int, default=10000, help="of the training set; 0 for none")
    options = parser.parse_args()
    scene = Scene((400, 512, 512), 256)
    labels = cells(scene.shape, options.labels)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    compare(scene, labels, options.batch)
    if options.images:
        with tempfile.TemporaryDirectory() as folder:
            time_sets(scene, labels, options.images, Path(folder))


if __name__ == "__main__":
    main()
