"""Finds the pose of a CT from X-rays. Research software, not a medical device."""

from rayfit._batch import BatchCase, batch
from rayfit._case import Case
from rayfit._core import InputError
from rayfit._core import version as __version__
from rayfit._location import Location, Ray, locate
from rayfit._program import run, sample
from rayfit._results import Camera, FoundPose, Point, Progress, RelativePose, Result, Track, Uncertainty, Volume, Xray
from rayfit._stream import Answer, Frame, Tolerance
from rayfit._warnings import InputWarning

__all__ = [
    "Answer",
    "BatchCase",
    "Camera",
    "Case",
    "FoundPose",
    "Frame",
    "InputError",
    "InputWarning",
    "Location",
    "Point",
    "Progress",
    "Ray",
    "RelativePose",
    "Result",
    "Tolerance",
    "Track",
    "Uncertainty",
    "Volume",
    "Xray",
    "__version__",
    "batch",
    "locate",
    "run",
    "sample",
]
