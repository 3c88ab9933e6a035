"""Running a command again, or another into the same folder, undoes no earlier work."""

import csv
import json
import os
import resource
import shutil

import numpy as np
import pytest
from PIL import Image

RETRACK = ("--object", "tibia", "--first", 1, "--last", 1, "--metric", "ncc")


def rows_of(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def tibia_x(file):
    return [round(float(row["m03"]), 9) for row in rows_of(file) if row["object"] == "tibia"]


def copies_in(folder):
    return sorted(file.name for file in folder.rglob("*.bak"))


def store_again(image):
    """The same pixels in other bytes."""
    Image.open(image).save(image, compress_level=0)


@pytest.fixture
def knee(cli):
    cli("simulate", "--phantom", "two-bones", "--frames", 3, "--size", 160, "--start-mm", 2, "-o", ".")
    frames = {"parent_volume_from_anatomy": np.eye(4), "child_volume_from_anatomy": np.eye(4)}
    case = cli.read("case.json") | {"joints": [{"name": "knee", "parent": "femur", "child": "tibia", **frames}]}
    cli.write("case.json", case)
    return case


def test_every_command_just_works_again_and_leaves_no_copies(cli, bone):
    for _ in range(2):
        cli("simulate", "--phantom", "femur", "--size", 128, "--start-mm", 4, "-o", ".")
        cli("register", "case.json", "-o", "r.json", "--report", "r.html", "--overlay", "o", "--export", "r.mrb")
        cli("drr", "case.json", "-o", "drr")
        cli("batch", "case.json", "-o", "batch", "--reports")
        cli("evaluate", "case.json", "-o", "study", "--distances", 1, "--starts", 1)
    assert not copies_in(cli.folder)
    assert not list(cli.folder.rglob(".rayfit/drafts/*"))


def test_a_run_that_is_out_of_time_keeps_the_whole_result(cli, bone):
    cli("register", "case.json", "-o", "r.json")
    for _ in range(2):
        cli("register", "case.json", "-o", "r.json", "--time-budget-seconds", 1e-6, status=3)
    assert copies_in(cli.folder) == ["r.json.1.bak"]
    assert "out-of-time" in cli.read("r.json")["objects"][0]["reason_codes"]
    assert cli.read("r.json.1.bak")["objects"][0]["verdict"] == "trusted"


def test_a_rerun_keeps_a_retracked_frame_until_other_settings_replace_it(cli, knee):
    track, table = ("track", "case.json", "-o", "out"), cli.folder / "out/poses.csv"
    cli(*track, status=(0, 3))
    first = tibia_x(table)
    cli(*track, *RETRACK, status=(0, 3))
    retracked = tibia_x(table)
    assert [a == b for a, b in zip(first, retracked, strict=True)] == [True, False, True]

    assert "for 0 registrations" in cli(*track, "--smooth", 1, status=(0, 3)).stdout
    assert tibia_x(table) == retracked and (cli.folder / "out/poses-smoothed.csv").exists()
    knee["objects"][0]["key_frames"] = [{"frame": 0, "file": "truth.csv"}]
    for name in (cli.write("keyed.json", knee), "case.json"):
        cli("track", name, "-o", "out", status=(0, 3))
        assert tibia_x(table) == retracked
    assert not copies_in(cli.folder)

    assert "poses.csv.1.bak" in cli(*track, "--seed", 1, status=(0, 3)).stderr
    assert tibia_x(cli.folder / "out/poses.csv.1.bak") == retracked != tibia_x(table)


def test_a_batch_leaves_a_retracked_trial_and_its_files_alone(cli, knee):
    cli("batch", "case.json", "-o", "out", status=(0, 3))
    folder = cli.folder / "out/case.track"
    cli("track", "case.json", "-o", folder, *RETRACK, "--frame-rate-hz", 50, status=(0, 3))
    files = {name: (folder / name).read_bytes() for name in ("poses.csv", "joints.mot")}
    line = json.loads(cli("batch", "case.json", "-o", "out", "--json", status=(0, 3)).stdout)
    assert line["reused"] and line["status"] != "pending"
    assert files == {name: (folder / name).read_bytes() for name in files}


def test_a_track_changes_all_its_files_or_none(cli, knee):
    def visible():
        return {file: file.read_bytes() for file in folder.glob("*.*") if file.is_file() and file.suffix != ".bin"}

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before[folder / "plot.svg"]) // 2,) * 2)

    folder, retrack = cli.folder / "out", ("track", "case.json", "-o", "out", *RETRACK)
    cli("track", "case.json", "-o", "out", status=(0, 3))
    before = visible()
    cli(*retrack, status=1, preexec_fn=limit)
    assert visible() == before

    # A kill between two renames leaves the new record beside the old table.
    cli(*retrack, status=(0, 3))
    after = tibia_x(folder / "poses.csv")
    (folder / "poses.csv").write_bytes(before[folder / "poses.csv"])
    cli(*retrack, status=(0, 3))
    assert tibia_x(folder / "poses.csv") == after and not copies_in(folder)


