import json

import numpy as np
import pytest
import rayfit
import SimpleITK as sitk
from pycocotools.coco import COCO


@pytest.fixture
def spine(cli):
    """The X-rays show the spine as it is in `spine.nii.gz`, and the case's CT is arched."""
    cli("simulate", "--phantom", "spine", "--size", 192, "--start-mm", 3, "-o", ".")
    straight = sitk.ReadImage(cli.folder / "spine.nii.gz", sitk.sitkFloat32)
    places = sitk.GetArrayFromImage(
        sitk.PhysicalPointSource(
            sitk.sitkVectorFloat64, straight.GetSize(), straight.GetOrigin(), straight.GetSpacing()
        )
    )
    field = sitk.GetImageFromArray(arch(places), isVector=True)
    field.CopyInformation(straight)
    sitk.WriteImage(
        sitk.Resample(straight, sitk.DisplacementFieldTransform(field), sitk.sitkLinear, -1000),
        cli.folder / "arched.nii",
    )
    case = cli.read("case.json")
    case["objects"][0]["volume"] = "arched.nii"
    return case


def arch(places):
    """From a place in the arched CT to its place in the straight one."""
    return 9 * (np.array(places)[..., 2:] / 85) ** 2 * [0, 1, 0]


def test_itk_bends_the_ct_by_the_field_as_rayfit_does(cli, spine):
    cli("register", cli.write("arched.json", spine), "--report", "rigid.html", status=3)
    assert "does not fit" in (cli.folder / "rigid.html").read_text()

    point = [0, 20, 60]
    spine["objects"][0]["points"] = {"body": point}
    exports = ["--bend-field", "bend.mha", "--bent-volume", "bent.nii.gz", "--export", "pose.tfm", "--overlay", "o"]
    cli("register", cli.write("arched.json", spine), "--motion", "bending", "-o", "r.json", *exports)
    found = cli.read("r.json")["objects"][0]["points"]["body"]
    truth = np.array(spine["objects"][0]["truth"]["world_from_volume"]) @ [*(point + arch(point)), 1]
    assert np.linalg.norm(found["world"] - truth[:3]) < 1
    clicks = [word for view, (u, v) in enumerate(found["pixels"]) for word in ("--click", f"{view}={u},{v}")]
    assert np.allclose(json.loads(cli("locate", "r.json", *clicks, "--json").stdout)["point"], point, atol=0.01)

    bend = sitk.DisplacementFieldTransform(sitk.ReadImage(cli.folder / "bend.mha", sitk.sitkVectorFloat64))
    assert np.allclose(
        bend.TransformPoint(sitk.ReadTransform(cli.folder / "pose.tfm").TransformPoint(found["world"])),
        point,
        atol=0.02,
    )
    arched, bent = (sitk.ReadImage(cli.folder / name, sitk.sitkFloat32) for name in ("arched.nii", "bent.nii.gz"))
    assert np.abs(sitk.GetArrayFromImage(sitk.Resample(arched, bend, sitk.sitkLinear, -1000) - bent)).mean() < 0.6
    assert np.abs(sitk.GetArrayFromImage(arched - bent)).mean() > 10


def test_masks_follow_a_deformation_and_a_rigid_pose_of_a_bent_body_gives_none(cli, spine):
    for name, file in (("arched", "arched.nii"), ("straight", "spine.nii.gz")):
        sitk.WriteImage(sitk.ReadImage(cli.folder / file) > 150, cli.folder / f"{name}-bone.nii")
    subject = spine["objects"][0]
    subject |= {"segmentation": "arched-bone.nii", "points": {"body": [0, 24, 68]}}
    case = cli.write("arched.json", spine)
    cli("register", case, "--max-error-mm", 3, "--labels", "rigid")
    assert ["keypoints" in entry for entry in cli.read("rigid/annotations.json")["annotations"]] == [True, True]

    cli("register", case, "--motion", "bending", "--labels", "bent")
    coco = COCO(cli.folder / "bent/annotations.json")
    mask, misses = coco.annToMask(coco.imgToAnns[1][0]) > 0, []
    for volume, labels in (("spine.nii.gz", "straight-bone.nii"), ("arched.nii", "arched-bone.nii")):
        subject |= {"volume": volume, "segmentation": labels, "initial": subject["truth"]}
        drawn = (
            rayfit.Case(cli.folder / cli.write("drawn.json", spine), device="cpu").render(1, labels="path")[1] >= 0.9
        )
        # The front of the spine, as the label holds the couch too.
        misses.append(np.median(np.abs(mask.argmax(1) - drawn.argmax(1))[np.r_[16:36, 146:166]]))
    assert misses[0] <= 1 and misses[1] >= 3


