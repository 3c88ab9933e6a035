"""Labels in DRRs, in training sets and on registered X-rays."""

import pickle
import shutil

import numpy as np
import pytest
import rayfit
import SimpleITK as sitk
from PIL import Image
from pycocotools.coco import COCO

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
SET = ("--volume", "ct.nii.gz", "--segmentation", "parts.nii.gz", "--size", 40, "--field-mm", "100,140")


@pytest.fixture
def labelled(cli, bone):
    """The femur's halves as the labels 3 and 8 on a coarser grid, a point in each, and a CT of it in HU."""
    ct = sitk.ReadImage(cli.folder / "femur.nii.gz")
    is_bone = sitk.GetArrayFromImage(ct) > 150
    values = is_bone * np.where(np.arange(len(is_bone)) < len(is_bone) // 2, 3, 8)[:, None, None]
    fine = sitk.GetImageFromArray(values.astype(np.uint8))
    fine.CopyInformation(ct)
    sitk.WriteImage(fine[::2, ::2, ::2], cli.folder / "parts.nii.gz")
    sitk.WriteImage(sitk.Cast(fine > 0, sitk.sitkInt16) * 1800 - 1000, cli.folder / "ct.nii.gz")
    points = {
        name: ct.TransformContinuousIndexToPhysicalPoint(np.argwhere(values == value).mean(0)[::-1].tolist())
        for name, value in (("=low", 3), ("high", 8))
    }
    rows = [f"{name},{x},{y},{z}" for name, (x, y, z) in points.items()]
    (cli.folder / "points.csv").write_text("\n".join(["label,l,p,s", *rows]))
    bone["objects"][0] |= {"segmentation": "parts.nii.gz", "points": points}
    cli.write("labelled.json", bone)
    return bone


def masks_of(coco, image):
    found = [entry for entry in coco.imgToAnns[image] if "segmentation" in entry]
    return {coco.cats[entry["category_id"]]["name"]: coco.annToMask(entry) > 0 for entry in found}


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*") if ".rayfit" not in str(path)}


def test_a_drrs_slices_add_up_and_python_draws_them_in_batches(cli, labelled, device):
    cli("drr", "labelled.json", "--labels", "share", "-o", "drr")
    stack, drr = (sitk.GetArrayFromImage(sitk.ReadImage(cli.folder / f"drr/view1{end}.mha")) for end in ("-labels", ""))
    assert np.linalg.norm(stack.sum(0) - drr) < 0.002 * np.linalg.norm(drr) and stack[1:].any(axis=(1, 2)).all()
    assert (cli.folder / "drr/labels.csv").read_text().splitlines()[2:] == ["1,0,3,label3,1", "2,0,8,label8,1"]
    cli("drr", "labelled.json", "-o", "drr")
    assert not list(cli.folder.glob("drr/*labels*"))

    case = pickle.loads(pickle.dumps(rayfit.Case(cli.folder / "labelled.json", device=device)))
    poses = np.array([[labelled["objects"][0][key]["world_from_volume"]] for key in ("truth", "initial")])
    batch = case.render(1, poses, labels="share")
    assert [label.value for label in case.labels] == [0, 3, 8]
    assert np.allclose(batch[1], stack, atol=1e-3) and not np.allclose(batch[0], stack, atol=1)
    assert np.allclose(case.render(1, poses)[1], drr, atol=1e-3)


def test_a_pickle_keeps_arrays_and_new_views_but_cannot_lose_fitted_cameras(cli, bone, device):
    view = {"size": [9, 7], "projection": [[1000, 0, 0, 1000], [0, 1000, 0, 1000], [0, 0, 1, 1000]]}
    cube = {"volume": np.ones((6, 6, 6)), "spacing_mm": [1, 1, 1], "initial": np.eye(4)}
    case = rayfit.Case(objects=[cube | {"segmentation": np.indices((6, 6, 6))[0] // 4}], views=[view], device=device)
    case.set_views([view | {"size": [8, 8]}])
    paths = pickle.loads(pickle.dumps(case)).render(labels="path")
    assert paths.shape == (2, 8, 8) and paths[:, 4, 5] == pytest.approx([4, 2], abs=0.01)
    fitted = rayfit.Case(cli.folder / "case.json", device=device)
    fitted.register(refine_cameras=True)
    with pytest.raises(rayfit.InputError, match="fitted"):
        pickle.dumps(fitted)


def test_a_folder_of_masks_gives_names_and_another_scans_map_is_refused(cli, labelled):
    parts = sitk.ReadImage(cli.folder / "parts.nii.gz")
    (cli.folder / "masks").mkdir()
    for name, mask in (("femur", parts > 0), ("head", parts > 5), ("liver", parts > 9)):
        sitk.WriteImage(mask, cli.folder / f"masks/{name}.nii.gz")
    cli("drr", "case.json", "--segmentation", "masks", "--labels", "path", "-o", "drr")
    _, femur, head = sitk.GetArrayFromImage(sitk.ReadImage(cli.folder / "drr/view0-labels.mha"))
    assert (femur >= head - 1e-3).all() and 0 < head.sum() < 0.9 * femur.sum()
    assert "2,0,2,head" in (cli.folder / "drr/labels.csv").read_text()
    parts.SetOrigin((900, 0, 0))
    sitk.WriteImage(parts, cli.folder / "other.nii.gz")
    cli.refuses("register", "case.json", "--segmentation", "other.nii.gz", naming=["other.nii.gz", "another scan"])


def test_a_set_reads_as_coco_and_agrees_with_its_cameras(cli, labelled, device):
    corners = "v 0 0 0\nv 60 0 0\nv 0 9 0\nv 0 0 9\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    (cli.folder / "tool.obj").write_text(corners)
    options = ("--points", "points.csv", "--tool", "tool.obj", "--tool-count", 1, "--collimation", 0, "--photons", 0)
    cli("dataset", *SET, *options, "--count", 5, "-o", "set")
    coco = COCO(cli.folder / "set/annotations.json")
    assert [entry["name"] for entry in coco.cats.values()] == ["label3", "label8", "tool", "landmarks"]
    assert list(coco.cats) == [3, 8, 9, 10] and coco.cats[10]["keypoints"] == ["=low", "high"]
    cli("dataset", *SET, "--collimation", 0, "--photons", 0, "--count", 5, "-o", "bare")
    for image in coco.imgs.values():
        subject = {"volume": cli.folder / "ct.nii.gz", "segmentation": cli.folder / "parts.nii.gz"}
        view = {"size": [40, 40], "projection": image["projection"]}
        case = rayfit.Case(objects=[subject | {"initial": image["world_from_volume"]}], views=[view], device=device)
        paths, masks = case.render(labels="path"), masks_of(coco, image["id"])
        assert overlap(masks["label3"], paths[1] >= 0.3) > 0.98 and overlap(masks["label8"], paths[2] >= 0.3) > 0.98
        assert overlap(masks["label3"], paths[2] >= 0.3) < 0.5
        for entry in coco.imgToAnns[image["id"]][:3]:
            rows, columns = coco.annToMask(entry).nonzero()
            assert entry["bbox"] == [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]
            assert entry["area"] == len(rows)
        point = (
            np.array(image["projection"]) @ image["world_from_volume"] @ [*labelled["objects"][0]["points"]["high"], 1]
        )
        assert coco.imgToAnns[image["id"]][-1]["keypoints"][3:] == pytest.approx([*point[:2] / point[2], 2], abs=0.01)
        image, bare = (np.array(Image.open(cli.folder / name / image["file_name"])) for name in ("set", "bare"))
        passed = image / bare
        assert np.median(passed[masks["tool"]]) < 0.7 and np.median(passed[~masks["tool"]]) == pytest.approx(
            1, abs=0.05
        )


def test_shards_and_reruns_give_the_same_set_and_never_mix_two(cli, labelled):
    (cli.folder / "cts.csv").write_text("volume,segmentation,notes\nct.nii.gz,parts.nii.gz,x\nct.nii.gz,,\n")
    command = ("dataset", "cts.csv", "--size", 16, "--count")
    assert "CT 1 has no segmentation" in cli(*command, 520, "-o", "whole").stderr
    cli(*command, 7, "-o", "grown")
    assert "last one to finish" in cli(*command, 520, "--shard", "2/2", "-o", "grown").stdout
    cli(*command, 520, "--shard", "1/2", "-o", "grown")
    assert files_in(cli.folder / "grown") == files_in(cli.folder / "whole")

    kept = cli.folder / "grown/ct0000-0000/00000000.png"
    written = kept.stat().st_mtime_ns
    (cli.folder / "grown/ct0001-0001/00000519.png").unlink()
    shutil.rmtree(cli.folder / "grown/ct0000-0001")
    cli(*command, 520, "-o", "grown")
    cli.refuses(*command, 520, "--seed", 1, "-o", "grown", naming=["part.jsonl", "other files or settings"])
    assert files_in(cli.folder / "grown") == files_in(cli.folder / "whole") and kept.stat().st_mtime_ns == written
    kept.write_bytes(kept.read_bytes()[:40])
    cli(*command, 520, "-o", "grown")
    assert kept.read_bytes() == (cli.folder / "whole/ct0000-0000/00000000.png").read_bytes()
    cli(*command, 1, "--seed", 1, "-o", "other")
    assert (cli.folder / "other/ct0000-0000/00000000.png").read_bytes() != kept.read_bytes()


def test_a_simulation_takes_a_voltage_and_a_collimator(cli):
    options = ("--phantom", "femur", "--size", 64, "--photons", 0, "--scatter", 0, "--blur", 0, "--collimation", 0.25)
    for kvp in (50, 120):
        cli("simulate", *options, "--kvp", kvp, "-o", kvp)
    soft, hard = (np.array(Image.open(cli.folder / f"{kvp}/view0.png")) for kvp in (50, 120))
    assert (hard > 0).sum() == 32 * 32 and soft[16:48, 16:48].min() < 0.6 * hard[16:48, 16:48].min()


def test_the_manual_runs_as_written(cli):
    cli.follow_manual("datasets.md")
    assert len(COCO(cli.folder / "set/annotations.json").imgs) == 20


def test_a_label_keeps_its_id_where_another_is_empty(cli, labelled):
    parts = sitk.ReadImage(cli.folder / "parts.nii.gz")
    (cli.folder / "masks").mkdir()
    for name, mask in (("aorta", parts > 9), ("femur", parts > 0), ("liver", parts > 9)):
        sitk.WriteImage(mask, cli.folder / f"masks/{name}.nii.gz")
    cli("dataset", "--volume", "ct.nii.gz", "--segmentation", "masks", "--size", 16, "--count", 1, "-o", "set")
    cli("register", "case.json", "--segmentation", "masks", "--labels", "real")
    for folder in ("set", "real"):
        document = cli.read(f"{folder}/annotations.json")
        assert [(own["id"], own["name"]) for own in document["categories"]] == [
            (1, "aorta"),
            (2, "femur"),
            (3, "liver"),
        ]
        assert {own["category_id"] for own in document["annotations"]} == {2}


def test_a_label_that_falls_between_the_voxels_is_named(cli, labelled):
    ct = sitk.ReadImage(cli.folder / "ct.nii.gz")
    values = np.zeros((40, 40, 40), np.uint8)
    values[2], values[8:] = 5, 6
    fine = sitk.GetImageFromArray(values)
    fine.SetOrigin(ct.GetOrigin()), fine.SetDirection(ct.GetDirection()), fine.SetSpacing(np.divide(ct.GetSpacing(), 4))
    sitk.WriteImage(fine, cli.folder / "fine.nii.gz")
    assert "not drawn: 5\n" in cli("drr", "case.json", "--segmentation", "fine.nii.gz", "-o", "fine").stderr
    assert "not drawn" not in cli("drr", "labelled.json", "-o", "coarse").stderr


def test_a_pickle_refuses_a_file_that_has_changed(cli, labelled, device):
    stored = pickle.dumps(rayfit.Case(cli.folder / "labelled.json", device=device))
    sitk.WriteImage(sitk.ReadImage(cli.folder / "parts.nii.gz") * 2, cli.folder / "parts.nii.gz")
    with pytest.raises(rayfit.InputError, match=r"parts\.nii\.gz: it has changed"):
        pickle.loads(stored)


def test_cts_must_share_one_numbering(cli, labelled):
    for folder, name in (("one", "femur"), ("two", "tibia")):
        (cli.folder / folder).mkdir()
        shutil.copy(cli.folder / "parts.nii.gz", cli.folder / folder / f"{name}.nii.gz")
    (cli.folder / "cts.csv").write_text("volume,segmentation\nct.nii.gz,one\nct.nii.gz,two\n")
    cli.refuses("dataset", "cts.csv", "--size", 16, "--count", 2, "-o", "set", naming=["two", "tibia", "one numbering"])
    cli.refuses("dataset", "--volume", "femur.nii.gz", "-o", "density", naming=["femur.nii.gz", "Hounsfield"])


def test_trusted_labels_lie_on_the_xray_as_it_is_stored(cli, labelled, device):
    truth = np.array(labelled["objects"][0]["truth"]["world_from_volume"])
    expected = rayfit.Case(cli.folder / "labelled.json", device=device).render(0, truth, labels="path")[2] >= 0.3
    # This distortion has the stored image eight pixels to the right of the corrected one.
    view = labelled["views"][0]
    stored = np.roll(np.array(Image.open(cli.folder / view["image"])), 8, 1)
    Image.fromarray(stored).save(cli.folder / "Smith.png")
    cli.write(
        "shift.json", {"rayfit_distortion": 1, "size": [128, 128], "coefficients": [[-8 / 64] + [0] * 20, [0] * 21]}
    )
    view |= {"image": "Smith.png", "distortion": "shift.json"}
    cli("register", cli.write("shifted.json", labelled), "--labels", "labels", "-o", "result.json")
    coco = COCO(cli.folder / "labels/annotations.json")
    assert (
        overlap(masks_of(coco, 0)["label8"], np.roll(expected, 8, 1))
        > 0.95
        > overlap(masks_of(coco, 0)["label8"], expected) + 0.2
    )
    assert np.array_equal(np.array(Image.open(cli.folder / "labels" / coco.imgs[0]["file_name"])), stored)
    pixel = cli.read("result.json")["objects"][0]["points"]["high"]["pixels"][0]
    assert coco.imgToAnns[0][-1]["keypoints"][3:] == pytest.approx([*pixel, 2], abs=0.01)
    text = (cli.folder / "labels/annotations.json").read_text()
    assert "Model-labelled" in text and "Smith" not in text


def test_a_pose_that_is_not_trusted_labels_nothing(cli, labelled):
    cli("batch", "labelled.json", "-o", "batch")
    cli("batch", "labelled.json", "--labels", "-o", "batch")
    assert len(cli.read("batch/labelled.labels/annotations.json")["annotations"]) == 6
    (cli.folder / "batch/labelled.labels/view1.png").unlink()
    cli("batch", "labelled.json", "--labels", "-o", "batch")
    assert (cli.folder / "batch/labelled.labels/view1.png").exists()
    done = cli("batch", "labelled.json", "--labels", "--max-error-mm", 0.01, "-o", "batch", status=3)
    document = cli.read("batch/labelled.labels/annotations.json")
    assert document["annotations"] == document["images"] == [] and len(document["info"]["left_out"]) == 3
    assert "not trusted" in done.stderr and not list(cli.folder.glob("batch/labelled.labels/*.png"))
    cli("batch", "labelled.json", "-o", "batch")
    assert not (cli.folder / "batch/labelled.labels/annotations.json").exists()
