import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
PROGRAM = os.environ.get("RAYFIT_PROGRAM", str(ROOT / "build/bin/rayfit"))
DEVICE = "cuda" if os.environ.get("RAYFIT_REQUIRE_GPU") == "1" else "cpu"
# The manual and the examples call both by their names.
os.environ["PATH"] = os.pathsep.join([str(Path(PROGRAM).parent), str(Path(sys.executable).parent), os.environ["PATH"]])


class CommandLine:
    """Runs rayfit in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def command(self, *arguments):
        device = [] if "--device" in arguments else ["--device", DEVICE]
        return [PROGRAM, *map(str, arguments), *device]

    def __call__(self, *arguments, status=0, **options):
        done = subprocess.run(self.command(*arguments), cwd=self.folder, capture_output=True, text=True, **options)
        assert done.returncode in np.atleast_1d(status), done.stdout + done.stderr
        return done

    def start(self, *arguments):
        return subprocess.Popen(self.command(*arguments), cwd=self.folder, stdout=subprocess.PIPE, text=True)

    def follow_manual(self, page, block=0):
        script = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[block]
        done = subprocess.run(["bash", "-ec", script], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def refuses(self, *arguments, naming):
        message = self(*arguments, status=2).stderr.strip()
        assert all(word in message for word in naming), message

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def write(self, name, document):
        (self.folder / name).write_text(json.dumps(document, default=lambda array: array.tolist()))
        return name

    def case(self, objects, views, name="case.json", **others):
        return self.write(name, {"rayfit_case": 1, "objects": objects, "views": views, **others})

    def drr(self, subject, view):
        self("drr", self.case([subject], [view], "drr.json"), "-o", "drr")
        header, pixels = (self.folder / "drr/view0.mha").read_bytes().split(b"ElementDataFile = LOCAL\n")
        width = int(header.split(b"DimSize =")[1].split()[0])
        return np.frombuffer(pixels, "<f4").reshape(-1, width)


@pytest.fixture
def cli(tmp_path):
    return CommandLine(tmp_path)


@pytest.fixture
def bone(cli):
    """A small case, quick to register, as case.json."""
    cli("simulate", "--phantom", "femur", "--size", 128, "--start-mm", 4, "-o", ".")
    return cli.read("case.json")


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def device():
    return DEVICE


@pytest.fixture
def tensor(device):
    import torch  # only tests/pytorch has it

    torch.manual_seed(0)
    return lambda values: torch.as_tensor(values, dtype=torch.float32).to(device)


@pytest.fixture
def real_data():
    if "RAYFIT_DATA" not in os.environ:
        pytest.skip("RAYFIT_DATA is not set")
    return Path(os.environ["RAYFIT_DATA"]).absolute()
