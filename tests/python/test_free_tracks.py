import csv

import numpy as np
import pytest
import rayfit

CORNERS = np.array([[0, 0, 0, 1], [15, 0, 30, 1], [0, 15, -30, 1.0]])


@pytest.fixture
def film(cli):
    cli("simulate", "--phantom", "femur", "--size", 160, "--frames", 3, "-o", ".")
    return cli.read("case.json")


def pixels(projection, pose):
    seen = CORNERS @ (np.array(projection) @ pose).T
    return seen[:, :2] / seen[:, 2:]


@pytest.mark.parametrize("how", ["nominal", "refined"])
def test_a_track_fits_its_cameras_in_each_frame_and_keeps_them(cli, film, device, how):
    exact = rayfit.Case(cli.folder / "case.json", device=device).track()
    assert exact.projections[0][0].size == 0
    true = [view["projection"] for view in film["views"]]
    drift = np.eye(4)
    drift[:3, 3] = 1, -1, 3
    film["views"][1]["projection"] = true[1] @ drift
    if how == "nominal":
        film["views"] = [view | {"camera": "nominal"} for view in film["views"]]
    film["settings"] = {"refine_cameras": how == "refined"}
    case = rayfit.Case(cli.folder / cli.write("drifted.json", film), device=device)
    track = case.track(cli.folder / "out")
    assert (track.verdicts == "trusted").all(), track.reason_codes
    for frame, view in np.ndindex(3, 2):
        expected = pixels(true[view], exact.world_from_volume[frame, 0])
        pose = track.world_from_volume[frame, 0]
        assert np.abs(pixels(track.projections[frame][0][view], pose) - expected).max() < 0.6
    assert np.abs(pixels(film["views"][1]["projection"], pose) - expected).max() > 1
    assert np.array_equal(case.import_track(cli.folder / "out/poses.csv").projections, track.projections)


def test_a_track_of_a_deformable_object_holds_its_points(cli, film, device):
    rigid = rayfit.Case(cli.folder / "case.json", device=device).track()
    film["objects"][0] |= {"motion": "bending", "points": {"b": CORNERS[0, :3], "a, upper": CORNERS[1, :3]}}
    case = rayfit.Case(cli.folder / cli.write("deformable.json", film), device=device)
    track = case.track(cli.folder / "out")
    expected = (rigid.world_from_volume[2, 0] @ CORNERS[[1, 0]].T).T[:, :3]
    assert np.allclose(track.points[2][0], expected, atol=1.5)
    last = list(csv.DictReader((cli.folder / "out/poses.csv").read_text().splitlines()))[-1]
    assert (last["point0"], float(last["point1_z"])) == ("a, upper", track.points[2][0][1, 2])
