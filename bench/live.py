#!/usr/bin/env python3
"""Streams a simulated biplane film to `rayfit serve` over loopback, and times the answers. It needs pyigtl."""

import argparse
import itertools
import json
import re
import shutil
import socket
import struct
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyigtl
from PIL import Image

HEADER = struct.Struct(">H12s20sQQQ")
TICKS_PER_SECOND = 2**32


class Client:
    """pyigtl's own looks for messages only every 10 ms, which would hide the delay."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sent: list[float] = []
        self.answers: list[tuple[float, bytes]] = []
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self) -> None:
        stream = self.socket.makefile("rb")
        while header := stream.read(HEADER.size):
            _, _, name, _, size, _ = HEADER.unpack(header)
            body = stream.read(size)
            if name.rstrip(b"\0") == b"rayfit":
                self.answers.append((time.perf_counter(), body[4:]))

    def send(self, messages: Sequence[bytes], seconds: float) -> None:
        for message in messages:
            version, kind, name, _, size, checksum = HEADER.unpack_from(message)
            self.socket.sendall(HEADER.pack(version, kind, name, round(seconds * TICKS_PER_SECOND), size, checksum))
            self.socket.sendall(memoryview(message)[HEADER.size :])
        self.sent.append(time.perf_counter())

    def await_last(self) -> None:
        while not self.answers or json.loads(self.answers[-1][1])["frame"] + 1 < len(self.sent):
            time.sleep(0.005)

    def play(self, frames: Iterable[Sequence[bytes]], rate_hz: float, meanwhile: Callable[[], None]) -> None:
        """The first frame is awaited, as a user would wait for the search."""
        began = 0.0
        for index, messages in enumerate(frames):
            time.sleep(max(0, began + index / rate_hz - time.perf_counter()))
            self.send(messages, 1 + index / rate_hz)
            if index == 0:
                self.await_last()
                began = time.perf_counter()
            meanwhile()
        self.await_last()


def messages_of(images: Iterable[Any]) -> list[bytes]:
    return [pyigtl.ImageMessage(image[None], device_name=f"view{k}").pack() for k, image in enumerate(images)]


def measure(command: list[str], folder: Path, frames: Iterable[Sequence[bytes]], rate_hz: float) -> None:
    server = subprocess.Popen([*command, "--port", "0"], cwd=folder, stdout=subprocess.PIPE, text=True)
    megabytes: list[float] = []
    try:
        assert server.stdout
        client = Client(int(re.findall(r"port (\d+)", server.stdout.readline())[0]))
        pages = Path(f"/proc/{server.pid}/statm")
        client.play(frames, rate_hz, lambda: megabytes.append(int(pages.read_text().split()[1]) * 4096 / 1e6))
    finally:
        server.terminate()
        server.wait()
    delays, verdicts = [], Counter[str]()
    for arrived, text in client.answers[1:]:
        answer = json.loads(text)
        delays.append(1e3 * (arrived - client.sent[answer["frame"]]))
        verdicts.update(found["verdict"] for found in answer["objects"])
    print(f"{len(client.answers)} of {len(client.sent)} frames answered at {rate_hz:g} Hz: {dict(verdicts)}")
    print(f"from the last byte: median {np.median(delays):.1f} ms, 99% {np.percentile(delays, 99):.1f} ms")
    print("memory by fifths, MB:", *(f"{np.median(fifth):.0f}" for fifth in np.array_split(megabytes, 5)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phantom", default="pelvis")
    parser.add_argument("--size", type=int, default=1024)
    parser.add_argument("--camera", default="exact", choices=("exact", "nominal"))
    parser.add_argument("--rate-hz", type=float, default=30)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--program", default="build/bin/rayfit")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    program = str(Path(shutil.which(options.program) or options.program).absolute())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        recipe = ["--phantom", options.phantom, "--size", str(options.size), "--frames", "30", "-o", "."]
        subprocess.run([program, "simulate", *recipe, "--device", options.device], cwd=folder, check=True)
        case = json.loads((folder / "case.json").read_text())
        films = [sorted((folder / view.pop("frames")).glob("*.png")) for view in case["views"]]
        for view in case["views"]:
            view |= {"size": [options.size, options.size], "camera": options.camera}
        (folder / "live.json").write_text(json.dumps(case))
        film = [
            messages_of(np.array(Image.open(file), np.uint16) for file in files) for files in zip(*films, strict=True)
        ]
        to_and_fro = itertools.cycle(film + film[-2:0:-1])
        frames = itertools.islice(to_and_fro, round(options.seconds * options.rate_hz))
        measure([program, "serve", "live.json", "--device", options.device], folder, frames, options.rate_hz)


if __name__ == "__main__":
    main()
