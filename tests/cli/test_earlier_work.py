"""What is in a folder already is never lost, and what was left undone is done later."""

import csv
import os
import shutil
import signal
import subprocess
import time

import pytest
from PIL import Image
from samples import noise, write_dicom


def verdicts(file):
    return [row["verdict"] for row in csv.DictReader(file.read_text().splitlines())]


def interrupt(cli, *arguments, once):
    """Ctrl-C as soon as the command has printed the word `once`, or the file `once` is there."""
    with subprocess.Popen(cli.command(*arguments), cwd=cli.folder, stderr=subprocess.PIPE, text=True) as process:
        if isinstance(once, str):
            assert once in process.stderr.readline()
        while not isinstance(once, str) and not once.exists() and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130


@pytest.fixture
def film(cli):
    cli("simulate", "--phantom", "femur", "--frames", 4, "--size", 128, "--start-mm", 2, "-o", ".")
    return cli.read("case.json")


def test_a_stopped_run_leaves_the_whole_one(cli, bone):
    cli("register", "case.json", "-o", "result.json")
    cli("evaluate", "case.json", "-o", "study", "--distances", 1, "--starts", 2)
    kept = {name: (cli.folder / name).read_bytes() for name in ("result.json", "study/trials.csv")}
    # Its warning comes just before the work, and the wrong picture makes the work long.
    bone["views"] = [bone["views"][0] | {"image": "view1.png"}]
    bone["objects"][0]["initial"] = {"file": "result.json", "length_unit": "cm"}
    cli.write("case.json", bone)
    interrupt(cli, "register", "case.json", "--search", "global", "--export", "p.csv", "-o", "p.json", once="Warning")
    shutil.copy(cli.folder / "result.json", cli.folder / "p.json")
    interrupt(cli, "register", "case.json", "--search", "global", "-o", "p.json", once="Warning")
    interrupt(cli, "evaluate", "case.json", "-o", "study", "--starts", 500, once="Warning")
    assert kept == {name: (cli.folder / name).read_bytes() for name in kept}
    assert (cli.folder / "p.json").read_bytes() == kept["result.json"]
    assert cli.read("p.partial.json")["cancelled"] and (cli.folder / "study/partial/trials.csv").exists()
    start = (cli.folder / "p.partial.json").read_bytes()
    bone["objects"][0]["initial"]["file"] = "p.partial.json"
    interrupt(cli, "register", cli.write("on.json", bone), "--search", "global", "-o", "p.json", once="Warning")
    assert (cli.folder / "p.partial.json").read_bytes() == start and cli.read("p.partial.partial.json")["cancelled"]


def test_frames_that_a_stopped_track_never_reached_are_pending(cli, film):
    for view in film["views"]:
        view["frames"] = [f"{view['frames']}/frame0000.png"] * 5000
    interrupt(cli, "track", cli.write("long.json", film), "-o", "out", once=cli.folder / "out/checkpoint.bin")
    assert verdicts(cli.folder / "out/poses.csv")[-1] == "pending"
    assert "failed" not in verdicts(cli.folder / "out/poses.csv")
    cli("track", "case.json", "-o", "whole")
    (cli.folder / "whole/checkpoint.bin").unlink()
    interrupt(cli, "track", "long.json", "-o", "whole", once=cli.folder / "whole/checkpoint.bin")
    assert verdicts(cli.folder / "whole/poses.csv") == ["trusted"] * 4
    assert "pending" in verdicts(cli.folder / "whole/partial/poses.csv")


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("view0.png", ["simulate", "--phantom", "femur"]),
        ("summary.csv", ["evaluate", "case.json"]),
        ("index.html", ["batch", "case.json"]),
        ("poses.tra", ["track", "case.json"]),
        ("view0.mha", ["drr", "case.json"]),
    ],
)
def test_a_users_file_is_not_replaced(cli, bone, name, command):
    (cli.folder / "out").mkdir()
    (cli.folder / "out" / name).write_text("mine")
    cli.refuses(*command, "-o", "out", naming=[name, "did not write"])
    assert (cli.folder / "out" / name).read_text() == "mine"


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_checkpoint_is_not_written_through_a_link(cli, film, link):
    cli("track", "case.json", "-o", "first")
    before = (cli.folder / "first/checkpoint.bin").read_bytes()
    (cli.folder / "second").mkdir()
    link(cli.folder / "first/checkpoint.bin", cli.folder / "second/checkpoint.bin")
    cli("track", "case.json", "-o", "second", "--seed", 1)
    assert (cli.folder / "first/checkpoint.bin").read_bytes() == before


