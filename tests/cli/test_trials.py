import csv
import re
import shutil
import struct
import subprocess

import numpy as np
import pytest
from make_kv_pair import turn
from PIL import Image
from samples import cine

FRAMES = 12
ENCODINGS = {
    "reordered.mp4": "-c:v libx264 -crf 12 -g 5 -bf 2 -pix_fmt yuv420p -movflags +faststart",
    "open-groups.mov": "-c:v libx264 -crf 12 -x264-params open-gop=1:keyint=6:bframes=3:b-adapt=0 -pix_fmt yuv420p",
    "reordered.avi": "-c:v libx264 -crf 12 -g 5 -bf 2 -pix_fmt yuv420p",
    "mpeg4.avi": "-c:v mpeg4 -q:v 2 -g 5 -bf 2",
    "raw.avi": "-c:v rawvideo -pix_fmt bgr24",
    "jpeg.avi": "-c:v mjpeg -q:v 2",
    "deep.avi": "-c:v ffv1 -pix_fmt gray16le",
}


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def places(rows):
    return np.array([[float(row[f"m{i}3"]) for i in range(3)] for row in rows])


def encode(folder, pictures, name, options):
    command = ["ffmpeg", "-v", "error", "-y", "-framerate", "50", "-i", pictures, *options.split(), name]
    subprocess.run(command, cwd=folder, check=True)


@pytest.fixture
def femur(cli):
    cli("simulate", "--phantom", "femur", "--frames", FRAMES, "--size", 128, "--start-mm", 3, "--step-mm", 2, "-o", ".")
    return cli.read("case.json")


@pytest.fixture
def knee(cli):
    cli("simulate", "--phantom", "two-bones", "--frames", 6, "--size", 192, "--start-mm", 3, "-o", ".")
    return cli.read("case.json")


def registrations(done):
    return int(re.search(r"for (\d+) registrations", done.stdout)[1])


@pytest.mark.parametrize("name", ENCODINGS)
def test_each_frame_of_a_video_is_the_right_one_and_a_cut_video_is_refused(cli, femur, name):
    # A key in the middle makes the track read both ways.
    truth = rows_of(cli.folder / "truth.csv")
    femur["objects"][0]["key_frames"] = [{"frame": 8, "file": "truth.csv"}]
    encode(cli.folder, "view1/frame%04d.png", name, ENCODINGS[name])
    femur["views"][1]["frames"] = name
    cli("track", cli.write("video.json", femur), "-o", "out")
    assert np.abs(places(rows_of(cli.folder / "out/poses.csv")) - places(truth)).max() < 0.5
    video = cli.folder / name
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 4 // 5])
    cli.refuses("track", "video.json", "-o", "cut", naming=[name, "cut short"])


def test_a_cine_gives_its_own_frame_numbers_and_times(cli, femur):
    frames = np.array([Image.open(file) for file in sorted((cli.folder / "view0").iterdir())])
    (cli.folder / "a.cine").write_bytes(cine(frames, -5, 250))
    femur["views"][0]["frames"] = "a.cine"
    cli("track", cli.write("video.json", femur), "-o", "out", "--first", 0, "--last", 2)
    rows = rows_of(cli.folder / "out/poses.csv")
    assert [(row["view0_frame"], row["view1_frame"], float(row["time_s"])) for row in rows][1:] == [
        ("-4", "1", 0.004),
        ("-3", "2", 0.008),
    ]
    assert np.abs(places(rows) - places(rows_of(cli.folder / "truth.csv")[:3])).max() < 0.3
    (cli.folder / "a.cine").write_bytes(cine(frames, -5, 250)[:-1000])
    cli.refuses("info", "video.json", naming=["a.cine", "cut short"])


