import copy
import html
import json
import re
import shutil

import jsonschema
import numpy as np
import pytest
import rayfit
import SimpleITK as sitk
from samples import info


def pose_in(result):
    return np.array(result["objects"][0]["world_from_volume"])


def test_real_files_follow_the_schemas(cli, bone, root):
    schemas = {name: json.loads((root / f"schemas/{name}.schema.json").read_text()) for name in ("case", "result")}
    cli("register", "case.json", "-o", "result.json")
    result = cli.read("result.json")
    jsonschema.validate(result, schemas["result"])
    for case in (bone, result["case"], json.loads((root / "data/sample/case.json").read_text())):
        jsonschema.validate(case, schemas["case"])
    flags = cli("register", "--help").stdout.split("Settings")[1]
    settings = {flag.replace("-", "_") for flag in re.findall(r"^  --([a-z-]+)", flags, re.MULTILINE)}
    assert settings == set(schemas["case"]["properties"]["settings"]["properties"])
    bone["views"][0]["projektion"] = 1
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(bone, schemas["case"])


def test_a_result_repeats_itself_in_a_moved_folder(cli, bone):
    cli("register", "case.json", "-o", "out/result.json", "--optimizer", "subplex", "--seed", 7)
    shutil.copytree(cli.folder, cli.folder / "moved")
    (cli.folder / "femur.nii.gz").unlink()
    cli("register", "moved/out/result.json", "-o", "again.json")
    assert cli.read("again.json")["objects"] == cli.read("out/result.json")["objects"]


def test_tfm_moves_the_ct_through_itks_resampler(cli, bone):
    cli("register", "case.json", "-o", "result.json", "--export", "pose.tfm")
    volume = sitk.ReadImage(cli.folder / "femur.nii.gz", sitk.sitkFloat32)
    moved = sitk.Resample(volume, [160] * 3, sitk.ReadTransform(cli.folder / "pose.tfm"), outputOrigin=[-80] * 3)

    def centroid(image):
        values = sitk.GetArrayFromImage(image).astype(float)
        index = [(values * grid).sum() / values.sum() for grid in np.indices(values.shape, sparse=True)]
        return np.array(image.TransformContinuousIndexToPhysicalPoint(index[::-1]))

    assert np.allclose(centroid(moved), (pose_in(cli.read("result.json")) @ [*centroid(volume), 1])[:3], atol=0.2)


def test_every_export_gives_the_pose_back(cli, bone):
    cli("register", "case.json", "-o", "p.json", "--export", "p.tfm", "--export", "p.tra", "--export", "p.csv")
    for name in ("p.json", "p.tfm", "p.tra", "p.csv"):
        info = json.loads(cli("info", "case.json", "--initial", name, "--json").stdout)
        assert np.allclose(pose_in(info), pose_in(cli.read("p.json")), atol=1e-6)


def test_names_stay_text_in_the_report_and_the_table(cli, bone):
    bone["objects"][0]["name"] = "=<script>x</script>"
    cli("register", cli.write("named.json", bone), "--report", "r.html", "--export", "p.csv", "--overlay", "o")
    page = (cli.folder / "r.html").read_text()
    assert "<script>" in html.unescape(page) and "<script" not in page and "data:image/png" in page
    assert ",=" not in (cli.folder / "p.csv").read_text()
    assert (cli.folder / "o/view1-before.png").read_bytes() != (cli.folder / "o/view1-after.png").read_bytes()


def test_the_score_follows_from_the_metric_images(cli, bone):
    cli("register", "case.json", "-o", "result.json", "--metric", "ncc", "--metric-images", "m", status=(0, 3))

    def pixels(view, kind):
        return sitk.GetArrayFromImage(sitk.ReadImage(cli.folder / f"m/object0-view{view}-{kind}.mha")).ravel()

    # The engine correlates only the box around the bone, so the whole pictures give nearly the same.
    correlations = [np.corrcoef(pixels(view, "xray"), pixels(view, "drr"))[0, 1] for view in (0, 1)]
    assert np.mean(correlations) == pytest.approx(cli.read("result.json")["objects"][0]["score"], abs=0.01)


