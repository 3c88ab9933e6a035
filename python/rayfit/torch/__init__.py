"""DRRs, their scores and training sets in PyTorch. Only this part of rayfit needs it."""

from rayfit.torch._correlation import GradientCorrelation
from rayfit.torch._dataset import Dataset
from rayfit.torch._motion import rigid_motion
from rayfit.torch._physics import expose
from rayfit.torch._projector import Projector

__all__ = ["Dataset", "GradientCorrelation", "Projector", "expose", "rigid_motion"]
