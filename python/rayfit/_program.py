"""The command line and the sample, which the package carries."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rayfit._core import InputError

_PROGRAM = Path(__file__).parent / "bin" / "rayfit"
_DONE, _BAD_INPUT, _NOT_TRUSTED = 0, 2, 3


def sample() -> Path:
    """The case file of a made-up pelvis in two views."""
    return (_PROGRAM.parent.parent / "share/rayfit/sample/case.json").resolve()


def run(command: str, *arguments: str | os.PathLike[str], **flags: object) -> subprocess.CompletedProcess[str]:
    """Runs a command of the command line, such as `run("kinematics", "case.json", cutoff_hz=12, output="trial")`.

    True gives a flag with no value, and a list repeats its flag. The `returncode` is 3 if a result is not trusted.
    An `InputError` has the command line's message, and always the code "bad-input".
    """
    words = [command, *(os.fspath(argument) for argument in arguments)]
    for name, given in flags.items():
        flag = "--" + name.replace("_", "-")
        given = given.tolist() if isinstance(given, np.ndarray) else given
        for value in given if isinstance(given, Sequence) and not isinstance(given, str) else [given]:
            if value is not None and value is not False:
                words.append(flag if value is True else f"{flag}={value}")
    done = subprocess.run([_PROGRAM, *words], capture_output=True, encoding="utf-8")
    if done.returncode not in (_DONE, _NOT_TRUSTED):
        raise (InputError if done.returncode == _BAD_INPUT else RuntimeError)(done.stderr.strip())
    return done
