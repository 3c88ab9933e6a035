"""A video's pixels and times, against what went into it and what FFmpeg reads."""

import csv
import struct
import subprocess

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from samples import AT_REST, P, cine, info, write_dicom

HEIGHT, WIDTH = 64, 96
LEVELS = np.random.default_rng(0).integers(0, 256, (3, HEIGHT, WIDTH)).astype(np.uint8)


def encode(cli, name, options, frames=LEVELS):
    source = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", f"{WIDTH}x{HEIGHT}", "-i", "-"]
    subprocess.run(
        ["ffmpeg", "-v", "error", *source, *options.split(), cli.folder / name], input=frames.tobytes(), check=True
    )
    return name


def frames_of(cli, name):
    cli.write("none.json", {"rayfit_distortion": 1, "size": [WIDTH, HEIGHT], "coefficients": [[0] * 21] * 2})
    folder = cli.folder / f"{name}-frames"
    cli("undistort", name, "--distortion", "none.json", "-o", folder / "frame.mha")
    return np.array([sitk.GetArrayFromImage(sitk.ReadImage(file)) for file in sorted(folder.iterdir())])


def film_case(cli, *films, **keys):
    sitk.WriteImage(sitk.GetImageFromArray(np.ones((4, 4, 4), np.float32)), cli.folder / "block.mha")
    views = [{"frames": film, "projection": P, **keys} for film in films]
    return cli.case([{"volume": "block.mha", "initial": AT_REST}], views)


def times_in(cli, film):
    cli("track", film_case(cli, film), "-o", "out", "--time-budget-seconds", 1e-6, status=3)
    return [float(row["time_s"]) for row in csv.DictReader((cli.folder / "out/poses.csv").open())]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("deep.mp4", "-vf scale=out_range=pc -color_range pc -c:v libx264 -qp 0 -pix_fmt yuv420p10le"),
        ("full.mp4", "-vf scale=out_range=pc -color_range pc -c:v libvpx-vp9 -lossless 1 -pix_fmt yuv420p"),
        ("colour.avi", "-c:v rawvideo -pix_fmt bgr24"),
        ("grey.mov", "-c:v png -pix_fmt gray"),
    ],
)
def test_every_grey_level_survives(cli, name, options):
    assert np.abs(frames_of(cli, encode(cli, name, options)) / 257 - LEVELS).max() < 1.3


def test_a_studio_range_is_stretched_but_not_clipped(cli):
    name = encode(cli, "a.mp4", "-vf scale=in_range=pc:out_range=pc,setrange=tv -c:v libx264 -qp 0 -pix_fmt yuv420p")
    assert np.abs(frames_of(cli, name) / 257 - (LEVELS - 16.0) * 255 / 219).max() < 0.1


@pytest.mark.parametrize("name", ["a.avi", "a.mov"])
def test_a_palette_holds_for_every_frame(cli, name):
    for index, levels in enumerate(LEVELS):
        picture = Image.fromarray(255 - levels, "P")
        picture.putpalette(np.repeat(np.arange(255, -1, -1), 3).astype(np.uint8).tobytes())
        picture.save(cli.folder / f"{index}.png")
    subprocess.run(f"ffmpeg -v error -i %d.png -c:v rawvideo -pix_fmt pal8 {name}".split(), cwd=cli.folder, check=True)
    assert np.abs(frames_of(cli, name) / 257 - LEVELS).max() < 0.01