def test_videos_that_dropped_a_frame_or_differ_in_rate_are_not_trusted(cli, femur):
    for view in (0, 1):
        encode(cli.folder, f"view{view}/frame%04d.png", f"{view}.avi", "-c:v ffv1")
        femur["views"][view]["frames"] = f"{view}.avi"
    cli.write("video.json", femur)
    cli("track", "video.json", "-o", "whole", "--last", 1)
    encode(cli.folder, "view1/frame%04d.png", "1.avi", r"-vf select=not(eq(n\,5)) -fps_mode passthrough -c:v ffv1")
    assert "missing" in cli("track", "video.json", "-o", "dropped", "--last", 1, status=3).stderr
    assert "missing" in cli("register", "video.json", "--frame", 5, status=3).stderr
    assert "missing" not in cli("register", "video.json", "--frame", 4).stderr
    encode(cli.folder, "view1/frame%04d.png", "1.avi", "-c:v ffv1 -g 1")
    whole = (cli.folder / "1.avi").read_bytes()
    first, index = whole.index(b"movi") + 4, whole.rindex(b"idx1")
    empty_first = b"00dc" + bytes(4) + b"JUNK" + struct.pack("<I", struct.unpack_from("<I", whole, first + 4)[0] - 8)
    (cli.folder / "1.avi").write_bytes(whole[:first] + empty_first + whole[first + 16 : index])
    assert "before frame 0" in cli("track", "video.json", "-o", "late", "--last", 1, status=3).stderr
    encode(cli.folder, "view1/frame%04d.png", "1.avi", "-vf setpts=2*PTS -r 25 -frames 12 -c:v ffv1")
    assert "50 and 25" in cli("track", "video.json", "-o", "slow", "--last", 1, status=3).stderr
    cli("track", "video.json", "-o", "slow", "--last", 1, "--frame-rate-hz", 50)


def test_an_offset_does_not_hide_a_missing_file(cli, femur):
    femur["views"][1]["frame_offset"] = 1
    assert "Warning" not in cli("info", cli.write("offset.json", femur)).stderr
    (cli.folder / "view1/frame0005.png").unlink()
    assert "frame 4 pairs frame0004.png with frame0006.png" in cli("info", "offset.json").stderr


def test_cameras_out_of_step_are_named_and_an_offset_mends_them(cli, femur):
    files = [f"view1/frame{k:04}.png" for k in range(FRAMES)]
    femur["views"][1]["frames"] = files[:1] + files[:-1]
    told = cli("track", cli.write("late.json", femur), "-o", "late", "--search", "wide", status=(0, 3)).stderr
    assert "\"frame_offset\": 1 for 'view1'" in told
    assert ",trusted," not in (cli.folder / "late/poses.csv").read_text().split("\n", 3)[3]
    femur["views"][1]["frame_offset"] = 1
    assert "out of step" not in cli("track", cli.write("mended.json", femur), "-o", "mended").stderr
    residuals = [
        np.max(
            [
                max(float(row[f"view{k}_residual_mm"] or 9) for k in (0, 1))
                for row in rows_of(cli.folder / name / "poses.csv")
            ]
        )
        for name in ("late", "mended")
    ]
    assert residuals[0] > 2 * residuals[1]


def test_bones_and_ranges_are_tracked_one_by_one_and_a_new_key_redoes_only_its_frame(cli, knee):
    assert registrations(cli("track", "case.json", "-o", "out", "--object", "femur", "--last", 3)) == 4
    femur, tibia = rows_of(cli.folder / "out/poses.csv")[:2]
    assert (femur["reasons"], tibia["reasons"], tibia["m00"]) == ("checks-passed", "not-tracked", "")
    assert registrations(cli("track", "case.json", "-o", "out", "--object", "tibia", "--last", 3)) == 4
    assert registrations(cli("track", "case.json", "-o", "out", "--object", "femur", "--last", 3)) == 0
    assert registrations(cli("track", "case.json", "-o", "out")) == 2
    truth = places(rows_of(cli.folder / "truth.csv"))
    assert np.abs(places(rows_of(cli.folder / "out/poses.csv")) - truth).max() < 0.5

    knee["objects"][1]["key_frames"] = [{"frame": 3, "file": "truth.csv"}]
    assert registrations(cli("track", cli.write("case.json", knee), "-o", "out", "--object", "femur")) == 0
    assert registrations(cli("track", "case.json", "-o", "out")) == 1
    for name in ("femur", "tibia"):
        assert registrations(cli("track", "case.json", "-o", "out", "--object", name, "--first", 4, "--seed", 1)) == 2
    table = cli.folder / "out/poses.csv"
    assert np.abs(places(rows_of(table)) - truth).max() < 0.5
    table.write_text(table.read_text().replace("checks-passed", "edited", 1))
    knee["objects"][1]["key_frames"] = [{"frame": 0, "file": "truth.csv"}]
    assert registrations(cli("track", cli.write("case.json", knee), "-o", "out")) == 6
    assert "edited" in next(table.parent.glob("poses.csv.*.bak")).read_text()


