"""Frames that come one by one, and the answers to them."""

import os
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rayfit._core import InputError, Stream
from rayfit._images import Arrays
from rayfit._results import Camera, FoundPose, parse_result
from rayfit._warnings import warn


@dataclass(frozen=True)
class Frame:
    """What the views show at one moment."""

    images: Any
    """An array, a SimpleITK image or a file for each view. Of one view, it need not be in a list."""
    time: float | None = None
    """In seconds. By default a live frame has that of its arrival, and others count as separate shots 1 s apart."""
    projections: ArrayLike | None = None
    """3x4 for each view, if the cameras have moved from the case's."""


@dataclass(frozen=True)
class Tolerance:
    """How an object stands against its plan or its reference pose."""

    position: str
    """One of within, within-across-beam, outside and unknown."""
    event: str | None
    """Either "left" or "returned", in the frame in which it does."""
    deviation_mm: float | None
    """None unless the pose is trusted."""
    deviation_degrees: float | None
    """Likewise."""
    tolerance_mm: float
    """That it is held to."""
    tolerance_degrees: float
    """Likewise."""
    shift_mm: list[float] | None = None
    """Of the target from a plan, along the couch's axes, by this frame and the earlier ones."""
    shift_half_widths_mm: list[float] | None = None
    """Of 95% intervals."""


@dataclass(frozen=True)
class Answer:
    """What is said of one frame."""

    frame: int
    """Counts all that have come, from 0."""
    time: float
    """The frame's own."""
    dropped: int
    """Frames since the last answer, for a newer one."""
    delay_ms: float
    """From the frame's arrival."""
    objects: list[FoundPose]
    """Each with the verdict of this frame alone."""
    tolerances: list[Tolerance]
    """By object; empty if there is no tolerance."""
    cameras: list[Camera]
    """By view."""
    document: dict[str, Any]
    """As `rayfit serve` sends it."""


def _put(stream: Stream, given: Any, usual_time: float) -> None:
    frame = given if isinstance(given, Frame) else Frame(given)
    is_list = isinstance(frame.images, Sequence) and not isinstance(frame.images, str)
    images = frame.images if is_list or getattr(frame.images, "ndim", 2) == 3 else [frame.images]
    arrays = Arrays()
    names = [Path(os.fspath(arrays.image(image, f"images[{i}]"))) for i, image in enumerate(images)]
    projections = np.empty((0, 3, 4)) if frame.projections is None else np.asarray(frame.projections, float)
    if projections.ndim not in (2, 3) or projections.shape[-2:] != (3, 4):
        raise InputError(f"expected 3x4 projections, not the shape {projections.shape}")
    rows = projections.reshape(-1, 12).tolist()
    stream.put(usual_time if frame.time is None else frame.time, names, arrays.named, rows)


def _answer(text: str) -> Answer:
    result = parse_result(text)
    said = result.document
    tolerances = [Tolerance(**entry["tolerance"]) for entry in said["objects"] if "tolerance" in entry]
    return Answer(
        said["frame"], said["time"], said["dropped"], said["delay_ms"], result.objects, tolerances, result.cameras, said
    )


def _one_by_one(stream: Stream, frames: Iterable[Any]) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    for index, frame in enumerate(frames):
        _put(stream, frame, index)
        yield stream.next()


def _newest(stream: Stream, frames: Iterable[Any]) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    faults: list[BaseException] = []
    wanted = [stream]  # the feeder may wait for ever, and must not keep the stream's folder meanwhile
    del stream

    def feed() -> None:
        try:
            for frame in frames:
                if not wanted:
                    return
                _put(wanted[0], frame, time.time())
        except BaseException as fault:
            faults.append(fault)
        for stream in wanted[:]:
            stream.close()

    threading.Thread(target=feed, daemon=True).start()
    try:
        while (said := wanted[0].next())[0]:
            yield said
    finally:
        wanted.clear()
    if faults:
        raise faults[0]


def answers_of(stream: Stream, frames: Iterable[Any], live: bool, told: list[tuple[str, str]]) -> Iterator[Answer]:
    """A warning is given once for as long as it holds, and not at all if it was `told` already."""
    texts = _newest(stream, frames) if live else _one_by_one(stream, frames)
    del stream
    for text, warnings in texts:
        warn([warning for warning in warnings if warning not in told])
        told = warnings
        yield _answer(text)