def test_a_pose_that_its_points_have_left_reaches_no_file_that_holds_only_poses(cli, spine):
    point = [0, 24, 68]
    spine["objects"][0]["points"] = {"body": point}
    case = cli.write("arched.json", spine)
    said = cli("register", case, "-o", "r.json", "--max-error-mm", 3, "--export", "p.tfm", "--export", "p.csv")
    found = cli.read("r.json")["objects"][0]
    truth = np.array(spine["objects"][0]["truth"]["world_from_volume"]) @ [*(point + arch(point)), 1]
    assert np.linalg.norm(found["points"]["body"]["world"] - truth[:3]) < found["error_bound_mm"] < 3
    assert np.linalg.norm(np.array(found["world_from_volume"]) @ [*point, 1] - truth) > 1.5
    assert (found["points"]["body"]["verdict"], found["error_bound_covers"]) == ("trusted", "all-axes")
    assert "use them and not the pose" in said.stdout and not (cli.folder / "p.tfm").exists()
    assert ",doubtful," in (cli.folder / "p.csv").read_text()
    cli("batch", case, "--max-error-mm", 3, "-o", "all")
    assert ",doubtful," in (cli.folder / "all/summary.csv").read_text()


def test_a_piece_is_given_against_the_one_before_it_on_every_front(cli):
    cli("simulate", "--phantom", "spine", "--size", 256, "--start-mm", 3, "-o", ".")
    ct = sitk.ReadImage(cli.folder / "spine.nii.gz")
    voxels, half = sitk.GetArrayFromImage(ct), ct.GetSize()[2] // 2
    voxels[half:] = np.roll(voxels[half:], 2, axis=2)
    labels = (voxels > 60) * np.where(np.arange(len(voxels)) < half, 1, 2)[:, None, None]
    for name, values in (("slipped.nii", voxels), ("labels.nii", labels.astype("u1"))):
        image = sitk.GetImageFromArray(values)
        image.CopyInformation(ct)
        sitk.WriteImage(image, cli.folder / name)
    case = cli.read("case.json")
    pieces = {"volume": "slipped.nii", "label": {"file": "labels.nii", "values": [1, 2], "each": True}}
    case["objects"] = [pieces | {"initial": case["objects"][0]["initial"]}]

    printed = cli("register", cli.write("pieces.json", case), "-o", "r.json", "--report", "r.html").stdout
    lower, upper = cli.read("r.json")["objects"]
    stored = upper["relative_pose"]
    assert "relative_pose" not in lower and (stored["reference"], stored["verdict"]) == (lower["name"], "trusted")
    back = np.subtract(ct.TransformIndexToPhysicalPoint([0, 0, 0]), ct.TransformIndexToPhysicalPoint([2, 0, 0]))
    assert np.all(np.abs(stored["translation_mm"] - back) < stored["translation_half_widths_mm"])
    assert max(stored["translation_half_widths_mm"]) < np.linalg.norm(back) / 2
    assert "it has moved by" in printed and "it has moved by" in (cli.folder / "r.html").read_text()
    found = rayfit.Case(cli.folder / "pieces.json", device="cpu").register().objects[1].relative_pose
    assert found.translation_mm == pytest.approx(stored["translation_mm"], abs=0.1)
    cli("register", "pieces.json", "--freedom", "translation", "--search", "local", "-o", "locked.json", status=(0, 3))
    locked = cli.read("locked.json")["objects"]
    assert all(found["uncertainty"] and "relative_pose" not in found for found in locked)


