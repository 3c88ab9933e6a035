"""Python runs the same jobs as the command line."""

import subprocess
import sys
import warnings

import numpy as np
import pytest
import rayfit
from PIL import Image


def test_a_result_is_typed(cli, bone, device):
    result = rayfit.Case(cli.folder / "case.json", device=device).register()
    found, stored = result.objects[0], result.document["objects"][0]
    assert found.uncertainty.translation_mm.tolist() == stored["uncertainty"]["translation_mm"]
    assert [(camera.size, camera.kind) for camera in result.cameras] == [((128, 128), "exact")] * 2
    assert np.allclose(result.cameras[1].projection, bone["views"][1]["projection"])


def test_errors_and_reasons_have_codes_and_remedies_in_keys(cli, bone, device):
    with pytest.raises(rayfit.InputError) as raised:
        rayfit.Case(objects=[{"volume": cli.folder / "femur.nii.gz"}], views=[{"size": [8, 8]}], device=device)
    assert raised.value.code == "no-camera" and '"camera": "unknown"' in str(raised.value)
    assert "--" not in str(raised.value)
    far = np.array(bone["objects"][0]["initial"]["world_from_volume"])
    far[:3, :3] = np.diag([1, -1, -1]) @ far[:3, :3]
    found = rayfit.Case(cli.folder / "case.json", device=device).register(far, search="local").objects[0]
    assert '"search": "auto"' in dict(zip(found.reason_codes, found.remedies, strict=True))["local-search"]
    cli.write("far.json", bone | {"objects": [bone["objects"][0] | {"initial": {"world_from_volume": far}}]})
    assert "--search auto" in cli("register", "far.json", "--search", "local", status=3).stdout


def test_a_changed_input_and_a_file_in_the_way_are_warnings(cli, bone, device):
    cli("register", "case.json", "-o", "r.json")
    with warnings.catch_warnings(action="error"):
        rayfit.Case(cli.folder / "r.json", device=device)
    Image.open(cli.folder / "view1.png").save(cli.folder / "view1.png", compress_level=0)
    (cli.folder / "mine.tfm").write_text("mine")
    with pytest.warns(rayfit.InputWarning) as seen:
        rayfit.Case(cli.folder / "r.json", device=device).register(export=cli.folder / "mine.tfm")
    assert [warning.message.code for warning in seen] == ["inputs-changed", "output-set-aside"]
    assert (cli.folder / "mine.tfm.1.bak").read_text() == "mine"
    assert rayfit.locate(cli.folder / "r.json", {0: (64, 64)}).verdict == "doubtful"


def test_poses_are_drawn_through_the_fitted_cameras(cli, bone, device):
    true_drr = rayfit.Case(cli.folder / "case.json", device=device).render(
        1, bone["objects"][0]["truth"]["world_from_volume"]
    )
    moved = np.eye(4)
    moved[2, 3] = 5
    bone["views"][1]["projection"] = np.array(bone["views"][1]["projection"]) @ moved
    cli.write("case.json", bone | {"views": [view | {"camera": "nominal"} for view in bone["views"]]})
    case = rayfit.Case(cli.folder / "case.json", device=device)
    initial = case.render(1)
    pose = case.register(output=cli.folder / "r.json").objects[0].world_from_volume

    def miss(opened):
        return np.abs(opened.render(1, pose) - true_drr).mean()

    unfitted = miss(rayfit.Case(cli.folder / "case.json", device=device))
    assert miss(case) < unfitted / 3 and miss(rayfit.Case(cli.folder / "r.json", device=device)) < unfitted / 3
    assert np.array_equal(case.render(1), initial)


def test_some_objects_are_fitted_and_tracked_and_a_track_is_imported(cli, device):
    cli("simulate", "--phantom", "two-bones", "--frames", 2, "--size", 192, "--start-mm", 2, "-o", ".")
    case = rayfit.Case(cli.folder / "case.json", device=device)
    track = case.track(cli.folder / "out", objects="femur")
    assert track.reason_codes[1] == [["checks-passed"], ["not-tracked"]]
    assert track.uncertainty_mm[1, 0] > 0 and np.isnan(track.uncertainty_mm[1, 1])
    assert case.track(objects="femur").reason_codes == track.reason_codes
    with pytest.warns(rayfit.InputWarning, match="no pose of 'tibia'"):
        imported = case.import_track(cli.folder / "out/bones/femur.tra", cli.folder / "again", object="femur", smooth=1)
    assert np.allclose(imported.world_from_volume, track.world_from_volume, atol=1e-3, equal_nan=True)
    assert (cli.folder / "again/poses-smoothed.csv").exists()

    cli("import", "case.json", "--frame", 0, "-o", "still.json")
    found = rayfit.Case(cli.folder / "still.json", device=device).register(objects="tibia", stay_near=True).objects
    assert (found[0].reason_codes, found[1].verdict) == (["not-registered"], "trusted")


def test_a_batch_is_the_command_lines(cli, bone, device):
    heard = []
    cases = [cli.folder / "case.json", cli.folder / "absent.json"]
    done = rayfit.batch(cases, cli.folder / "out", device=device, progress=heard.append)
    assert [(case.name, case.status, case.error_code) for case in done] == [
        ("absent", "error", "missing-file"),
        ("case", "trusted", ""),
    ]
    assert heard == done
    assert "1 from an earlier run" in cli("batch", "case.json", "-o", "out").stderr


@pytest.mark.parametrize(
    "call", ["case.register(progress=id)", "case.render()", "rayfit.Case('case.json', device=device)"]
)
def test_a_daemon_thread_in_a_call_does_not_abort_the_exit(cli, bone, device, call):
    script = f"""
import threading, time, rayfit
device = {device!r}
case = rayfit.Case("case.json", device=device)
def work():
    while True: {call}
threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=cli.folder, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")


def test_every_public_name_is_documented():
    undocumented = [
        f"{name}.{member}"
        for name in rayfit.__all__
        if callable(public := getattr(rayfit, name))
        for member, value in [("", public), *vars(public).items()]
        if not member.startswith("_")
        and (callable(value) or isinstance(value, property))
        and (value.__doc__ or f"{name}(").startswith(f"{name}(")
    ]
    assert not undocumented


def test_a_track_has_its_curves_and_makes_a_figure(cli, device):
    cli("simulate", "--phantom", "knee", "--frames", 4, "--size", 48, "--step-degrees", 10, "-o", ".")
    case = rayfit.Case(cli.folder / "case.json", device=device)
    flexion = case.import_track(cli.folder / "truth.csv", first=1).curves["knee_flexion_degrees"]
    assert np.allclose(flexion.values, [np.nan, 15, 25, 35], equal_nan=True)
    assert (flexion.of, flexion.name, list(flexion.verdicts[:2])) == ("knee", "flexion", ["failed", "trusted"])
    case.import_track(cli.folder / "truth.csv", cli.folder / "out", maps=[2])
    assert (cli.folder / "out/map-knee-parent-2.ply").exists()
    rayfit.plot(cli.folder / "out", "medial gap", cli.folder / "gap.svg", against="flexion")
    assert "knee flexion (degrees)" in (cli.folder / "gap.svg").read_text()