def test_bad_input_is_named(cli, bone):
    def changed(part, **keys):
        case = copy.deepcopy(bone)
        case[part][0] |= keys
        return cli.write("bad.json", case)

    cli.refuses("register", "gone.json", naming=["gone.json"])
    cli.refuses("register", changed("objects", volume="gone.nii"), naming=["gone.nii"])
    cli.refuses("register", changed("views", intensty="auto"), naming=["bad.json", "intensty", "intensity"])
    cli.refuses("register", changed("views", projection=[[1] * 4] * 3), naming=["bad.json", "projection"])
    stretched = {"world_from_volume": np.diag([2, 1, 1, 1])}
    cli.refuses("register", changed("objects", initial=stretched), naming=["bad.json", "rigid"])
    cli.refuses("register", cli.write("new.json", bone | {"rayfit_case": 99}), naming=["new.json", "newer"])
    cli.refuses("register", "case.json", "--device", "cuda:99", naming=["cuda:99"])
    cli.refuses("register", "case.json", "-o", "view0.png", naming=["view0.png", "input"])
    cli.refuses("register", "case.json", "-o", "new/", naming=["new/", "folder"])
    (cli.folder / "truth.csv").unlink()
    shutil.rmtree(cli.folder / ".rayfit")
    cli.refuses("simulate", "--phantom", "femur", "-o", ".", naming=["case.json", "overwritten"])


def test_an_untrusted_pose_is_written_with_status_3(cli, bone):
    bone["objects"][0]["initial"]["world_from_volume"][2][3] += 900
    cli("register", cli.write("off.json", bone), "-o", "result.json", "--search", "local", status=3)
    assert cli.read("result.json")["objects"][0]["verdict"] == "failed"


def test_two_labels_of_one_ct_get_a_pose_each(cli):
    cli("simulate", "--phantom", "two-bones", "--size", 192, "--start-mm", 3, "-o", ".")
    case = cli.read("case.json")
    parts = [sitk.ReadImage(cli.folder / entry["volume"], sitk.sitkFloat32) for entry in case["objects"]]
    grid = {"size": [100, 100, 240], "outputOrigin": [-40, -40, -170], "outputSpacing": [0.8, 0.8, 1]}
    shifts = [sitk.TranslationTransform(3, [0, 0, down]) for down in (0, 60)]
    femur, tibia = (sitk.Resample(part, transform=shift, **grid) for part, shift in zip(parts, shifts, strict=True))
    sitk.WriteImage(femur + tibia, cli.folder / "ct.nrrd")
    sitk.WriteImage((femur > 0) + 2 * (tibia > 0), cli.folder / "labels.nrrd")
    for label, entry in enumerate(case["objects"]):
        entry |= {"volume": "ct.nrrd", "label": {"file": "labels.nrrd", "values": [label + 1]}}
        for pose in (entry["initial"], entry["truth"]):
            pose["world_from_volume"] = np.array(pose["world_from_volume"])
            pose["world_from_volume"][:, 3] += 60 * label * pose["world_from_volume"][:, 2]
    cli("register", cli.write("labels.json", case), "-o", "result.json")
    for entry, found, centre in zip(case["objects"], cli.read("result.json")["objects"], (20, -85), strict=True):
        assert (
            np.linalg.norm((entry["truth"]["world_from_volume"] - found["world_from_volume"]) @ [0, 0, centre, 1]) < 0.5
        )


def test_evaluate_writes_its_tables_and_plot(cli, bone):
    cli("evaluate", "case.json", "--distances", "3,9", "--starts", 1, "-o", "study")
    rows = (cli.folder / "study/summary.csv").read_text().splitlines()[1:]
    assert [row.split(",")[:5] for row in rows] == [["3", "1", "1", "1", "0"], ["9", "1", "1", "1", "0"]]
    assert "<svg" in (cli.folder / "study/plot.svg").read_text()


def test_an_8_bit_crop_with_no_air_is_registered_as_a_ct(cli):
    cli("simulate", "--phantom", "spine", "--size", 256, "--start-mm", 5, "-o", ".")
    ct = sitk.ReadImage(cli.folder / "spine.nii.gz", sitk.sitkFloat32)
    corners = np.array([ct.TransformPhysicalPointToIndex(at) for at in ([-45, -5, -45], [45, 70, 45])])
    crop = ct[tuple(slice(int(low), int(high)) for low, high in np.sort(corners, axis=0).T)]
    noisy = sitk.AdditiveGaussianNoise(crop, 20, seed=1)
    sitk.WriteImage(sitk.Clamp((noisy + 1024) / 16, sitk.sitkUInt8), cli.folder / "crop.nii")
    case = cli.read("case.json")
    subject = case["objects"][0]
    subject["volume"] = "crop.nii"
    assert "with no air, water at 6" in cli("register", cli.write("crop.json", case), "-o", "r.json").stderr
    found = np.array(cli.read("r.json")["objects"][0]["world_from_volume"])
    assert np.linalg.norm((found - subject["truth"]["world_from_volume"]) @ [0, 30, 0, 1]) < 0.5

    def voxels(**keys):
        return rayfit.Case(cli.folder / cli.write("other.json", case | {"objects": [subject | keys]})).volume(0).voxels

    stored = voxels(units="density")
    assert np.array_equal(stored, sitk.GetArrayFromImage(sitk.ReadImage(cli.folder / "crop.nii")))
    with pytest.warns(rayfit.InputWarning, match="rescaled"):
        assert np.array_equal(voxels(threshold=80.5) > -1000, stored > 80.5)