def test_kinematics_keep_an_edited_table_and_doubt_poses_of_changed_frames(cli, knee):
    cli("track", "case.json", "-o", "out", status=(0, 3))
    angles, table = ("kinematics", "case.json", "--poses", "out/poses.csv", "-o", "k"), cli.folder / "k/poses.csv"
    cli(*angles)
    assert "trusted" in table.read_text()
    table.write_text(table.read_text() + "# checked\n")
    store_again(cli.folder / "view0/frame0001.png")
    assert "other objects, views or priors" in cli(*angles, status=3).stderr
    assert (cli.folder / "k/poses.csv.1.bak").read_text().endswith("# checked\n")
    assert {(row["verdict"], "inputs-changed" in row["reasons"]) for row in rows_of(table)} == {("doubtful", True)}


def test_kinematics_import_another_programs_poses(cli, knee):
    cli("track", "case.json", "-o", "out", status=(0, 3))
    one_bone = ("kinematics", "case.json", "--poses", "out/bones/tibia.tra", "-o", "one")
    cli.refuses(*one_bone, naming=["tibia.tra", "--object"])
    cli(*one_bone, "--object", "tibia", status=3)
    cli("kinematics", "case.json", "--poses", "out/poses.tra", "-o", "both", status=3)
    for name in ("one", "both"):
        assert tibia_x(cli.folder / name / "poses.csv") == pytest.approx(
            tibia_x(cli.folder / "out/poses.csv"), abs=1e-3
        )
    assert {row["verdict"] for row in rows_of(cli.folder / "both/joints.csv")} == {"doubtful"}


def test_a_batch_forgets_no_earlier_case(cli, bone):
    def summary():
        return {row["case"]: row["verdict"] for row in rows_of(cli.folder / "out/summary.csv")}

    shutil.copy(cli.folder / "view0.png", cli.folder / "own.png")
    cli.write("early.json", bone | {"views": [bone["views"][0] | {"image": "own.png"}, bone["views"][1]]})
    (cli.folder / "broken.json").write_text('{"rayfit_case": 1')
    cli("batch", "early.json", "broken.json", "-o", "out", status=3)
    cli("batch", "case.json", "-o", "out")
    assert summary() == {"broken": "error", "case": "trusted", "early": "trusted"}
    store_again(cli.folder / "own.png")
    cli("batch", "case.json", "-o", "out")
    assert summary()["early"] == "doubtful"


def test_a_batch_keeps_the_result_of_another_case_of_the_same_name(cli, bone):
    cli("simulate", "--phantom", "tibia", "--size", 128, "--start-mm", 2, "-o", "other")
    cli("batch", "case.json", "-o", "out")
    assert "case.result.json.1.bak" in cli("batch", "other/case.json", "-o", "out", status=(0, 3)).stderr
    assert cli.read("out/case.result.json.1.bak")["objects"][0]["name"] == "femur"


def test_a_folder_without_records_is_carried_on(cli, bone):
    """As an earlier release leaves it, or a copy that passes over hidden files."""
    commands = [
        ("batch", "case.json", "--reports"),
        ("drr", "case.json"),
        ("simulate", "--phantom", "femur", "--size", 32),
    ]
    for command in commands:
        cli(*command, "-o", command[0])
        shutil.rmtree(cli.folder / command[0] / ".rayfit")
        cli(*command, "-o", command[0])
    assert not copies_in(cli.folder)


def test_whatever_reads_a_result_names_a_changed_input(cli, bone):
    cli("register", "case.json", "-o", "r.json")
    locate = ("locate", "r.json", "--click", "0=64,64")
    cli(*locate)
    store_again(cli.folder / "view1.png")
    assert "view1.png has changed" in cli(*locate, status=3).stdout
    (cli.folder / "p.csv").write_text("label,x,y,z\ntip,0,0,0\n")
    for command in (["info"], ["drr", "-o", "drr"], ["register", "--points", "p.csv"]):
        assert "view1.png has changed" in cli(*command, "r.json").stderr


