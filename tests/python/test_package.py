import json
import os
import signal
import tempfile
import threading

import make_kv_pair
import numpy as np
import pytest
import rayfit
import SimpleITK as sitk


@pytest.fixture
def case(cli, bone, device):
    return rayfit.Case(cli.folder / "case.json", device=device)


@pytest.fixture
def truth(bone):
    return np.array(bone["objects"][0]["truth"]["world_from_volume"])


def test_register_matches_the_command_line_and_reports_progress(cli, case, device):
    steps = []
    result = case.register(progress=steps.append, seed=2)
    cli("register", "case.json", "-o", "result.json", "--seed", 2)
    assert case.device == device
    assert result.objects[0].verdict == "trusted"
    assert result.document["objects"] == cli.read("result.json")["objects"]
    assert np.allclose(steps[-1].world_from_volume, result.objects[0].world_from_volume, atol=0.2)


def test_arrays_and_simpleitk_images_equal_files(cli, bone, case, truth, device):
    volume = sitk.PermuteAxes(sitk.ReadImage(cli.folder / "femur.nii.gz"), [2, 0, 1])
    frame = np.eye(4)
    frame[:3] = np.column_stack([np.reshape(volume.GetDirection(), (3, 3)) * volume.GetSpacing(), volume.GetOrigin()])
    views = [view | {"image": sitk.ReadImage(cli.folder / view["image"])} for view in bone["views"]]
    views[1]["image"] = sitk.GetArrayFromImage(views[1]["image"])
    for subject in ({"volume": volume}, {"volume": sitk.GetArrayFromImage(volume), "volume_from_voxel": frame}):
        from_memory = rayfit.Case(objects=[subject | {"initial": truth}], views=views, device=device)
        expected = case.render(1, truth)
        assert np.allclose(from_memory.render(1), expected, atol=1e-3 * expected.max())
    assert np.allclose(from_memory.register().objects[0].world_from_volume, truth, atol=0.3)


def test_arrays_are_copied_and_never_touch_the_disk(bone, tmp_path, monkeypatch, device):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.chdir(scratch)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    cube = np.ones((20, 20, 20))
    subject = {"volume": cube, "spacing_mm": [2, 2, 2], "units": "density", "initial": np.eye(4)}
    views = [{"size": [128, 128], "projection": bone["views"][0]["projection"]}]
    whole = rayfit.Case(objects=[subject], views=views, device=device)
    label = {"file": np.broadcast_to(np.arange(20) < 10, cube.shape)}
    half = rayfit.Case(objects=[subject | {"label": label}], views=views, device=device)
    cube[:] = 0
    assert whole.render().sum() == pytest.approx(2 * half.render().sum(), rel=0.03)
    assert whole.render().max() > 39
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("image", "cause"),
    [(np.full((8, 8), np.nan), "finite"), (np.ones((8, 8), complex), "real"), (np.ones((0, 8)), "empty")],
)
def test_a_bad_array_is_named(cli, bone, image, cause):
    with pytest.raises(rayfit.InputError, match=rf"views\[0\].image: .*{cause}"):
        rayfit.Case(objects=[{"volume": cli.folder / "femur.nii.gz"}], views=[bone["views"][0] | {"image": image}])


def test_score_peaks_at_the_truth(case, truth):
    poses = np.repeat(truth[None], 41, 0)
    poses[:, 0, 3] += np.linspace(-10, 10, 41)
    for metric in ("patch-gradient", "ncc"):
        assert case.score(poses, metric=metric).argmax() == 20


def test_track_takes_an_array_of_frames(cli, device):
    cli("simulate", "--phantom", "femur", "--frames", 3, "--size", 128, "--start-mm", 3, "-o", ".")
    document, seen = cli.read("case.json"), []
    for view in document["views"]:
        view["frames"] = sitk.GetArrayFromImage(sitk.ReadImage(sorted((cli.folder / view["frames"]).iterdir())))
    document["objects"][0]["volume"] = cli.folder / "femur.nii.gz"
    track = rayfit.Case(objects=document["objects"], views=document["views"], device=device).track(progress=seen.append)
    assert seen == [0, 1, 2]
    assert track.verdicts.tolist() == [["trusted"]] * 3
    assert np.allclose(track.world_from_volume[0, 0], document["objects"][0]["truth"]["world_from_volume"], atol=0.3)


def test_bad_input_raises_with_its_cause(case, truth):
    with pytest.raises(rayfit.InputError, match="gone.json"):
        rayfit.Case("gone.json")
    with pytest.raises(rayfit.InputError, match="spacing_mm"):
        rayfit.Case(objects=[{"volume": np.ones((4, 4, 4))}], views=[])
    with pytest.raises(rayfit.InputError, match="last row"):
        rayfit.Case(objects=[{"volume": np.ones((4, 4, 4)), "volume_from_voxel": truth.T}], views=[])
    with pytest.raises(rayfit.InputError, match="gone.json"):
        rayfit.Case("M\udcfcller/gone.json")
    with pytest.raises(rayfit.InputError, match="rigid"):
        case.render(0, 2 * truth)
    with pytest.raises(rayfit.InputError, match="optimizer"):
        case.register(optimiser="subplex")
    with pytest.raises(ZeroDivisionError):
        case.register(progress=lambda step: 1 / 0)
    assert case.register().objects[0].verdict == "trusted"


