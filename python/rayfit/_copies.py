"""What a pickle or a worker must check, as it reads its files again."""

from pathlib import Path

from rayfit._core import InputError


def require_same_files(then: dict[Path, str], now: dict[Path, str], what: str) -> None:
    """Both hold the files' hashes. A copy with other content would give other labels under the same names."""
    for file, found in now.items():
        if then.get(file) != found:
            raise InputError(f"{file}: it has changed since this {what} was made; make a new one")
