import json
import subprocess
import sys
import weakref

import numpy as np
import pytest
import rayfit
import torch
import torch_adam
import torch_training
from rayfit.torch import GradientCorrelation, Projector, rigid_motion

SIZE = (44, 52)


@pytest.fixture
def sample(device):
    return rayfit.Case(rayfit.sample(), device=device)


def sample_truth():
    return np.array(json.loads(rayfit.sample().read_text())["objects"][0]["truth"]["world_from_volume"])


def blobs(device, opacity=0.0):
    """Smooth, and on a sheared grid of oblong voxels."""
    places = torch.stack(torch.meshgrid(*map(torch.arange, (56, 60, 64)), indexing="ij"), -1)
    voxels = sum(
        torch.exp(-((places - torch.tensor(at)) ** 2).sum(-1) / spread)
        for at, spread in (((20, 24, 26), 70), ((36, 36, 30), 50), ((28, 22, 44), 40))
    )
    frame = [[0.9, 0.1, 0, -30], [0, 1.1, 0, -32], [0, 0, 1.2, -33], [0, 0, 0, 1]]
    return Projector(voxels, frame, units="density", opacity=opacity, device=device)


def views(tensor):
    """A pose for each marching axis, and a camera with skew."""
    poses = rigid_motion(tensor([[10, 20, 5], [80, 10, -20], [5, -100, 15]]), tensor([2, -3, 300]))
    return poses, tensor([[200, 4, 25, 10], [0, 190, 22, -20], [0, 0, 1, 3]])


def slope(function, at, direction, step):
    return ((function(at + step * direction) - function(at - step * direction)) / (2 * step)).item()


@pytest.mark.parametrize(("opacity", "travel"), [(0, "none"), (0.1, "none"), (0, "across"), (0, "down")])
@pytest.mark.parametrize("which", [0, 1], ids=["pose", "camera"])
def test_every_entry_of_the_gradient_matches_finite_differences(device, tensor, which, opacity, travel):
    projector, (poses, camera) = blobs(device, opacity), views(tensor)
    rows, columns = torch.meshgrid(*map(torch.arange, SIZE), indexing="ij")
    weights = tensor(torch.sin(rows / 5 + 1) * torch.cos(columns / 7)).double()
    # Each step moves the picture by about a tenth of a pixel.
    steps = tensor([[0.01] * 3 + [0.2]] * 2 + [[0.05] * 3 + [2]])
    if which == 1:
        steps = tensor([[2, 2, 0.1, 30]] * 2 + [[0.05, 0.05, 0.003, 1]])
    if travel != "none":
        line = ["across", "down"].index(travel)
        camera[line] /= 300
        steps[line] /= 300 if which == 1 else 1
    for pose in poses:

        def loss(matrix, pose=pose):
            return (projector(*((matrix, camera), (pose, matrix))[which], *SIZE, travel=travel) * weights).sum()

        matrix = (pose, camera)[which].clone().requires_grad_()
        stated = torch.autograd.grad(loss(matrix), matrix)[0][:3] * steps
        units = torch.eye(matrix.numel()).to(matrix).view(-1, *matrix.shape)[:12]
        measured = tensor([slope(loss, matrix, unit, step) for unit, step in zip(units, steps.flatten(), strict=True)])
        measured = measured.view(3, 4) * steps
        assert (stated - measured).norm() < 0.02 * measured.norm()
        assert (stated.roll(1, 0) - measured).norm() > 0.3 * measured.norm()


@pytest.mark.parametrize("opacity", [0, 0.1])
@pytest.mark.parametrize("angles", [[0, 0, 0], [0, 180, 0], [80, 10, -20]])
def test_the_gradient_holds_with_the_source_in_tissue(device, tensor, angles, opacity):
    projector, camera = blobs(device, opacity), tensor([[200, 0, 25, 0], [0, 200, 22, 0], [0, 0, 1, 0]])
    pose = rigid_motion(tensor(angles), tensor([0, 0, 0]))
    pose[:3, 3] = -pose[:3, :3] @ tensor([-4, -5, -8 if angles[1] < 90 else 9])  # the source is in the first blob

    def loss(matrix):
        return projector(matrix, camera, *SIZE).double().mean()

    stated = torch.autograd.grad(loss(pose.requires_grad_()), pose)[0]
    for column, step in ((3, 0.6), (2, 0.05)):
        along_beam = torch.zeros_like(pose)
        along_beam[2, column] = 1
        assert stated[2, column].item() == pytest.approx(slope(loss, pose, along_beam, step), rel=0.1)


