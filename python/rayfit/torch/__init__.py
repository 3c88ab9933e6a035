"""DRRs and their scores as differentiable PyTorch functions. Only this part of rayfit needs PyTorch."""

from rayfit.torch._correlation import GradientCorrelation
from rayfit.torch._motion import rigid_motion
from rayfit.torch._projector import Projector

__all__ = ["GradientCorrelation", "Projector", "rigid_motion"]
