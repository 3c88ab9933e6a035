#!/usr/bin/env python3
"""Times rayfit.torch beside ASTRA's cone-beam projector, on one GPU. It needs PyTorch and astra-toolbox."""

import argparse
from collections.abc import Callable

import astra
import torch
from dense_scene import Scene, median_seconds
from torch import Tensor

FEW, MANY = 128, 1024


def rayfit_drawing(scene: Scene, count: int) -> Callable[[], Tensor]:
    projector, poses = scene.projector(), scene.cameras_from_world(count)
    return lambda: projector(poses).reshape(count, scene.pixels, scene.pixels)


def astra_drawing(scene: Scene, count: int) -> Callable[[], Tensor]:
    """The voxels and the images stay on the card, as they do for rayfit."""
    across, down, along, source = scene.cameras_from_world(count).inverse()[:, :3].unbind(2)
    focal = scene.intrinsics(0)[0, 0]
    vectors = torch.cat([source, source + focal * along, across, down], 1).double().cpu().numpy()
    cameras = astra.create_proj_geom("cone_vec", scene.pixels, scene.pixels, vectors)
    slices, rows, columns = scene.shape
    images = torch.zeros((scene.pixels, count, scene.pixels), device="cuda")
    job = astra.astra_dict("FP3D_CUDA")
    job["VolumeDataId"] = astra.data3d.link("-vol", astra.create_vol_geom(rows, columns, slices), scene.voxels()[0, 0])
    job["ProjectionDataId"] = astra.data3d.link("-sino", cameras, images)
    algorithm = astra.algorithm.create(job)

    def draw() -> Tensor:
        astra.algorithm.run(algorithm)
        return images.transpose(0, 1)

    return draw


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    scene = Scene((400, 512, 512), 256)
    print(f"{torch.cuda.get_device_name()}, ASTRA {astra.__version__}")
    slopes, images = [], []
    for name, drawing in (("rayfit", rayfit_drawing), ("ASTRA", astra_drawing)):
        # ASTRA copies the volume at every call, so only the slope is its projector's.
        few, many = (median_seconds(drawing(scene, count), repeats=1) for count in (FEW, MANY))
        slopes.append((many - few) / (MANY - FEW))
        images.append(drawing(scene, FEW)())
        print(f"{name}: {1e6 * slopes[-1]:.0f} µs for each further DRR; {FEW} take {1e3 * few:.1f} ms")
    difference = (images[0] - images[1]).norm() / images[1].norm()
    print(f"ratio {slopes[1] / slopes[0]:.1f}; the images differ by {difference:.2%} (relative L2)")


if __name__ == "__main__":
    main()
