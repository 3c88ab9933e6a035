"""A server on the loopback address, and a film to send it."""

import json
import re
import socket
import subprocess
import time

import numpy as np
import pyigtl
from PIL import Image

RAS = np.diag([-1.0, -1, 1, 1])
PATIENCE = 120


def eventually(look):
    deadline = time.monotonic() + PATIENCE
    while not (seen := look()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return seen


class Film:
    """A simulated femur in two views, and a case of it that has only sizes."""

    def __init__(self, cli, *flags):
        cli("simulate", "--phantom", "femur", "--size", 160, "--frames", 6, *flags, "-o", ".")
        self.case = cli.read("case.json")
        self.files = [sorted((cli.folder / view.pop("frames")).glob("*.png")) for view in self.case["views"]]
        for view in self.case["views"]:
            view["size"] = [160, 160]
        rows = np.genfromtxt(cli.folder / "truth.csv", delimiter=",", names=True)
        self.truth = [
            np.vstack([[[row[f"m{i}{j}"] for j in range(4)] for i in range(3)], [0, 0, 0, 1]]) for row in rows
        ]

    def __getitem__(self, frame):
        return [np.array(Image.open(files[frame]), np.uint16) for files in self.files]

    def error_mm(self, pose, frame):
        corners = np.array([[0, 0, 0, 1], [15, 0, 30, 1], [0, 15, -30, 1.0]])
        return np.linalg.norm(corners @ (np.array(pose) - self.truth[frame]).T, axis=1).max()


class Served:
    def __init__(self, cli, case, *flags):
        self.log = cli.folder / "stderr.txt"
        command = cli.command("serve", cli.write("live.json", case), "--port", 0, *flags)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, cwd=cli.folder, stdout=subprocess.PIPE, stderr=log, text=True)
        self.greeting = self.process.stdout.readline()
        assert "listening" in self.greeting, self.log.read_text()
        self.port = int(re.findall(r"port (\d+)", self.greeting)[0])
        self.client = pyigtl.OpenIGTLinkClient("127.0.0.1", self.port)
        eventually(self.client.is_connected)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.stop()
        self.process.kill()
        self.process.wait()

    def raw(self):
        return socket.create_connection(("127.0.0.1", self.port))

    def send(self, images, stamp):
        for view, image in enumerate(images):
            self.client.send_message(pyigtl.ImageMessage(image[None], timestamp=stamp, device_name=f"view{view}"))

    def answer(self):
        message = self.client.wait_for_message("rayfit", PATIENCE)
        assert message, self.log.read_text()
        return json.loads(message.string)

    def ask(self, images, stamp):
        """The first object's entry, and all that came before it by name."""
        self.client.get_latest_messages()
        self.send(images, stamp)
        answer = self.answer()
        assert abs(answer["time"] - stamp) < 1e-6
        return answer["objects"][0], {message.device_name: message for message in self.client.get_latest_messages()}

    def warns(self, *words):
        eventually(lambda: any(all(word in line for word in words) for line in self.log.read_text().splitlines()))