def test_files_that_are_not_read_are_no_inputs(cli, film):
    cli("track", "case.json", "-o", "view0/out")
    (cli.folder / "view0/notes.txt").write_text("left knee")
    assert "Carrying on" in cli("track", "case.json", "-o", "view0/out").stderr


def test_a_batch_knows_its_work_under_a_name_that_is_not_utf8(cli, bone):
    folder = cli.folder / os.fsdecode(b"M\xfcller")
    shutil.copytree(cli.folder, folder, ignore=shutil.ignore_patterns("M*"))
    cli("batch", folder.name, "-o", "out")
    assert "1 from an earlier run" in cli("batch", folder.name, "-o", "out").stderr
    cli("info", "out/case.result.json")


def test_each_task_of_a_slurm_list_takes_its_part(cli, bone):
    for name in "ab":
        cli.write(f"{name}.json", bone)
    array = {"SLURM_ARRAY_TASK_COUNT": "3", "SLURM_ARRAY_TASK_MIN": "1", "SLURM_ARRAY_TASK_MAX": "5"}
    for done, task in enumerate("135", 1):
        cli("batch", ".", "-o", "out", env=os.environ | array | {"SLURM_ARRAY_TASK_ID": task})
        assert verdicts(cli.folder / "out/summary.csv").count("trusted") == done


def test_info_refuses_and_a_track_doubts_cameras_that_are_out_of_step(cli, film):
    (cli.folder / "view1/frame0000.png").rename(cli.folder / "frame0004.png")
    cli.refuses("info", "case.json", naming=["4 and 3 frames"])
    (cli.folder / "frame0004.png").rename(cli.folder / "view1/frame0004.png")
    assert "pairs frame0000.png with frame0001.png" in cli("track", "case.json", "-o", "out", status=3).stderr
    assert "trusted" not in verdicts(cli.folder / "out/poses.csv")


def test_a_track_leaves_the_users_own_tables_in_its_folder(cli, film):
    cli("track", "case.json", "-o", "out", status=[0, 3])
    for name in ("joints.csv", "poses-smoothed.csv"):
        (cli.folder / "out" / name).write_text("mine")
    cli("track", "case.json", "-o", "out", status=[0, 3])
    cli.refuses("track", "case.json", "-o", "out", "--smooth", 1, naming=["poses-smoothed.csv"])
    assert {(cli.folder / "out" / name).read_text() for name in ("joints.csv", "poses-smoothed.csv")} == {"mine"}


def test_a_result_replaces_its_like_and_sets_any_other_file_aside(cli, bone):
    write_dicom(cli.folder / "other.dcm", noise(4, 4))
    for name in (cli.write("other.json", bone), "other.dcm"):
        mine = (cli.folder / name).read_bytes()
        assert f"{name}.1.bak" in cli("register", "case.json", "-o", name).stderr
        assert (cli.folder / f"{name}.1.bak").read_bytes() == mine
    for seed in range(2):
        assert ".bak" not in cli("register", "case.json", "-o", "result.json", "--seed", seed).stderr
    assert not list(cli.folder.glob("result.json.*"))