def test_other_threads_run_and_ctrl_c_stops_it(case):
    began, sent, stages = threading.Event(), threading.Event(), []

    def interrupt():
        began.wait()
        os.kill(os.getpid(), signal.SIGINT)
        sent.set()

    def progress(step):
        began.set()
        stages.append(step.stage)
        sent.wait()
        threading.Event().wait(0.5)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        case.register(progress=progress)
    assert "refinement" not in stages


def test_register_writes_the_files_of_the_command_line(cli, case):
    exports = [cli.folder / "pose.tfm", cli.folder / "scene.mrb"]
    result = case.register(output=cli.folder / "out/result.json", report=cli.folder / "report.html", export=exports)
    assert cli.read("out/result.json")["objects"] == result.document["objects"]
    assert all(file.stat().st_size > 0 for file in exports)
    cli("register", "out/result.json", "--initial", "pose.tfm")
    with pytest.raises(rayfit.InputError, match="inputs"):
        case.register(output=cli.folder / "case.json")


def test_new_views_replace_the_old_unless_they_are_refused(cli, bone, case, truth):
    second = case.render(1, truth)
    case.set_views([bone["views"][1] | {"image": cli.folder / bone["views"][1]["image"]}])
    with pytest.raises(rayfit.InputError, match="gone.png"):
        case.set_views([bone["views"][0] | {"image": "gone.png"}])
    assert len(case.info["views"]) == 1 and np.array_equal(case.render(0, truth), second)


def test_a_case_hands_out_its_volume_and_a_shrunk_xray_with_its_camera(cli, case, truth, device):
    volume, xray = case.volume(), case.xray(1, 50)
    assert np.array_equal(volume.voxels, sitk.GetArrayFromImage(sitk.ReadImage(cli.folder / "femur.nii.gz")))
    subject = {"volume": volume.voxels, "volume_from_voxel": volume.volume_from_voxel, "initial": truth}
    again = rayfit.Case(objects=[subject], views=[{"size": [50, 50], "projection": xray.projection}], device=device)
    assert np.corrcoef(again.render().ravel(), xray.attenuation.ravel())[0, 1] > 0.95 and xray.mask.all()
    with pytest.raises(rayfit.InputError, match="no view 2"):
        case.xray(2)


def test_track_takes_a_range_and_writes_a_movie(cli, device):
    rayfit.run("simulate", phantom="femur", frames=4, size=128, start_mm=3, output=cli.folder, device=device)
    case = rayfit.Case(cli.folder / "case.json", device=device)
    track = case.track(cli.folder / "trial", last=1, movie=cli.folder / "trial.mp4")
    assert (track.verdicts == "trusted").sum() == 2 and (cli.folder / "trial.mp4").stat().st_size > 0
    with pytest.raises(rayfit.InputError, match="need a folder"):
        case.track(cutoff_hz=10)
    with pytest.raises(rayfit.InputError, match="smooth"):
        case.track(cli.folder / "trial", smooth=1e9)


def test_run_gives_the_output_of_a_command_and_raises_for_bad_input():
    assert json.loads(rayfit.run("info", rayfit.sample(), json=True).stdout)["objects"][0]["name"] == "pelvis"
    with pytest.raises(rayfit.InputError, match="gone.json"):
        rayfit.run("info", "gone.json")


def test_run_takes_an_array_as_it_takes_a_list(tmp_path):
    rayfit.run("simulate", phantom="femur", size=64, angles=np.array([0, 40, 80]), output=tmp_path, device="cpu")
    assert len(list(tmp_path.glob("view*.png"))) == 3


def test_a_planning_export_is_a_case(tmp_path, device):
    make_kv_pair.main(rayfit.sample().with_name("pelvis.nii.gz"), tmp_path / "export")
    case = rayfit.Case(folder=tmp_path / "export", radiotherapy={"couch_axes": 4}, device=device)
    assert len(case.info["views"]) == 2 and "set_up" in case.info
    assert any("gantry" in line for line in case.choices)


@pytest.mark.parametrize("folder", [None, "trial"])
def test_a_track_warns_of_cameras_out_of_step(cli, device, folder):
    cli("simulate", "--phantom", "femur", "--frames", 12, "--size", 128, "--start-mm", 3, "--step-mm", 2, "-o", ".")
    film = cli.read("case.json")
    film["views"][1]["frames"] = [f"view1/frame{max(0, k - 1):04}.png" for k in range(12)]
    case = rayfit.Case(cli.folder / cli.write("late.json", film), device=device)
    with pytest.warns(UserWarning, match="may be out of step"):
        case.track(folder and cli.folder / folder, search="wide")


def test_bad_arguments_are_input_errors(case, truth, bone):
    for spacing in ([1, 1, -1], 1.0):
        with pytest.raises(rayfit.InputError, match="spacing_mm"):
            rayfit.Case(objects=[{"volume": np.ones((4, 4, 4)), "spacing_mm": spacing}], views=bone["views"])
    with pytest.raises(rayfit.InputError, match="no object -1"):
        case.score(truth, object=-1)
    with pytest.raises(rayfit.InputError, match=r"gone\.json"):
        rayfit.locate("gone.json", {0: (1, 1)})
    with pytest.raises(rayfit.InputError, match="numbers from 0"):
        rayfit.locate("gone.json", {"view0": (1, 1)})
    with pytest.raises(rayfit.InputError, match=r"views\[0\]\.projection\[0\]\[0\]: expected finite"):
        case.set_views([bone["views"][0] | {"projection": np.full((3, 4), np.nan)}])
