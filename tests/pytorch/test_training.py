"""Labels, physics, the voxels' gradient and training sets."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import rayfit
import torch
from rayfit.torch import Dataset, Projector, expose, rigid_motion
from test_torch import SIZE, slope, views

FRAME = [[0.9, 0.1, 0, -30], [0, 1.1, 0, -32], [0, 0, 1.2, -33], [0, 0, 0, 1]]
PLACES = torch.stack(torch.meshgrid(*map(torch.arange, (56, 60, 64)), indexing="ij"), -1)
DENSITY = 1 + 0.5 * torch.sin(PLACES @ torch.tensor([2, 1, 3]) / 20)
BALLS = torch.stack(
    [((PLACES - torch.tensor(at)) ** 2).sum(-1) < 150 for at in ((20, 24, 26), (30, 30, 30), (28, 22, 44))]
)


def labelled(device, **more):
    return Projector(DENSITY, FRAME, units="density", device=device, **({"labels": BALLS} | more))


def test_shares_add_up_to_the_drr_and_masks_may_overlap(device, tensor):
    poses, camera = views(tensor)
    whole = Projector(DENSITY, FRAME, units="density", device=device)(poses, camera, *SIZE)
    blocks = labelled(device, labels=(PLACES // 12) @ torch.tensor([1000, 10, 1]))
    shares = blocks(poses, camera, *SIZE)
    assert shares.shape == (3, 150, *SIZE) and blocks.channels[-1][0].value == 4045
    assert (shares.sum(1, True) - whole).norm() < 1e-3 * whole.norm()
    paths = labelled(device, channels=[2, "label1", [1, 2], 9])(poses, camera, *SIZE, measure="path")
    for channel, mask in enumerate((BALLS[1], BALLS[0], BALLS[0] | BALLS[1])):
        alone = Projector(mask, FRAME, units="density", device=device)(poses, camera, *SIZE)[:, 0]
        assert (paths[:, channel] - alone).norm() < 2e-3 * alone.norm()
    assert (paths[:, 0] + paths[:, 1] - paths[:, 2]).max() > 5 and not paths[:, 3].any()


@pytest.mark.parametrize("measure", ["share", "path"])
@pytest.mark.parametrize("where", ["outside", "inside", "slot"])
def test_the_labels_gradient_is_that_of_one_projector_for_each(device, tensor, measure, where):
    poses, camera = views(tensor)
    if where == "inside":
        poses[:, :3, 3] = -poses[:, :3, :3] @ tensor([-3, -4, -6])
        camera[:, 3] = 0
    if where == "slot":
        camera[1] /= 300
    travel = "down" if where == "slot" else "none"
    matrices = poses.requires_grad_(), camera.requires_grad_()
    rows, columns = torch.meshgrid(*map(torch.arange, SIZE), indexing="ij")
    weights = tensor(torch.stack([torch.sin(rows / 5 + k) * torch.cos(columns / 7) + 0.3 for k in (1, 2, 4)]))
    drawn = labelled(device, channels=[1, 2, 3])(*matrices, *SIZE, travel=travel, measure=measure)
    each = [Projector(ball * DENSITY ** (measure == "share"), FRAME, units="density", device=device) for ball in BALLS]
    expected = torch.cat([own(*matrices, *SIZE, travel=travel) for own in each], 1)
    gradients = [
        torch.autograd.grad((images * by).sum(), matrices, retain_graph=True)
        for images, by in ((drawn, weights), (expected, weights), (drawn, weights.roll(1, 0)))
    ]
    for stated, right, wrong in zip(*gradients, strict=True):
        assert (stated - right).norm() < 0.005 * right.norm() < 0.1 * (wrong - right).norm()


@pytest.mark.parametrize("inside", [False, True])
def test_the_voxels_gradient_is_the_projections_adjoint(device, tensor, inside):
    poses, camera = views(tensor)
    if inside:
        poses[:, :3, 3] = tensor([1, 2, 3])
    voxels, weights = tensor(torch.rand(DENSITY.shape)).requires_grad_(), tensor(torch.rand(3, 1, *SIZE))
    weights *= tensor(torch.arange(SIZE[1])) ** 2
    (Projector(voxels, FRAME, units="density")(poses, camera, *SIZE) * weights).sum().backward()
    for other in (voxels.detach(), tensor(BALLS[1] * DENSITY), tensor(BALLS[2])):
        forward = (Projector(other, FRAME, units="density")(poses, camera, *SIZE) * weights).double().sum()
        assert (voxels.grad * other).double().sum().item() == pytest.approx(forward.item(), rel=1e-3)
    assert (voxels.grad.flip(2) * other).sum().item() != pytest.approx(forward.item(), rel=0.02)


@pytest.mark.parametrize("rules", [{"tissue": "blend"}, {"opacity": 0.02}])
def test_it_holds_for_hounsfield_units_beside_the_poses_gradient(device, tensor, rules):
    poses, camera = views(tensor)
    voxels = tensor(torch.where(BALLS[0], 700.0, torch.where(BALLS[2], -1500.0, -300.0)))
    voxels[0, 0, 0] = 1000  # the highest value sets how all others are rounded

    def loss(values):
        return Projector(values, FRAME, **rules)(poses, camera, *SIZE).double().square().sum()

    poses.requires_grad_()
    stated, by_pose = torch.autograd.grad(loss(voxels.requires_grad_()), (voxels, poses))
    assert torch.equal(by_pose, torch.autograd.grad(loss(voxels.detach()), poses)[0])
    for ball in map(tensor, BALLS):
        assert (stated * ball).sum().item() == pytest.approx(slope(loss, voxels.detach(), ball, 100), rel=0.02)


def test_a_volume_is_reconstructed_from_nothing(device, tensor):
    truth = tensor(BALLS[1][::4, ::4, ::4])
    frame = np.array(FRAME) * [4, 4, 4, 1]
    poses = rigid_motion(tensor(torch.outer(torch.arange(24) * 7.5, torch.tensor([0.0, 1, 0]))), tensor([0, 0, 300]))
    camera = tensor([[100, 0, 12, 0], [0, 100, 12, 0], [0, 0, 1, 0]])
    xrays = Projector(truth, frame, units="density")(poses, camera, 25)
    voxels = torch.zeros_like(truth).requires_grad_()
    projector, optimiser = Projector(voxels, frame, units="density"), torch.optim.Adam([voxels], 0.05)
    for _ in range(60):
        optimiser.zero_grad()
        (projector(poses, camera, 25) - xrays).square().sum().backward()
        optimiser.step()
        voxels.data.clamp_(min=0)
    assert (voxels - truth).norm() < 0.25 * truth.norm()


def test_a_pickled_projector_draws_the_same(device, tensor):
    poses, camera = views(tensor)
    voxels = DENSITY.clone()
    for projector in (Projector(voxels, FRAME, units="density", opacity=0.1, device=device), labelled(device)):
        voxels.zero_()
        drawn = projector(poses, camera, *SIZE)
        assert drawn.any() and torch.equal(pickle.loads(pickle.dumps(projector))(poses, camera, *SIZE), drawn)


def test_each_image_of_a_batch_has_its_own_exposure(tensor):
    water = tensor(torch.full((3, 1, 40, 48), 200.0))
    clean = {"filter_mm": 3, "photons": 0, "scatter": 0}
    images = expose(water, kvp=[50, 120, 120], collimation=[[0] * 4, [0] * 4, [0.25, 0, 0, 0]], **clean)
    assert (-images[:, 0, 20, 30].log()).tolist() == pytest.approx([5.875, 4.09, 4.09], rel=0.02)  # SpekPy's
    assert images[1, 0, 20, 5] > 0 and images[2, 0, 20, 5] == 0
    assert (expose(water, steel=water[0, 0] / 100, **clean) < 0.5 * expose(water, **clean)).all()
    noisy = expose(water, seed=1)
    assert torch.equal(noisy, expose(water, seed=1)) and not torch.equal(noisy[0], noisy[1])
    assert not torch.equal(expose(water), expose(water))


def test_bad_labels_and_exposures_are_refused(device, tensor):
    water, far = tensor(torch.ones(2, 1, 8, 8)), np.array(FRAME) + np.outer([500, 0, 0, 0], [0, 0, 0, 1])
    for cause, call in {
        "volume's shape": lambda: labelled(device, labels=BALLS[0, 1:]),
        "labels: none of its labels lies in": lambda: labelled(device, volume_from_label=far),
        "whole numbers": lambda: labelled(device, labels=DENSITY),
        "no label 'L4'": lambda: labelled(device, channels=["L4"]),
        "share, path": lambda: labelled(device)(*views(tensor), 8, measure="mask"),
        "volume with labels": lambda: Projector(DENSITY.clone().requires_grad_(), FRAME, labels=BALLS),
        "kvp must be": lambda: expose(water, kvp=6000),
        "one for each of the 2": lambda: expose(water, kvp=[60, 70, 80]),
        "tissue.detach": lambda: expose(water.clone().requires_grad_()),
        'unknown range "kvpp"': lambda: Dataset([{"volume": "ct.nii"}], kvpp=80),
        "goes into `tools`": lambda: Dataset(["ct.nii"], tool="screw.stl"),
        "rising order": lambda: Dataset([{"volume": "ct.nii"}], kvp=(90, 80)),
    }.items():
        with pytest.raises(rayfit.InputError, match=cause):
            call()


@pytest.fixture
def subjects(tmp_path):
    """Two CTs of a ball of bone in water, which has another number in each."""
    header = "NDims = 3\nDimSize = 64 60 56\nElementSpacing = 2 2 2\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n"
    frame = "TransformMatrix = 1 0 0 0 1 0 0 0 1\nOffset = 0 0 0\n"
    found = []
    for number, ball in enumerate(BALLS[:2], 1):
        files = {key: tmp_path / f"{key}{number}.mha" for key in ("volume", "segmentation")}
        ct = torch.where(ball, 1000, torch.where(PLACES.amin(-1) > 3, 0, -1000))
        for file, values in zip(files.values(), (ct, ball * number), strict=True):
            file.write_bytes((header[:10] + frame + header[10:]).encode() + values.float().numpy().tobytes())
        found.append(files | {"points": tmp_path / f"points{number}.csv"})
        z, y, x = (2 * PLACES[ball].float().mean(0)).tolist()
        found[-1]["points"].write_text(f"label,l,p,s\nmiddle,{x},{y},{z}\n")
    return found


def test_an_empty_or_a_lone_mask_keeps_its_channel(subjects, tmp_path, device):
    (tmp_path / "masks").mkdir()
    ball = subjects[0]["segmentation"].read_bytes()
    (tmp_path / "masks/ball.mha").write_bytes(ball)
    (tmp_path / "masks/rib.mha").write_bytes(ball.replace(np.float32(1).tobytes(), bytes(4)))
    named = Projector(
        DENSITY, np.diag([2, 2, 2, 1]), labels=tmp_path / "masks", channels=["rib", "ball"], device=device
    )
    assert [channel[0].value for channel in named.channels] == [2, 1]
    assert [channel[0].value for channel in labelled(device, labels=255 * BALLS[:1]).channels] == [0, 1]


def test_a_batch_agrees_with_its_own_cameras_and_with_any_number_of_workers(subjects, device):
    dataset = Dataset(subjects, count=10, batch_size=4, size=48, field_mm=(150, 200), collimation=0, device=device)
    workers = torch.utils.data.DataLoader(dataset, batch_size=None, num_workers=2, multiprocessing_context="spawn")
    batches = list(dataset)
    assert [label.value for label in dataset.labels] == [1, 2] and dataset.landmarks == ["middle"]
    assert torch.cat([batch["index"] for batch in batches]).tolist() == list(range(10))
    for batch, other in zip(batches, workers, strict=True):
        assert all(torch.equal(batch[key], other[key]) for key in batch)
    batch = batches[1]
    assert torch.equal(dataset.images([5])["image"][0], batch["image"][1])
    for i, subject in enumerate(batch["subject"].tolist()):
        ball = Projector(BALLS[subject], np.diag([2, 2, 2, 1]), units="density", device=device)
        mask = batch["masks"][i, subject]
        assert ((ball(batch["world_from_volume"][i], batch["projection"][i], 48)[0, 0] >= 1) != mask).sum() <= 1
        assert not batch["masks"][i, 1 - subject].any()
        assert mask.nonzero().float().mean(0).flip(0).tolist() == pytest.approx(
            batch["keypoints"][i, 0, :2].tolist(), abs=0.3
        )
        assert batch["image"][i, 0][mask].mean() < 0.7 * batch["image"][i, 0][~mask].mean()


def test_a_worker_refuses_a_file_that_has_changed(subjects, device):
    dataset = Dataset(subjects, size=16, device=device)
    subjects[0]["segmentation"].write_bytes(subjects[1]["segmentation"].read_bytes())
    with pytest.raises(rayfit.InputError, match=r"segmentation1\.mha: it has changed"):
        pickle.loads(pickle.dumps(dataset)).images([0])


def test_the_command_writes_the_same_images(subjects, cli, device):
    flags = [word for key, file in subjects[0].items() for word in (f"--{key}", file)]
    cli("dataset", *flags, "--count", 3, "--size", 32, "--seed", 4, "--kvp", "60,80", "-o", "set")
    entry = json.loads((cli.folder / "set/annotations.json").read_text())["images"][2]
    batch = next(iter(Dataset(subjects[:1], count=3, size=32, seed=4, kvp=(60, 80), device=device)))
    view = {"image": cli.folder / "set" / entry["file_name"], "projection": entry["projection"]}
    case = rayfit.Case(
        objects=[{"volume": subjects[0]["volume"], "initial": entry["world_from_volume"]}],
        views=[view | {"intensity": "attenuation", "log": False}],
        device=device,
    )
    stored, drawn = case.xray(0, 32).attenuation, batch["image"][2, 0].cpu().numpy()
    assert np.corrcoef(stored.ravel(), drawn.ravel())[0, 1] > 0.98
    assert np.allclose(entry["projection"], batch["projection"][2].tolist(), rtol=1e-5)


def test_the_manual_runs_as_written(root, subjects, tmp_path):
    rows = [",".join(file.name for file in subject.values()) for subject in subjects]
    (tmp_path / "cts.csv").write_text("\n".join(["volume,segmentation,points", *rows]))
    code = (root / "docs/datasets.md").read_text().split("```python")[1].split("```")[0]
    code = code.replace("count=10000", "count=4, size=32")
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "[4, 2, 32, 32]" in done.stdout
