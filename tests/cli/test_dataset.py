"""Labels in DRRs, in training sets and on registered X-rays."""

import pickle
import re
import shutil

import make_kv_pair as export
import numpy as np
import pydicom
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
    part = cli.folder / "grown/ct0001-0000/part.jsonl"
    for length in 0, 30, part.stat().st_size - 30:
        part.write_bytes(part.read_bytes()[:length])
        cli(*command, 520, "-o", "grown")
        assert part.read_bytes() == (cli.folder / "whole/ct0001-0000/part.jsonl").read_bytes()
    for folder in cli.folder.glob("whole/ct*"):
        shutil.rmtree(folder)
    cli(*command, 520, "--seed", 1, "--shard", "1/2", "-o", "whole")
    assert not (cli.folder / "whole/annotations.json").exists()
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
        sitk.WriteImage(sitk.ReadImage(cli.folder / "parts.nii.gz") > 0, cli.folder / folder / f"{name}.nii.gz")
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


def write_wire(file, path, diameter):
    along = np.gradient(path, axis=0)
    across = np.cross(along, [0.3, -1, 0.2])
    axes = [way / np.linalg.norm(way, axis=1, keepdims=True) for way in (across, np.cross(along, across))]
    turns = np.linspace(0, 2 * np.pi, 16, endpoint=False)[:, None]
    rings = path[:, None] + diameter / 2 * (axes[0][:, None] * np.cos(turns) + axes[1][:, None] * np.sin(turns))
    numbers = 1 + np.arange(16 * len(path)).reshape(-1, 16)
    beside = np.roll(numbers, -1, 1)
    sides = np.stack([numbers[:-1], beside[:-1], beside[1:], numbers[1:]], -1).reshape(-1, 4)
    lines = [f"v {x} {y} {z}" for x, y, z in rings.reshape(-1, 3)]
    lines += ["f " + " ".join(map(str, face)) for face in [*sides, numbers[0, ::-1], numbers[-1]]]
    file.write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize(
    ("diameter", "bend", "size", "field", "least_overlap"),
    [(1.6, 0, 256, 80, 0.75), (0.9, 1, 256, 80, 0.7), (0.36, 1, 256, 80, 0.55), (0.36, 1, 128, 140, 0.1)],
)
def test_a_thin_wires_mask_is_unbroken_and_no_wider_than_it_need_be(
    cli, labelled, diameter, bend, size, field, least_overlap
):
    along = np.linspace(-1, 1, 1500)[:, None]
    path = 80 * along * [1, 1, 1] + bend * (40 * np.sin(2 * along) * [1, -1, 0] + 50 * along**2 * [0, 0, 1])
    write_wire(cli.folder / "wire.obj", path[::10], diameter)
    options = ("--tool", "wire.obj", "--tool-count", 1, "--collimation", 0, "--size", size, "--field-mm", field)
    cli("dataset", "--volume", "ct.nii.gz", *options, "--count", 6, "-o", "set")
    coco = COCO(cli.folder / "set/annotations.json")
    overlaps = []
    for index in coco.imgToAnns:
        image, mask = coco.imgs[index], masks_of(coco, index)["tool"]
        projection = np.array(image["projection"])
        seen = np.c_[path[:1490], np.ones(1490)] @ (projection @ image["tools"][0]["world_from_volume"]).T
        pixels = seen[:, :2] / seen[:, 2:]
        radii = diameter / 2 * size / field * projection[2, 3] / seen[:, 2]
        is_inside = ((pixels > 1) & (pixels < size - 2)).all(1)
        marked = np.argwhere(mask)[:, ::-1]
        assert np.linalg.norm(marked - pixels[is_inside, None], axis=2).min(1).max() < 1.2
        truth = np.zeros_like(mask)
        rows, columns = np.indices(mask.shape)
        for (column, row), radius in zip(pixels, radii, strict=True):
            truth |= (columns - column) ** 2 + (rows - row) ** 2 < radius**2
        overlaps.append(overlap(mask, truth))
    assert len(overlaps) > 2 and min(overlaps) > least_overlap