def test_a_shared_matrix_gets_the_sum_of_its_gradients(device, tensor):
    projector, (poses, camera) = blobs(device), views(tensor)
    shared, each = camera.clone().requires_grad_(), camera.repeat(3, 1, 1).double().requires_grad_()
    for cameras in (shared, each):
        projector(poses, cameras, *SIZE).mul_(2).view(-1).square().sum().backward()
    assert torch.allclose(shared.grad, each.grad.sum(0).float(), rtol=1e-4)
    assert not torch.allclose(each.grad[0], each.grad[1], rtol=0.1)


def test_it_draws_what_the_engine_draws_for_any_scale_of_the_camera(sample, tensor):
    expected = tensor(sample.render(1, sample_truth()))
    camera, projector = tensor(sample.xray(1, 10000).projection), Projector.from_case(sample)
    drrs = projector(tensor(sample_truth()), torch.stack([camera, -0.01 * camera, 0 * camera]), *expected.shape)
    assert drrs.shape == (3, 1, *expected.shape)
    assert (drrs[:2] - expected).norm() < 1e-3 * expected.norm()
    assert drrs[2].isnan().all()


def test_the_score_peaks_at_the_truth_and_ignores_what_is_masked(sample, tensor):
    xray, projector = sample.xray(0, 128), Projector.from_case(sample, tissue="blend")
    shifts = torch.outer(torch.linspace(-5, 5, 11), torch.tensor([1, 0, 0]))
    poses = rigid_motion(tensor([0, 0, 0]), tensor(shifts)) @ tensor(sample_truth())
    drrs = projector(poses, tensor(xray.projection), 128)
    scores = GradientCorrelation(tensor(xray.attenuation))(drrs)
    assert scores.argmax() == 5 and 0.1 < scores.max() < 1

    mask, spoilt = tensor(xray.mask), drrs.clone()
    mask[:, :64] = 0
    spoilt[..., :64] = 0
    half = GradientCorrelation(tensor(xray.attenuation), mask)
    assert torch.equal(half(spoilt), half(drrs))
    glaring = tensor(xray.attenuation).masked_fill(mask == 0, torch.inf)
    assert torch.equal(GradientCorrelation(glaring, mask)(drrs), half(drrs))
    assert 0.3 < half(drrs)[5] / scores[5] < 0.7


def test_the_gradient_of_the_score_matches_finite_differences(tensor):
    xrays, drrs = tensor(torch.rand(2, 1, 11, 15)), tensor(torch.rand(2, 1, 11, 15))
    drrs = (drrs + xrays).requires_grad_()

    def loss(pictures):
        return GradientCorrelation(xrays)(pictures) @ tensor([1, -2])

    stated = torch.autograd.grad(loss(drrs), drrs)[0].flatten()
    measured = tensor([slope(loss, drrs, unit.view_as(drrs), 0.02) for unit in tensor(torch.eye(drrs.numel()))])
    assert (stated - measured).norm() < 0.005 * measured.norm()
    assert (stated.roll(1) - measured).norm() > measured.norm()


def test_a_motion_turns_about_its_centre_and_is_smooth_at_rest():
    centre = torch.tensor([1.0, 2, 3], dtype=torch.float64)
    motion = rigid_motion(centre.new_tensor([0, 0, 90]), centre.new_tensor([0, 0, 5]), centre)
    assert torch.allclose(motion @ centre.new_tensor([2, 2, 3, 1]), centre.new_tensor([1, 3, 8, 1]))
    with torch.autocast("cpu"):
        assert torch.allclose(rigid_motion(*[20 * centre.float()] * 3).double(), rigid_motion(*[20 * centre] * 3), 1e-4)
    for turn in (0 * centre, 20 * centre):
        assert torch.autograd.gradcheck(rigid_motion, [x.clone().requires_grad_() for x in (turn, centre, centre)])


