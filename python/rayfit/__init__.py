"""Finds the rigid pose of a CT from X-rays. Research software, not a medical device."""

from rayfit._case import Case
from rayfit._core import InputError
from rayfit._core import version as __version__
from rayfit._location import Location, Ray, locate
from rayfit._program import run, sample
from rayfit._results import FoundPose, Point, Progress, Result, Track, Volume, Xray

__all__ = [
    "Case",
    "FoundPose",
    "InputError",
    "Location",
    "Point",
    "Progress",
    "Ray",
    "Result",
    "Track",
    "Volume",
    "Xray",
    "__version__",
    "locate",
    "run",
    "sample",
]
