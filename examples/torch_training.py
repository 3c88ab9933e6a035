"""Trains a small network to tell the sample's pose from one DRR. Every batch is drawn afresh, on the device."""

import rayfit
import torch
from rayfit.torch import Projector, rigid_motion
from torch import nn

PIXELS = 64
REACH = 15  # in degrees and in mm


def train(case: rayfit.Case, steps: int = 2000, batch: int = 32) -> list[float]:
    """Returns each step's loss. Guessing no motion at all gives a third."""
    projector = Projector.from_case(case)
    start = projector.centre.new_tensor(case.info["objects"][0]["world_from_volume"])
    centre = start[:3, :3] @ projector.centre + start[:3, 3]
    camera = start.new_tensor(case.xray(0, PIXELS).projection)

    layers: list[nn.Module] = []
    for before, after in ((1, 16), (16, 32), (32, 64)):
        layers += [nn.Conv2d(before, after, 4, stride=2, padding=1), nn.BatchNorm2d(after), nn.ReLU()]
    network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(PIXELS**2, 6)).to(projector.device)
    optimiser = torch.optim.Adam(network.parameters(), lr=3e-4)

    losses = []
    for _ in range(steps):
        motions = 2 * torch.rand((batch, 6), device=projector.device) - 1
        poses = rigid_motion(REACH * motions[:, :3], REACH * motions[:, 3:], centre) @ start
        loss = nn.functional.mse_loss(network(projector(poses, camera, PIXELS) / 100), motions)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.detach())  # reading it now would make the host wait for the GPU
    return list(torch.stack(losses).tolist())


if __name__ == "__main__":
    history = train(rayfit.Case(rayfit.sample()))
    print(f"The loss fell from {history[0]:.3f} to {history[-1]:.3f}.")
