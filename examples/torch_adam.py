"""Refines the sample's pose with Adam, from the start that its case gives."""

import rayfit
import torch
from rayfit.torch import GradientCorrelation, Projector, rigid_motion
from torch import Tensor


def refine(case: rayfit.Case, steps: int = 60) -> Tensor:
    """Returns `world_from_volume`. Unlike `case.register`, it gives no verdict."""
    projector = Projector.from_case(case, tissue="blend")
    start = projector.centre.new_tensor(case.info["objects"][0]["world_from_volume"])
    centre = start[:3, :3] @ projector.centre + start[:3, 3]
    turn, shift = (torch.zeros_like(centre, requires_grad=True) for _ in range(2))

    for pixels, rate in ((48, 0.8), (128, 0.15)):  # small pictures reach far, and large ones are exact
        xrays = [case.xray(view, pixels) for view in range(len(case.info["views"]))]
        cameras = torch.stack([start.new_tensor(xray.projection) for xray in xrays])
        pictures = torch.stack([start.new_tensor(xray.attenuation[None]) for xray in xrays])
        score = GradientCorrelation(pictures)
        optimiser = torch.optim.Adam([turn, shift], lr=rate)
        for _ in range(steps):
            optimiser.zero_grad()
            drrs = projector(rigid_motion(turn, shift, centre) @ start, cameras, *pictures.shape[2:])
            loss = -score(drrs).mean()
            loss.backward()
            optimiser.step()
        print(f"{pixels} pixels: score {-loss.item():.3f}")
    return (rigid_motion(turn, shift, centre) @ start).detach()


if __name__ == "__main__":
    print(refine(rayfit.Case(rayfit.sample())))
