"""Many cases into one folder."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rayfit import _core
from rayfit._images import to_json
from rayfit._treatment import Treatment, common_case
from rayfit._warnings import warn


@dataclass(frozen=True)
class BatchCase:
    """How one case of a batch stands."""

    name: str
    """What its files begin with."""
    status: str
    """Its worst verdict, or "error", or "pending"."""
    message: str
    """The first reason, or the error."""
    error_code: str
    """As `InputError.code`; empty unless the status is "error"."""


def batch(
    cases: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    *,
    reports: bool = False,
    shard: str = "",
    device: str = "auto",
    treatment: Treatment | None = None,
    pdf: bool = False,
    labels: bool = False,
    progress: Callable[[BatchCase], object] | None = None,
    **settings: Any,
) -> list[BatchCase]:
    """Does what `rayfit batch` does, and returns how all of the folder's cases stand.

    `cases` are case files, folders of them, tables, and a planning system's exports of many days, which `treatment` is
    for. `progress` hears of each case, on another thread.
    """

    def tell(row: tuple[str, str, str, str]) -> None:
        if progress:
            progress(BatchCase(*row))

    sources = [Path(source) for source in ([cases] if isinstance(cases, str | os.PathLike) else cases)]
    rows, told = _core.batch(
        sources, Path(output), to_json(settings), reports, shard, device, common_case(treatment), pdf, labels, tell
    )
    warn(told)
    return [BatchCase(*row) for row in rows]
