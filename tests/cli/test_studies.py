import csv
import json
import os
import resource
import signal
import time

import numpy as np
import pytest


def rows_of(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def poses_in(folder):
    return {file.name: json.loads(file.read_text())["objects"] for file in folder.glob("*.result.json")}


def matrix(row):
    return np.array([[float(row[f"m{i}{j}"]) for j in range(4)] for i in range(3)])


def kill_after_progress(cli, progress, *arguments):
    """Kills the command, twice, as soon as `progress()` has grown, and yields after each."""
    for how in (signal.SIGKILL, signal.SIGINT):
        before = progress()
        with cli.start(*arguments) as process:
            while progress() == before and process.poll() is None:
                time.sleep(0.001)
            process.send_signal(how)
        assert progress() > before or how == signal.SIGINT
        yield


@pytest.fixture
def cases(cli, bone):
    (cli.folder / "case.json").unlink()
    for index in range(4):
        bone["objects"][0]["initial"]["world_from_volume"][0][3] += 0.5
        cli.write(f"c{index}.json", bone)
    return bone


def test_a_killed_batch_loses_nothing(cli, cases):
    cli("batch", ".", "-o", "whole")
    done = {}
    for _ in kill_after_progress(
        cli, lambda: len(list(cli.folder.glob("broken/*.result.json"))), "batch", ".", "-o", "broken"
    ):
        now = {file.name: file.read_bytes() for file in (cli.folder / "broken").glob("*.result.json")}
        assert done.items() <= now.items()
        done = now
    assert f"({len(done)} from an earlier run)" in cli("batch", ".", "-o", "broken").stderr
    assert poses_in(cli.folder / "broken") == poses_in(cli.folder / "whole")
    assert len(poses_in(cli.folder / "whole")) == 4


def test_a_batch_goes_past_a_bad_case_and_redoes_only_what_changed(cli, cases):
    def redone():
        lines = map(json.loads, cli("batch", ".", "-o", "out", "--json", status=3).stdout.splitlines())
        return [line["case"] for line in lines if not line["reused"]]

    (cli.folder / "c1.json").write_text('{"rayfit_case": 1, "obj')
    assert sorted(redone()) == ["c0", "c1", "c2", "c3"]
    assert [row["verdict"] for row in rows_of(cli.folder / "out/summary.csv")] == [
        "trusted",
        "error",
        "trusted",
        "trusted",
    ]
    index = (cli.folder / "out/index.html").read_text()
    assert index.index(">c1<") < index.index(">c0<")
    cli.write("c2.json", cases | {"settings": {"seed": 3}})
    assert sorted(redone()) == ["c1", "c2"]


def test_a_full_disk_leaves_no_half_result(cli, cases):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert "c0.result.json" in cli("batch", "c0.json", "-o", "out", status=1, preexec_fn=limit).stderr
    assert not poses_in(cli.folder / "out")
    cli("batch", "c0.json", "-o", "out")


def test_shards_of_a_table_share_one_folder(cli, cases):
    (cli.folder / "cases.csv").write_text("\ufeffName;Case\r\na;c0.json\r\n\r\nb;c1.json\r\n")
    cli("batch", "cases.csv", "-o", "out", "--shard", "2/2")
    assert [row["verdict"] for row in rows_of(cli.folder / "out/summary.csv")] == ["pending", "trusted"]
    array = {"SLURM_ARRAY_TASK_ID": "1", "SLURM_ARRAY_TASK_MIN": "1", "SLURM_ARRAY_TASK_COUNT": "2"}
    assert len(cli("batch", "cases.csv", "-o", "out", "--json", env=os.environ | array).stdout.splitlines()) == 1
    assert [row["verdict"] for row in rows_of(cli.folder / "out/summary.csv")] == ["trusted", "trusted"]
    cli.refuses("batch", ".", "c0.json", "-o", "other", naming=["c0", "clash"])


def test_a_killed_track_loses_nothing_and_gives_joint_angles(cli):
    cli("simulate", "--phantom", "two-bones", "--frames", 5, "--size", 192, "--start-mm", 3, "-o", ".")
    case, truth = cli.read("case.json"), rows_of(cli.folder / "truth.csv")
    for entry, row in zip(case["objects"], truth[4:6], strict=True):
        del entry["initial"]
        entry["key_frames"] = [{"frame": 2, "world_from_volume": np.vstack([matrix(row), [0, 0, 0, 1]])}]
    frames = {"parent_volume_from_anatomy": np.eye(4), "child_volume_from_anatomy": np.eye(4)}
    cli.write("case.json", case | {"joints": [{"name": "knee", "parent": "femur", "child": "tibia", **frames}]})
    cli("track", "case.json", "-o", "whole", "--smooth", 1)
    checkpoint, kept = cli.folder / "broken/checkpoint.bin", b""

    def records():
        return checkpoint.stat().st_size // 300 if checkpoint.exists() else 0

    for _ in kill_after_progress(cli, records, "track", "case.json", "-o", "broken"):
        now = checkpoint.read_bytes()
        assert now.startswith(kept)
        kept = now
    checkpoint.write_bytes(kept + b"a record that a power cut tore")
    assert "Carrying on" in cli("track", "case.json", "-o", "broken").stderr
    assert (cli.folder / "broken/poses.csv").read_text() == (cli.folder / "whole/poses.csv").read_text()

    for name in ("poses.csv", "poses-smoothed.csv"):
        for found, expected in zip(rows_of(cli.folder / "whole" / name), truth, strict=True):
            assert np.linalg.norm((matrix(found) - matrix(expected))[:, 3]) < 0.4
    turn = matrix(truth[8])[:, :3].T @ matrix(truth[9])[:, :3]
    assert float(rows_of(cli.folder / "whole/joints.csv")[4]["angle2_degrees"]) == pytest.approx(
        np.degrees(np.arcsin(turn[0, 2])), abs=0.7
    )


def test_a_bone_that_vanishes_is_flagged_and_found_again(cli):
    cli("simulate", "--phantom", "femur", "--frames", 5, "--size", 128, "--start-mm", 3, "-o", ".")
    pillow = pytest.importorskip("PIL.Image")
    for view in (0, 1):
        air = np.random.default_rng(view).normal(59000, 300, (128, 128)).astype(np.uint16)
        pillow.fromarray(air).save(cli.folder / f"view{view}/frame0002.png")
    cli("track", "case.json", "-o", "out", status=3)
    rows = rows_of(cli.folder / "out/poses.csv")
    assert [row["verdict"] for row in rows] == ["trusted", "trusted", "failed", "trusted", "trusted"]
    assert rows[2]["m00"] == ""


def test_the_summary_does_not_trust_a_result_whose_input_changed(cli, cases):
    cli("batch", "c0.json", "-o", "out")
    (cli.folder / "view0.png").write_bytes((cli.folder / "view1.png").read_bytes())
    cli("batch", "c0.json", "-o", "out", "--shard", "1/2")
    assert rows_of(cli.folder / "out/summary.csv")[0]["verdict"] == "pending"


def test_another_setting_loses_no_track_and_leaves_no_old_output(cli):
    cli("simulate", "--phantom", "femur", "--frames", 2, "--size", 128, "--start-mm", 3, "-o", ".")
    cli("track", "case.json", "-o", "out", "--smooth", 1)
    first = (cli.folder / "out/poses.csv").read_text()
    assert "other inputs or settings" in cli("track", "case.json", "-o", "out", "--seed", 1).stderr
    assert not (cli.folder / "out/poses-smoothed.csv").exists()
    assert "Carrying on" in cli("track", "case.json", "-o", "out").stderr
    assert (cli.folder / "out/poses.csv").read_text() == first


def test_smoothing_that_flattens_the_motion_is_not_trusted(cli):
    fast = ("--frames", 14, "--step-degrees", 9, "--step-mm", 6)
    cli("simulate", "--phantom", "femur", *fast, "--size", 160, "--start-mm", 3, "-o", ".")
    cli("track", "case.json", "-o", "out", "--smooth", 20, status=(0, 3))
    assert "doubtful" in [row["verdict"] for row in rows_of(cli.folder / "out/poses-smoothed.csv")]


def test_trials_need_pictures(cli, bone):
    views = [{"size": [128, 128], "projection": view["projection"]} for view in bone["views"]]
    bare = cli.case(bone["objects"], views, "bare.json")
    cli.refuses("evaluate", bare, "--kind", "distorted", "-o", "study", naming=["bare.json", "no image"])


def test_no_spoilt_trial_of_a_seeded_set_is_wrong_and_trusted(cli):
    cli("simulate", "--phantom", "chest", "--size", 224, "-o", ".")
    cli(
        "evaluate", "case.json", "--kind", "spoilt", "--distances", 6, "--starts", 14, "--search", "wide", "-o", "study"
    )
    trials = list(csv.DictReader((cli.folder / "study/trials.csv").read_text().splitlines()))
    trusted = [trial for trial in trials if trial["verdict"] == "trusted"]
    assert len({trial["kind"] for trial in trials}) == 14
    assert {trial["names_points"] for trial in trusted} == {"0", "1"}
    assert 8 <= len(trusted) < 14
    assert all(trial["right"] == "1" for trial in trusted)
    assert sum(float(trial["error_mm"]) > float(trial["error_bound_mm"]) for trial in trusted) <= 1
    assert (cli.folder / "study/bound.svg").read_text().count("h0.01") == 14 + 1
