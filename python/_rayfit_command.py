"""The `rayfit` command of a wheel. It stands outside the package, so that it starts without loading NumPy."""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "rayfit", "bin", "rayfit")
    os.execv(program, ["rayfit", *sys.argv[1:]])