def test_one_object_is_fitted_while_the_others_keep_their_result(cli):
    cli("simulate", "--phantom", "two-bones", "--size", 192, "--start-mm", 2, "-o", ".")
    cli("register", "case.json", "--object", "femur", "-o", "first.json", status=3)
    femur, tibia = cli.read("first.json")["objects"]
    assert (femur["verdict"], tibia["reason_codes"]) == ("trusted", ["not-registered"])
    assert np.allclose(tibia["world_from_volume"], cli.read("case.json")["objects"][1]["initial"]["world_from_volume"])

    cli("register", "first.json", "--object", "tibia", "-o", "both.json")
    assert np.allclose(cli.read("both.json")["objects"][0]["world_from_volume"], femur["world_from_volume"], atol=1e-9)
    (cli.folder / "p.csv").write_text("label,x,y,z\ntip,0,0,0\n")
    cli("register", "first.json", "--object", "tibia", "--points", "p.csv", "-o", "other.json", status=3)
    assert "inputs-changed" in cli.read("other.json")["objects"][0]["reason_codes"]
    cli.refuses("register", "case.json", "--object", "femur", "--camera", "nominal", naming=["leave --object out"])
    cli.refuses("register", "case.json", "--object", "fibula", naming=["case.json", "fibula"])


def test_an_object_stays_near_only_when_asked_to(cli, bone):
    cli("register", "case.json", "--stay-near")
    initial = np.array(bone["objects"][0]["initial"]["world_from_volume"])
    initial[:3, :3] = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]) @ initial[:3, :3]
    bone["objects"][0]["initial"]["world_from_volume"] = initial
    cli("register", cli.write("turned.json", bone), "--search", "global", "--stay-near", "-o", "r.json", status=3)
    left = cli.read("r.json")["objects"][0]
    assert np.allclose(left["world_from_volume"], initial) and left["rivals"][0]["degrees"] > 80


def test_a_result_of_some_objects_is_not_replaced_by_one_of_others_or_of_none(cli):
    cli("simulate", "--phantom", "two-bones", "--size", 160, "--start-mm", 2, "-o", ".")
    for _ in range(2):
        cli("register", "case.json", "--object", "femur", "-o", "r.json", status=(0, 3))
    assert copies_in(cli.folder) == []
    cli("register", "case.json", "--object", "tibia", "-o", "r.json", status=(0, 3))
    cli("register", "case.json", "--object", "tibia", "--time-budget-seconds", 1e-6, "-o", "r.json", status=3)
    kept = [[o["verdict"] == "trusted" for o in cli.read(name)["objects"]] for name in copies_in(cli.folder)]
    assert kept == [[True, False], [False, True]]


def test_a_summary_doubts_an_earlier_case_whose_image_was_swapped_for_an_older_one(cli, bone):
    cli("simulate", "--phantom", "tibia", "--size", 128, "--start-mm", 4, "-o", "other")
    cli("batch", "case.json", "-o", "out")
    shutil.copy2(cli.folder / "view1.png", cli.folder / "view0.png")
    shutil.copy(cli.folder / "other/case.json", cli.folder / "other/second.json")
    cli("batch", "other/second.json", "-o", "out", status=(0, 3))
    assert [row["verdict"] for row in rows_of(cli.folder / "out/summary.csv")] == ["doubtful", "trusted"]


def test_a_summary_keeps_an_earlier_case_whose_result_is_damaged(cli, bone):
    cli("batch", cli.write("first.json", bone), "-o", "out")
    result = cli.folder / "out/first.result.json"
    result.write_text(result.read_text()[:200])
    cli("batch", "case.json", "-o", "out", status=(0, 3))
    assert [row["verdict"] for row in rows_of(cli.folder / "out/summary.csv")] == ["trusted", "pending"]


def test_another_simulation_keeps_the_earlier_ones_files(cli, bone):
    before = (cli.folder / "view0.png").read_bytes()
    cli("simulate", "--phantom", "femur", "--size", 128, "--start-mm", 4, "--seed", 5, "-o", ".")
    assert (cli.folder / "view0.png.1.bak").read_bytes() == before


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs to act as another user")
def test_a_run_by_root_leaves_the_records_to_the_folders_owner(cli, bone):
    (cli.folder / "theirs").mkdir()
    os.chown(cli.folder / "theirs", 4321, 4321)
    cli("register", "case.json", "-o", "theirs/r.json")
    hidden = cli.folder / "theirs/.rayfit"
    assert {(hidden / name).stat().st_uid for name in (".", "lock", "records", "drafts")} == {4321}
