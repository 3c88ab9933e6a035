"""Finds the rigid pose of a CT from X-rays. Research software, not a medical device."""

from rayfit._case import Case
from rayfit._core import InputError
from rayfit._core import version as __version__
from rayfit._results import FoundPose, Progress, Result, Track

__all__ = ["Case", "FoundPose", "InputError", "Progress", "Result", "Track", "__version__"]
