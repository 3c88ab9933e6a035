"""A video's pixels and times, against what went into it and what FFmpeg reads."""

import csv
import struct
import subprocess

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from samples import AT_REST, P, cine, info, item, write_dicom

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


@pytest.mark.parametrize("packed", [0, 12])
def test_a_cine_is_read_as_stored_whatever_its_flips(cli, packed):
    top = 2 ** (packed or 16) - 1
    frames = np.random.default_rng(1).integers(0, top + 1, LEVELS.shape)
    for name, flips in (("a.cine", (0, 0)), ("b.cine", (1, 1))):
        (cli.folder / name).write_bytes(cine(frames, 0, 100, packed, flips))
        assert np.abs(frames_of(cli, name) * top / 65535 - frames).max() < 0.1
    if not packed:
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


def test_ten_packed_bits_give_the_sensors_twelve(cli):
    specified = {1: 5, 64: 64, 128: 125, 544: 1124, 800: 2468, 1008: 4014, 1014: 4064, 1023: 4095}
    (cli.folder / "a.cine").write_bytes(cine(np.resize(list(specified), LEVELS.shape), 0, 100, 10))
    assert np.abs(frames_of(cli, "a.cine") * 4095 / 65535 - np.resize(list(specified.values()), LEVELS.shape)).max() < 2


def test_a_rate_that_changes_in_both_views_leaves_them_in_step_and_the_filter_true(cli):
    steps = [0, 250, 250, 250, 500, 500, 250, 250]
    for name, own in (("a.dcm", steps), ("b.dcm", [0, 250, 250, 500, 250, 500, 250, 250])):
        write_dicom(cli.folder / name, np.resize(LEVELS, (8, HEIGHT, WIDTH)).astype(np.uint16), FrameTimeVector=own)
    assert "out of step" in cli("info", film_case(cli, "a.dcm", "b.dcm")).stderr
    assert "out of step" not in cli("info", film_case(cli, "a.dcm", "a.dcm")).stderr

    steady = np.cumsum(steps) / 100
    names = ",".join(f"m{i}{j}" for i in range(3) for j in range(4))
    rows = [f"{k},trusted,1,0,0,{x},0,1,0,0,0,0,1,0" for k, x in enumerate(steady)]
    (cli.folder / "a.csv").write_text("\n".join([f"frame,verdict,{names}", *rows]))
    for flags in (["--cutoff-hz", 1.2], ["--smooth", 2]):
        cli("kinematics", "case.json", "--poses", "a.csv", "-o", "out", *flags)
        found = [float(row["m03"]) for row in csv.DictReader((cli.folder / "out/poses-smoothed.csv").open())]
        assert found == pytest.approx(steady, abs=0.02)
    assert "block" not in (cli.folder / "out/plot.svg").read_text()


def test_a_frame_of_another_patient_is_left_out_unless_it_is_vouched_for(cli):
    for index, patient in enumerate("AAB"):
        write_dicom(cli.folder / f"film/{index}.dcm", LEVELS[index].astype(np.uint16), Modality="XA", PatientID=patient)
    for flags, last in (([], True), (["--same-patient"], False)):
        cli("track", film_case(cli, "film"), "-o", f"out{last}", "--time-budget-seconds", 1e-6, *flags, status=3)
        rows = csv.DictReader((cli.folder / f"out{last}/poses.csv").open())
        assert [row["reasons"] == "unread-frame" for row in rows] == [False, False, last]


def test_a_coarse_clock_drops_no_frames(cli):
    frames = np.resize(LEVELS, (40, HEIGHT, WIDTH))
    encode(cli, "a.mov", "-vf settb=1/400,setpts=N -r 400 -c:v png -video_track_timescale 600", frames)
    assert "missing" not in cli("info", film_case(cli, "a.mov")).stderr
    assert times_in(cli, "a.mov") == pytest.approx(np.arange(40) / 400, abs=3e-4)


def test_a_missing_file_takes_its_time_and_an_enhanced_image_gives_its_own(cli):
    (cli.folder / "film").mkdir()
    for number in (7, 8, 9, 12, 13):
        Image.fromarray(LEVELS[0]).save(cli.folder / f"film/f{number}.png")
    cli("track", film_case(cli, "film"), "-o", "a", "--frame-rate-hz", 10, "--time-budget-seconds", 1e-6, status=3)
    assert [float(row["time_s"]) for row in csv.DictReader((cli.folder / "a/poses.csv").open())] == [
        0,
        0.1,
        0.2,
        0.5,
        0.6,
    ]

    moments = ["20250101235959.9", "20250102000000+0100", "20250102000000.15"]
    groups = [item(FrameContentSequence=[item(FrameAcquisitionDateTime=moment)]) for moment in moments]
    write_dicom(cli.folder / "a.dcm", LEVELS.astype(np.uint16), PerFrameFunctionalGroupsSequence=groups)
    assert times_in(cli, "a.dcm") == pytest.approx([0, 0.1, 0.25])