def test_doctor_reports_the_cpu(cli):
    assert "passes its self-test" in cli("doctor").stdout


@pytest.mark.parametrize(
    ("flags", "right"),
    [(["--kind", "one-view"], "2"), (["--kind", "nominal"], "2"), (["--no-start"], "2"), (["--kind", "wrong"], "0")],
)
def test_evaluate_runs_other_kinds_of_trial(cli, bone, flags, right):
    printed = cli("evaluate", "case.json", "--distances", 3, "--starts", 2, *flags, "-o", "study").stdout
    start, trials, found_right, _, trusted_wrong = printed.splitlines()[1].split()[:5]
    assert (start, trials, found_right, trusted_wrong) == ("none" if "--no-start" in flags else "3", "2", right, "0")


def test_evaluate_refuses_settings_that_its_trials_cannot_take(cli, bone):
    cli.refuses("evaluate", "case.json", "--kind", "nominal", "--max-shift-mm", 1, "-o", "study", naming=["bounds"])
    cli.refuses("evaluate", "case.json", "--no-start", "--search", "local", "-o", "study", naming=["no initial pose"])


def test_a_simulation_warns_of_what_it_assumed_of_a_volume(cli, bone):
    simulate = ["simulate", "--size", 64, "-o", "again", "--volume"]
    assert "not finite" not in cli(*simulate, "femur.nii.gz").stderr
    holed = sitk.ReadImage(cli.folder / "femur.nii.gz", sitk.sitkFloat32)
    holed[0, 0, 0] = np.nan
    sitk.WriteImage(holed, cli.folder / "holed.nrrd")
    assert "1 voxels of holed.nrrd are not finite" in cli(*simulate, "holed.nrrd").stderr


def test_a_mirrored_view_of_a_symmetric_body_is_not_put_down_to_a_bend(cli, root):
    shutil.copytree(root / "data/sample", cli.folder, dirs_exist_ok=True)
    view = cli.folder / cli.read("case.json")["views"][0]["image"]
    sitk.WriteImage(sitk.GetImageFromArray(sitk.GetArrayFromImage(sitk.ReadImage(view))[:, ::-1]), view)
    cli("register", "case.json", "-o", "result.json", status=3)
    assert cli.read("result.json")["objects"][0]["reason_codes"][0] == "mirrored-view"


def test_what_is_taken_for_a_case_by_mistake_is_named(cli, bone):
    cli.refuses("info", "--volume", "femur.nii.gz", "--view", "view0.png", "view1.png", naming=["view1.png", "its own"])
    cli.refuses("info", ".", naming=["--folder"])
    cli.refuses("info", "kv0.dcm", naming=["kv0.dcm", "--view"])
    (cli.folder / "bare.csv").write_text("1,2,3\n4,5,6\n")
    cli.refuses("info", "case.json", "--points", "bare.csv", naming=["bare.csv", "label"])


def test_a_local_search_is_not_led_away_from_a_right_pose_by_the_coarse_levels(cli, bone):
    subject = bone["objects"][0]
    truth = np.array(subject["truth"]["world_from_volume"])
    for index, view in enumerate(info(cli, "case.json")["views"]):
        camera = {key: view[key] for key in ("size", "projection")}
        drr = sitk.GetImageFromArray(cli.drr(subject | {"initial": subject["truth"]}, camera))
        # The bone's fine detail lies on a blurred decoy beside it.
        coarse = sitk.GetArrayFromImage(sitk.SmoothingRecursiveGaussian(drr, 2.5))
        picture = sitk.GetArrayFromImage(drr) - coarse + np.roll(coarse, (8, 8), (0, 1))
        sitk.WriteImage(sitk.GetImageFromArray(picture), cli.folder / f"{index}.mha")
        bone["views"][index] = camera | {"image": f"{index}.mha", "intensity": "attenuation", "log": False}
    subject["initial"] = subject["truth"]
    cli("register", cli.write("case.json", bone), "--search", "local", "-o", "result.json", status=[0, 3])
    assert np.abs(cli.read("result.json")["objects"][0]["world_from_volume"] - truth).max() < 1
