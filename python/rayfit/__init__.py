"""Finds the pose of a CT from X-rays. Research software, not a medical device."""

from rayfit._batch import BatchCase, batch
from rayfit._case import Case
from rayfit._core import InputError
from rayfit._core import version as __version__
from rayfit._curves import Curve, plot
from rayfit._location import Location, Ray, locate
from rayfit._program import run, sample
from rayfit._results import (
    Camera,
    FoundPose,
    Joint,
    Label,
    Marker,
    Point,
    Progress,
    RelativePose,
    Result,
    Track,
    Uncertainty,
    Volume,
    Xray,
)
from rayfit._screws import Breach, PlacedScrew, PlanDeviation, Screw
from rayfit._stream import Answer, Frame, Tolerance
from rayfit._treatment import Commissioning, MachineCheck, Motion, commission, motion
from rayfit._warnings import InputWarning

__all__ = [
    "Answer",
    "BatchCase",
    "Breach",
    "Camera",
    "Case",
    "Commissioning",
    "Curve",
    "FoundPose",
    "Frame",
    "InputError",
    "InputWarning",
    "Joint",
    "Label",
    "Location",
    "MachineCheck",
    "Marker",
    "Motion",
    "PlacedScrew",
    "PlanDeviation",
    "Point",
    "Progress",
    "Ray",
    "RelativePose",
    "Result",
    "Screw",
    "Tolerance",
    "Track",
    "Uncertainty",
    "Volume",
    "Xray",
    "__version__",
    "batch",
    "commission",
    "locate",
    "motion",
    "plot",
    "run",
    "sample",
]