def test_a_set_names_no_patient_and_no_file(cli, labelled):
    ct = cli.folder / "Doe_John/ct"
    export.write_ct(cli.folder / "ct.nii.gz", ct, "HFS")
    for file in sorted(ct.iterdir()):
        header = pydicom.dcmread(file)
        header.PatientName, header.PatientID = "Doe^John", "123456"
        header.save_as(ct / f"scan-of-mr-x{file.name}")
        file.unlink()
    sorted(ct.iterdir())[20].unlink()
    (cli.folder / "masks").mkdir()
    sitk.WriteImage(sitk.ReadImage(cli.folder / "parts.nii.gz") > 0, cli.folder / "masks/JOHN hip.nii.gz")
    (cli.folder / "points.csv").write_text("label,l,p,s\n123456-1,0,0,900\n")
    files = ("--volume", ct, "--segmentation", "masks", "--points", "points.csv")
    assert "scan-of-mr-x" in cli("dataset", *files, "--count", 1, "--size", 16, "-o", "set").stderr
    document = cli.read("set/annotations.json")
    assert document["categories"][0]["name"] == "*** hip" and document["categories"][1]["keypoints"] == ["***-1"]
    assert "[a file of the CT]" in str(document["info"]["subjects"][0]["warnings"])
    for file in (cli.folder / "set").rglob("*.json*"):
        assert not re.search("doe_|john|123456-|mr-x", file.read_text(), re.IGNORECASE)


def test_a_folder_holds_single_masks_that_lie_in_the_ct(cli, labelled):
    parts = sitk.ReadImage(cli.folder / "parts.nii.gz")
    (cli.folder / "masks").mkdir()
    sitk.WriteImage(255 * (parts > 0), cli.folder / "masks/femur.nii.gz")
    command = ("drr", "case.json", "--segmentation", "masks", "--labels", "path", "-o", "drr")
    assert "outside" not in cli(*command).stderr
    sitk.WriteImage(parts, cli.folder / "masks/other.nii.gz")
    cli.refuses(*command, naming=["other.nii.gz", "several labels"])
    beyond = sitk.ConstantPad(sitk.ConstantPad(0 * parts, [0, 0, 0], [0, 0, 3]), [0, 0, 0], [0, 0, 5], 1)
    sitk.WriteImage(beyond, cli.folder / "masks/other.nii.gz")
    assert "outside the CT, and so are not drawn: 2" in cli(*command).stderr
    beyond.SetOrigin((900, 0, 0))
    sitk.WriteImage(beyond, cli.folder / "masks/other.nii.gz")
    cli.refuses(*command, naming=["other.nii.gz", "does not overlap"])


def test_a_map_of_any_grid_is_flipped_with_its_volume(cli, labelled, device):
    parts = sitk.ReadImage(cli.folder / "parts.nii.gz")
    other = sitk.PermuteAxes(sitk.ConstantPad(parts, [0, 4, 9], [7, 0, 0]), [2, 0, 1])
    sitk.WriteImage(other, cli.folder / "other.nii.gz")
    subject, drawn = labelled["objects"][0], []
    for file, flip in ("parts.nii.gz", True), ("other.nii.gz", True), ("parts.nii.gz", False):
        subject |= {"segmentation": file, "flip": [flip, False, flip]}
        drawn.append(rayfit.Case(cli.folder / cli.write("own.json", labelled), device=device).render(labels="share"))
    assert overlap(drawn[0][2] > 1, drawn[1][2] > 1) > 0.97 and overlap(drawn[0][2] > 1, drawn[2][2] > 1) < 0.5
    assert drawn[0][1:].sum() / drawn[0].sum() == pytest.approx(drawn[2][1:].sum() / drawn[2].sum(), rel=0.15)


def test_a_batch_relabels_after_a_mask_is_renamed_and_says_what_a_region_cuts_off(cli, labelled):
    (cli.folder / "masks").mkdir()
    sitk.WriteImage(sitk.ReadImage(cli.folder / "parts.nii.gz") > 0, cli.folder / "masks/tibia.nii.gz")
    labelled["objects"][0]["segmentation"] = "masks"
    cli("batch", cli.write("own.json", labelled), "--labels", "-o", "out")
    (cli.folder / "masks/tibia.nii.gz").rename(cli.folder / "masks/femur.nii.gz")
    cli("batch", "own.json", "--labels", "-o", "out")
    document = cli.read("out/own.labels/annotations.json")
    assert document["categories"][0]["name"] == "femur" and document["info"]["left_out"] == []
    labelled["objects"][0]["label"] = {"file": "masks/femur.nii.gz"}
    cli("batch", cli.write("own.json", labelled), "--labels", "-o", "out")
    assert "outside its label" in cli.read("out/own.labels/annotations.json")["info"]["left_out"][0]
    cli(
        "batch",
        cli.write("own.json", labelled | {"views": labelled["views"][:1]}),
        "--labels",
        "-o",
        "out",
        status=(0, 3),
    )
    assert not (cli.folder / "out/own.labels/view1.png").exists()