def test_saved_poses_become_joint_angles_and_a_movie(cli, knee):
    landmarks = {"points": {"knee": [0, 0, 0], "hip": [0, 0, 400], "side": [-40, 0, 9]}, "axes": "yz"}
    landmarks |= {"origin": "knee", "along": "hip", "towards": "side"}
    anatomy = np.array([[0, 0, -1, 0], [-1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    np.savetxt(cli.folder / "tibia.txt", anatomy)
    joint = {"name": "knee", "parent": "femur", "child": "tibia", "order": "zxy", "signs": [-1, 1, 1]}
    joint |= {"parent_volume_from_anatomy": landmarks, "child_volume_from_anatomy": "tibia.txt"}
    joint |= {"coordinates": ["knee_angle_r", "", "", "knee_tx", "", ""]}
    cli.write("case.json", knee | {"joints": [joint], "trial": {"frame_rate_hz": 100}})
    lines = ["frame,object,verdict," + ",".join(f"m{i}{j}" for i in range(3) for j in range(4))]
    for frame in range(6):
        c, s = np.cos(np.radians(3 * frame)), np.sin(np.radians(3 * frame))
        lines.append(f"{frame},femur,trusted,1,0,0,0,0,1,0,0,0,0,1,0")
        lines.append(f"{frame},tibia,{'doubtful' if frame == 4 else 'trusted'},1,0,0,0,0,{c},{-s},-2,0,{s},{c},0")
    (cli.folder / "saved.csv").write_text("\n".join(lines))

    cli("kinematics", "case.json", "--poses", "saved.csv", "-o", "out", "--trusted-only", "--movie", "a.mp4", status=3)
    flexion = [float(row["angle1_degrees"]) for row in rows_of(cli.folder / "out/joints.csv")]
    assert flexion == pytest.approx([0, 3, 6, 9, 12, 15], abs=1e-3)
    header, table = (cli.folder / "out/joints.mot").read_text().split("endheader\n")
    assert "nRows=5\nnColumns=3\ninDegrees=yes" in header
    assert table.splitlines()[0].split() == ["time", "knee_angle_r", "knee_tx"]
    assert np.loadtxt(table.splitlines()[1:])[-1] == pytest.approx([0.05, 15, 0.002])
    step = rows_of(cli.folder / "out/helical.csv")[0]
    assert (step["last_frame"], float(step["turn_degrees"]), float(step["axis_z"])) == ("2", 6, -1)
    assert np.isnan(np.loadtxt(cli.folder / "out/bones/tibia.tra", delimiter=",")[:, 0]).nonzero()[0] == [4]
    subprocess.run(["ffmpeg", "-v", "error", "-i", "a.mp4", "shown%d.png"], cwd=cli.folder, check=True)
    assert [Image.open(file).size for file in cli.folder.glob("shown*.png")] == [(384, 192)] * 6

    encode(cli.folder, "view0/frame%04d.png", "raw.mp4", "-c:v mpeg4")
    raw = (cli.folder / "raw.mp4").read_bytes()
    assert (
        "raw.mp4.1.bak"
        in cli("kinematics", "case.json", "--poses", "saved.csv", "-o", "other", "--movie", "raw.mp4", status=3).stderr
    )
    assert (cli.folder / "raw.mp4.1.bak").read_bytes() == raw
    cli(
        "kinematics",
        "case.json",
        "--poses",
        "out/poses.csv",
        "-o",
        "out",
        "--cutoff-hz",
        10,
        "--movie",
        "a.mp4",
        status=3,
    )
    assert [float(row["angle1_degrees"]) for row in rows_of(cli.folder / "out/joints.csv")] == pytest.approx(
        flexion, abs=0.05
    )
    cli.refuses("kinematics", "case.json", "--poses", "saved.csv", "-o", "out", "--cutoff-hz", 60, naming=["half"])


def test_a_batch_tracks_sequences(cli, femur):
    (cli.folder / "trials").mkdir()
    for name in ("femur.nii.gz", "view0", "view1"):
        shutil.move(cli.folder / name, cli.folder / "trials")
    cli.write("trials/walk.json", femur | {"trial": {"last": 2}})
    assert '"reused":false' in cli("batch", "trials", "-o", "out", "--json").stdout
    assert len(rows_of(cli.folder / "out/walk.track/poses.csv")) == 3
    assert "3 frames trusted" in rows_of(cli.folder / "out/summary.csv")[0]["reason"]
    assert '"reused":true' in cli("batch", "trials", "-o", "out", "--json").stdout
    shutil.copy2(cli.folder / "trials/view0/frame0009.png", cli.folder / "trials/view0/frame0002.png")
    assert '"reused":false' in cli("batch", "trials", "-o", "out", "--json", status=(0, 3)).stdout
    cli.write("trials/walk.json", femur | {"trial": {"last": 99}})
    assert "no frame 99" in cli("batch", "trials", "-o", "out", status=3).stderr


def test_a_picked_frame_is_measured_against_its_own_truth(cli, femur):
    study = ["evaluate", "case.json", "--frame", 8, "--distances", 2, "--starts", 1, "-o", "study"]
    assert "Warning" not in cli(*study, "--truth", "truth.csv").stderr
    assert float(rows_of(cli.folder / "study/trials.csv")[0]["error_mm"]) < 0.5
    assert "does not follow --frame" in cli(*study).stderr
    assert float(rows_of(cli.folder / "study/trials.csv")[0]["error_mm"]) > 2
    (cli.folder / "one.csv").write_text("\n".join((cli.folder / "truth.csv").read_text().splitlines()[:2]))
    assert "taken for frame 8" in cli(*study, "--truth", "one.csv").stderr


def test_a_bone_that_takes_anothers_pose_is_named(cli, knee):
    header, first, *_ = (cli.folder / "truth.csv").read_text().splitlines()
    (cli.folder / "femur.csv").write_text(f"{header}\n{first}\n")
    assert (
        "no pose for 'tibia', which takes that of 'femur'" in cli("info", "case.json", "--initial", "femur.csv").stderr
    )
    assert "no pose" not in cli("info", "case.json", "--initial", "truth.csv").stderr


def still_table(cli, changes, frames=6):
    """A table of the knee at rest, at 250 frames a second. `changes` gives the tibia's cells by frame."""
    rest = {f"m{i}{j}": float(i == j) for i in range(3) for j in range(4)}
    rows = [
        {"frame": k, "object": name, "verdict": "trusted", **rest, "time_s": k / 250, "reasons": "checks-passed"}
        | (changes.get(k, {}) if name == "tibia" else {})
        for k in range(frames)
        for name in ("femur", "tibia")
    ]
    with (cli.folder / "table.csv").open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def with_joint(cli, knee, *names, **keys):
    frames = {"parent_volume_from_anatomy": np.eye(4), "child_volume_from_anatomy": np.eye(4)}
    joints = [{"name": name, "parent": "femur", "child": "tibia", **frames, **keys} for name in names]
    return ["kinematics", cli.write("case.json", knee | {"joints": joints}), "--poses", "table.csv"]


def exported_frames(folder):
    lines = (folder / "bones/tibia.tra").read_text().splitlines()
    motion = (folder / "joints.mot").read_text().split("endheader\n")[1].splitlines()[1:]
    frames = [k for k, line in enumerate(lines) if "NaN" not in line]
    assert [round(250 * float(row.split()[0])) for row in motion] == frames
    return frames


def test_a_doubt_reaches_no_file_that_cannot_mark_it_unless_that_is_asked_for(cli, knee):
    doubtful = {"verdict": "Doubtful", "reasons": "weak-match"}
    still_table(cli, {1: doubtful, 2: doubtful | {"reasons": "by-hand"}, 3: {"verdict": "FAILED"}})
    command = with_joint(cli, knee, "knee")
    done = cli(*command, "-o", "a", status=3)
    assert "tibia: 3 frames trusted, 2 doubtful, 1 lost" in done.stdout and "--with-doubtful" in done.stderr
    assert exported_frames(cli.folder / "a") == [0, 2, 4, 5]
    cli(*command, "-o", "b", "--with-doubtful", status=3)
    assert exported_frames(cli.folder / "b") == [0, 1, 2, 4, 5]
    cli(*command, "-o", "c", "--trusted-only", status=3)
    assert exported_frames(cli.folder / "c") == [0, 4, 5]
    still_table(cli, {1: {"verdict": "good"}})
    cli.refuses(*command, "-o", "d", naming=["table.csv", "line 5", "good"])


def test_the_filter_uses_the_tables_times_keeps_a_hand_pose_and_counts_its_doubts(cli, knee):
    def kept(verdict, reasons, *flags, status=3):
        still_table(cli, {3: {"verdict": verdict, "reasons": reasons, "m03": 3}})
        done = cli(*with_joint(cli, knee, "knee"), "-o", "out", *flags, status=status)
        return float(rows_of(cli.folder / "out/poses-smoothed.csv")[7]["m03"]), done

    trusted = kept("trusted", "checks-passed", "--cutoff-hz", 120, status=0)[0]
    assert float(rows_of(cli.folder / "out/joints.csv")[-1]["time_s"]) == pytest.approx(5 / 250)
    assert kept("doubtful", "by-hand", "--cutoff-hz", 120)[0] == trusted > 2.5
    assert kept("doubtful", "weak-match", "--cutoff-hz", 120)[0] == pytest.approx(0, abs=1e-6)
    assert "tibia: 5 frames trusted, 1 doubtful" in kept("trusted", "", "--cutoff-hz", 30)[1].stdout
    assert "250 frames a second" in kept("trusted", "", "--smooth", 0.1, "--frame-rate-hz", 30, status=0)[1].stderr


def test_a_rate_that_a_track_was_given_outlives_a_rerun_without_it(cli, femur):
    cli("track", "case.json", "-o", "out", "--last", 2, "--frame-rate-hz", 250)
    cli("track", "case.json", "-o", "out", "--last", 3)
    assert [float(row["time_s"]) for row in rows_of(cli.folder / "out/poses.csv")] == [0, 0.004, 0.008, 0.012]


def test_a_shoulder_has_a_negative_elevation_and_no_angle_jumps(cli, knee):
    def cells(plane, elevation, axial):
        matrix = turn(1, plane) @ turn(0, elevation) @ turn(1, axial)
        return {f"m{i}{j}": matrix[i, j] for i in range(3) for j in range(3)}

    wanted = [(160 + 8 * k, -40 - k, 20) for k in range(6)]
    still_table(cli, {k: cells(*angles) for k, angles in enumerate(wanted)})
    cli(*with_joint(cli, knee, "shoulder", order="yxy", negative_elevation=True), "-o", "out")
    found = [[float(row[f"angle{k}_degrees"]) for k in (1, 2, 3)] for row in rows_of(cli.folder / "out/joints.csv")]
    assert np.allclose(found, wanted, atol=1e-3)
    cli.refuses(*with_joint(cli, knee, "knee", negative_elevation=True), "-o", "out", naming=["negative_elevation"])
    cli.refuses(*with_joint(cli, knee, "a b", "a_b"), "-o", "out", naming=["a_b_angle1", "twice"])


def test_a_bones_file_keeps_its_script_and_a_picked_frame_is_not_passed_over(cli, femur):
    femur["objects"][0]["name"] = "бедро/大腿"
    cli("track", cli.write("case.json", femur), "-o", "out", "--last", 0)
    assert (cli.folder / "out/bones/бедро_大腿.tra").exists()
    femur["views"][1]["frame"] = 1
    cli.refuses("track", cli.write("case.json", femur), "-o", "other", naming=["frame_offset"])
    cli.refuses("info", "case.json", naming=["frame_offset"])


def test_times_that_a_spreadsheet_renamed_or_rounded(cli, knee):
    command, table = with_joint(cli, knee, "knee"), cli.folder / "table.csv"
    still_table(cli, {})
    table.write_text(table.read_text().replace("time_s", "Time (s)"))
    cli(*command, "-o", "a")
    table.write_text(re.sub(r",0\.0\d+,checks", ",0.0,checks", table.read_text()))
    cli.refuses(*command, "-o", "b", naming=["table.csv", "do not grow"])
    cli(*command, "-o", "b", "--frame-rate-hz", 250)
    assert exported_frames(cli.folder / "a") == exported_frames(cli.folder / "b") == list(range(6))


def test_a_table_of_every_second_frame_is_filtered_and_gains_no_poses(cli, knee):
    still_table(cli, {2: {"m03": 0.5}})
    lines = (cli.folder / "table.csv").read_text().splitlines()
    (cli.folder / "table.csv").write_text("\n".join(line for line in lines if line[0] not in "135"))
    cli(*with_joint(cli, knee, "knee"), "-o", "out", "--cutoff-hz", 25, status=3)
    shifts = [row["m03"] for row in rows_of(cli.folder / "out/poses-smoothed.csv") if row["object"] == "tibia"]
    assert float(shifts[2]) < 0.3 and shifts[1::2] == [""] * 3