def test_an_exported_table_replaces_its_like_but_not_a_tracks(cli, film):
    cli("track", "case.json", "-o", "out")
    cli.refuses(
        "register", "case.json", "--frame", 0, "--export", "out/poses.csv", naming=["poses.csv", "did not write"]
    )
    assert len(verdicts(cli.folder / "out/poses.csv")) == 4
    for _ in range(2):
        cli("register", "case.json", "--frame", 0, "--export", "poses.csv")


@pytest.mark.parametrize("kind", ["png", "tif"])
def test_a_drr_replaces_a_drr_but_no_xray(cli, bone, kind):
    for _ in range(2):
        cli("drr", "case.json", "--format", kind, "-o", "out")
    xray = cli.folder / f"out/view0.{kind}"
    shutil.copy(cli.folder / "view0.png", xray) if kind == "png" else Image.open(cli.folder / "view0.png").save(xray)
    mine = xray.read_bytes()
    shutil.copytree(cli.folder / "out", cli.folder / "bare", ignore=shutil.ignore_patterns(".*"))
    cli.refuses("drr", "case.json", "--format", kind, "-o", "bare", naming=[xray.name, "did not write"])
    assert f"{xray.name}.1.bak" in cli("drr", "case.json", "--format", kind, "-o", "out").stderr
    assert (cli.folder / f"out/{xray.name}.1.bak").read_bytes() == mine


def test_no_named_output_replaces_another_commands_file(cli, film):
    cli("track", "case.json", "-o", "out")
    cli("import", "case.json", "--frame", 0, "-o", "still.json")
    cli("batch", "still.json", "-o", "out")
    for name in ("out/poses.csv", "out/poses.tra", "out/track.json", "out/summary.csv", "truth.csv"):
        for command in (["register", "still.json"], ["import", "still.json"], ["calibrate", "--grid", "plate.png"]):
            cli.refuses(*command, "-o", name, naming=[name, "overwritten"])
    cli.refuses("calibrate", "--grid", "plate.png", "-o", "still.json", naming=["still.json", "overwritten"])
    for _ in range(2):
        cli("register", "still.json", "--export", "pose.tra", "--export", "pose.csv")


def test_an_import_keeps_a_case_that_was_edited(cli, bone):
    for _ in range(2):
        cli("import", "case.json", "-o", "mine.json")
    assert not list(cli.folder.glob("*.bak"))
    for seed in (1, 2):
        cli.write("mine.json", bone | {"settings": {"seed": seed}})
        assert f"mine.json.{seed}.bak" in cli("import", "case.json", "-o", "mine.json").stderr
    assert [cli.read(f"mine.json.{seed}.bak")["settings"]["seed"] for seed in (1, 2)] == [1, 2]


def test_a_failed_pose_sets_the_earlier_export_aside(cli, bone):
    assert "not written" not in cli("register", "case.json", "--export", "pose.tfm").stderr
    trusted = (cli.folder / "pose.tfm").read_bytes()
    bone["objects"][0]["initial"]["world_from_volume"][2][3] += 900
    said = cli("register", cli.write("off.json", bone), "--search", "local", "--export", "pose.tfm", status=3).stderr
    assert "pose.tfm cannot say that a pose failed" in said and not (cli.folder / "pose.tfm").exists()
    assert (cli.folder / "pose.tfm.1.bak").read_bytes() == trusted


def test_a_repeat_warns_of_a_changed_input(cli, bone):
    cli("register", "case.json", "-o", "result.json")
    assert "has changed" not in cli("register", "result.json").stderr
    Image.open(cli.folder / "view1.png").save(cli.folder / "view1.png", compress_level=0)
    assert "view1.png has changed" in cli("register", "result.json").stderr


def test_kinematics_name_a_bone_that_the_table_lacks(cli, film):
    cli("track", "case.json", "-o", "out")
    film["objects"].append(film["objects"][0] | {"name": "other"})
    said = cli("kinematics", cli.write("two.json", film), "--poses", "out/poses.csv", "-o", "two", status=3).stderr
    assert "no pose of 'other'" in said and "no pose of 'femur'" not in said