def test_bad_input_is_refused_by_name(device, tensor):
    projector, (poses, camera) = blobs(device), views(tensor)
    for cause, call in {
        "world_from_volume must be": lambda: projector(camera, camera, 8),
        "projection must be a tensor": lambda: projector(poses, np.eye(4)[:3], 8),
        "autocast": lambda: projector(poses.bfloat16(), camera, 8),
        "as many as": lambda: projector(poses, camera.repeat(2, 1, 1), 8),
        "one item": lambda: projector(poses[:0], camera, 8),
        "on a side": lambda: projector(poses, camera, 0),
        "not finite": lambda: Projector(np.full((2, 2, 2), np.nan), np.eye(4)),
        "empty": lambda: Projector(np.full((2, 2, 2), -1000), np.eye(4)),
        "invertible": lambda: Projector(np.ones((2, 2, 2)), np.diag([1, 0, 1, 1])),
        "hu, density": lambda: Projector(np.ones((2, 2, 2)), np.eye(4), units="mu"),
        "drrs must be": lambda: GradientCorrelation(tensor(torch.rand(8, 8)))(tensor(torch.rand(1, 1, 8, 9))),
    }.items():
        with pytest.raises(rayfit.InputError, match=cause):
            call()


def test_a_second_derivative_is_refused(device, tensor):
    poses, camera = views(tensor)
    loss = blobs(device)(poses.requires_grad_(), camera, 8).square().sum()
    with pytest.raises(RuntimeError, match="twice"):
        torch.autograd.grad(loss, poses, create_graph=True)[0].sum().backward()


def test_adam_finds_the_pose(sample):
    corners = np.array([[x, y, z, 1] for x in (-80, 80) for y in (-40, 40) for z in (-60, 60)]).T

    def error(pose):
        return np.linalg.norm((np.array(pose) - sample_truth()) @ corners, axis=0).mean()

    assert error(sample.info["objects"][0]["world_from_volume"]) > 5
    assert error(torch_adam.refine(sample).tolist()) < 0.5


def test_the_network_learns(sample):
    torch.manual_seed(0)
    assert np.mean(torch_training.train(sample, steps=50, batch=16)[-10:]) < 0.25


def test_the_manual_runs_as_written_and_exits_in_silence(root):
    code = (root / "docs/pytorch.md").read_text().split("```python")[1].split("```")[0]
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.count("tensor(") == 2 and done.stderr == ""


def test_a_graph_holds_its_volume_no_longer_than_it_lives(device, tensor):
    projector, (poses, camera) = blobs(device), views(tensor)
    drrs, held = projector(poses.requires_grad_(), camera, 8), weakref.ref(projector)
    del projector
    drrs.sum().backward()
    assert held() is not None
    del drrs
    assert held() is None


def test_pytorch_is_optional():
    subprocess.run([sys.executable, "-c", "import sys, rayfit; sys.exit('torch' in sys.modules)"], check=True)


def test_the_work_joins_the_callers_stream_and_never_waits(device, tensor):
    """A CUDA graph cannot be captured if anything waits, copies to the host or uses another stream."""
    if device == "cpu":
        pytest.skip("it needs a GPU")
    projector, (poses, camera) = blobs(device), views(tensor)
    score = GradientCorrelation(projector(poses, camera, *SIZE))
    moved = (rigid_motion(tensor([1, 0, 2]), tensor([1, 1, 0])) @ poses).requires_grad_()

    def gradient(at):
        return torch.autograd.grad(score(projector(at, camera, *SIZE)).sum(), at)[0]

    expected = gradient(moved)
    graph, placeholder = torch.cuda.CUDAGraph(), poses.clone().requires_grad_()
    with torch.cuda.graph(graph):
        replayed = gradient(placeholder)
    placeholder.data.copy_(moved.data)
    graph.replay()
    assert torch.equal(replayed, expected) and expected.abs().max() > 0


def test_a_derivative_that_would_be_lost_is_refused(device, tensor):
    projector, (poses, camera) = blobs(device), views(tensor)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(rayfit.InputError, match="reverse mode"):
        projector(torch.autograd.forward_ad.make_dual(poses, torch.ones_like(poses)), camera, *SIZE)
    voxels = torch.ones(8, 8, 8, requires_grad=True)
    with pytest.raises(rayfit.InputError, match="volume_from_voxel.detach"):
        Projector(voxels, torch.eye(4, requires_grad=True), device=device)
    with pytest.raises(rayfit.InputError, match="xrays.detach"):
        GradientCorrelation(tensor(np.ones(SIZE)).requires_grad_())
    with torch.no_grad():
        assert Projector(voxels, np.eye(4), device=device).centre.tolist() == [3.5] * 3