def test_one_line_makes_an_object_of_each_named_vertebra(cli, bone):
    labels = np.zeros((12, 4, 4), "u1")
    labels[:3], labels[5:] = 27, 28
    sitk.WriteImage(sitk.GetImageFromArray(np.full(labels.shape, 500, "i2")), cli.folder / "ct.nii")
    sitk.WriteImage(sitk.GetImageFromArray(labels), cli.folder / "labels.nii")
    (cli.folder / "masks").mkdir()
    sitk.WriteImage(sitk.GetImageFromArray((labels == 28).astype("u1")), cli.folder / "masks/vertebrae_L4.nii.gz")

    def case(file, *values):
        return cli.case([{"volume": "ct.nii", "label": {"file": file, "values": values, "each": True}}], bone["views"])

    def sizes(info):
        return {entry["name"]: entry["size"][2] for entry in info["objects"]}

    info = json.loads(cli("info", case("labels.nii", "L5", "vertebrae_L4", 27), "--json").stdout)
    assert sizes(info) == {"L5": 5, "vertebrae_L4": 9, "label27": 5}
    assert any("TotalSegmentator" in assumption for assumption in info["assumptions"])
    assert sizes(json.loads(cli("info", case("masks", "vertebrae_L4"), "--json").stdout)) == {"vertebrae_L4": 9}
    cli.refuses("info", case("labels.nii", "vertebra_L4"), naming=["case.json", "vertebrae_L4"])
    cli.refuses("info", case("labels.nii", "L1"), naming=["labels.nii", "no voxel"])


def test_a_fragment_is_found_far_from_its_place(cli):
    cli("simulate", "--phantom", "pelvis", "--size", 256, "--start-mm", 3, "-o", ".")
    case = cli.read("case.json")
    ct = sitk.ReadImage(cli.folder / "pelvis.nii.gz")
    hu = sitk.GetArrayFromImage(ct).astype(np.float32)
    places = np.moveaxis(np.indices(hu.shape)[::-1], 0, -1) * ct.GetSpacing() + ct.GetOrigin()
    labels = (hu > 110) * (1 + ((places[..., 0] > 45) & (places[..., 2] > -15) & (places[..., 1] < 55))).astype("u1")
    parts = {"labels": labels, "rest": np.where(labels == 2, 30, hu), "wing": (labels == 2) * (hu - 30) / 1000}
    for name, voxels in parts.items():
        image = sitk.GetImageFromArray(voxels)
        image.CopyInformation(ct)
        sitk.WriteImage(image, cli.folder / f"{name}.mha")
    centre = places[labels == 2].mean(0)
    moved = np.eye(4)
    moved[:2, :2] = [[np.cos(0.52), -np.sin(0.52)], [np.sin(0.52), np.cos(0.52)]]
    moved[:3, 3] = centre - moved[:3, :3] @ centre + (18, 0, 24)
    pose = np.array(case["objects"][0]["truth"]["world_from_volume"])
    drawn = [
        {"volume": "rest.mha", "initial": {"world_from_volume": pose}},
        {"volume": "wing.mha", "units": "density", "initial": {"world_from_volume": pose @ moved}},
    ]
    cli("drr", cli.case(drawn, case["views"], "drawn.json"), "-o", "xrays")
    shown = {"intensity": "attenuation", "log": False}
    views = [view | shown | {"image": f"xrays/view{i}.mha"} for i, view in enumerate(case["views"])]
    pieces = case["objects"][0] | {"label": {"file": "labels.mha", "values": [1, 2], "each": True}}
    cli("register", cli.case([pieces], views), "-o", "result.json", status=(0, 3))
    wing = cli.read("result.json")["objects"][1]
    assert np.linalg.norm((wing["relative_pose"]["reference_from_piece"] - moved) @ [*centre, 1]) < 1
    assert wing["relative_pose"]["rotation_degrees"] == pytest.approx([0, 0, 29.8], abs=1)
    assert "fragment search" in cli.read("result.json")["stages"]