def test_an_interlaced_frame_shows_one_moment(cli):
    woven = np.tile(np.uint8([[200], [40]]), (3, HEIGHT // 2, WIDTH))
    for name, options, level in (
        ("top.avi", "-vf setfield=tff -c:v ffv1 -level 3", 200),
        ("bottom.avi", "-vf setfield=bff -c:v ffv1 -level 3", 40),
        ("bottom.mov", "-vf setfield=bff -c:v qtrle -pix_fmt rgb24", 40),
    ):
        encode(cli, name, options, woven)
        assert np.allclose(frames_of(cli, name) / 257, level)
    assert "interlaced" in cli("info", film_case(cli, name)).stderr
    assert np.allclose(frames_of(cli, encode(cli, "whole.avi", "-c:v ffv1 -pix_fmt gray", woven)) / 257, woven)


def test_a_turn_that_a_player_would_make_is_not_made_and_that_is_said(cli):
    plain = (cli.folder / encode(cli, "a.mov", "-c:v png")).read_bytes()
    upright, turned = (struct.pack(">5i", one, 0, 0, 0, one) for one in (65536, -65536))
    at = plain.index(upright, plain.index(b"tkhd"))
    (cli.folder / "b.mov").write_bytes(plain[:at] + turned + plain[at + len(turned) :])
    assert np.array_equal(frames_of(cli, "a.mov"), frames_of(cli, "b.mov"))
    assert ["rotation" in cli("info", film_case(cli, name)).stderr for name in ("a.mov", "b.mov")] == [False, True]


@pytest.mark.parametrize("packed", [0, 10, 12])
def test_a_cine_is_read_as_stored_whatever_its_flips(cli, packed):
    top = 2 ** (packed or 16) - 1
    frames = np.random.default_rng(1).integers(0, top + 1, LEVELS.shape)
    for name, flips in (("a.cine", (0, 0)), ("b.cine", (1, 1))):
        (cli.folder / name).write_bytes(cine(frames, 0, 100, packed, flips))
        assert np.abs(frames_of(cli, name) * top / 65535 - frames).max() < 0.1
    if packed != 12:
        command = ["ffmpeg", "-v", "error", "-i", "a.cine", "-f", "rawvideo", "-pix_fmt", "gray16le", "-"]
        theirs = np.frombuffer(subprocess.run(command, cwd=cli.folder, capture_output=True, check=True).stdout, "<u2")
        assert np.abs(frames_of(cli, "a.cine").ravel() - theirs).max() < 2


def test_stored_times_beat_a_stated_rate(cli):
    (cli.folder / "a.cine").write_bytes(cine(LEVELS, 0, 30, seconds=[0, 0.004, 0.008]))
    assert times_in(cli, "a.cine") == pytest.approx([0, 0.004, 0.008])
    write_dicom(
        cli.folder / "a.dcm", LEVELS.astype(np.uint16), Modality="XA", FrameTime=33, FrameTimeVector=[0, 80, 90]
    )
    assert times_in(cli, "a.dcm") == pytest.approx([0, 0.08, 0.17])


def test_cines_that_start_at_different_frames_are_doubted_until_they_are_lined_up(cli):
    for name, first in (("a.cine", -50), ("b.cine", -49)):
        (cli.folder / name).write_bytes(cine(LEVELS, first, 100))
    assert "\"frame_offset\": 1 for 'view0'" in cli("info", film_case(cli, "a.cine", "b.cine")).stderr
    case = cli.read("case.json")
    case["views"][0]["frame_offset"] = 1
    assert "out of step" not in cli("info", cli.write("case.json", case)).stderr


def test_one_guess_serves_a_whole_film_and_a_blank_frame_does_not_make_it(cli):
    random, ramp = np.random.default_rng(0), np.tile(np.linspace(0, 4, WIDTH), (HEIGHT, 1))
    counts = random.poisson(20000 * np.exp(-ramp))
    logarithm = 5000 * np.log(random.poisson(20000 * np.exp(-ramp)))
    frames = np.array([random.poisson(np.full_like(ramp, 3)), logarithm, counts], np.uint16)

    def logs(film, count):
        sitk.WriteImage(sitk.GetImageFromArray(film), cli.folder / "film.mha")
        case = film_case(cli, "film.mha", intensity="transmission")
        return [info(cli, case, "--frame", frame)["views"][0]["log"] for frame in range(count)]

    assert [logs(frames[k : k + 1], 1) for k in (1, 2)] == [[False], [True]]
    assert logs(frames, 3) == [False] * 3
