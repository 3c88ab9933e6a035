import threading

import numpy as np
import pytest
import rayfit
from live_support import Film


@pytest.fixture
def film(cli):
    return Film(cli)


def opened(cli, film, device):
    return rayfit.Case(cli.folder / cli.write("live.json", film.case), device=device)


def pixel_error(film, answer, frame, true):
    corners = np.array([[0, 0, 0, 1], [15, 0, 30, 1], [0, 15, -30, 1.0]]).T
    pairs = [
        (camera.projection @ answer.objects[0].world_from_volume @ corners, np.array(own) @ film.truth[frame] @ corners)
        for camera, own in zip(answer.cameras, true, strict=True)
    ]
    return max(np.abs(found[:2] / found[2] - known[:2] / known[2]).max() for found, known in pairs)


def test_frames_one_by_one_get_the_poses_of_a_track(cli, film, device):
    track = rayfit.Case(cli.folder / "case.json", device=device).track()
    case = opened(cli, film, device)
    answers = []
    for answer in case.follow(rayfit.Frame(film[k], k / 8) for k in range(6)):
        answers.append(answer)
        assert case.render(0, answer.objects[0].world_from_volume).any()
    assert [(answer.frame, answer.time) for answer in answers] == [(k, k / 8) for k in range(6)]
    assert np.allclose([a.objects[0].world_from_volume for a in answers], track.world_from_volume[:, 0], atol=1e-6)


def test_an_object_that_was_gone_is_found_again_wherever_it_has_come_to_be(cli, film, device):
    empty = [np.random.default_rng(0).poisson(900 + 20 * np.indices((160, 160))[k]) for k in (0, 1)]
    upside_down = np.diag([1.0, -1, -1, 1])
    cameras = [np.array(view["projection"]) @ upside_down for view in film.case["views"]]
    frames = [film[0], empty, rayfit.Frame(film[1], projections=cameras)]
    first, gone, back = (answer.objects[0] for answer in opened(cli, film, device).follow(frames))
    assert (first.verdict, gone.verdict, back.verdict) == ("trusted", "failed", "trusted")
    assert film.error_mm(upside_down @ back.world_from_volume, 1) < 1


@pytest.mark.parametrize("kind", ["nominal", "unknown"])
def test_cameras_are_found_once_and_then_followed(cli, device, kind):
    film = Film(cli, "--angles=-20", "--step-mm", 2)
    view = film.case["views"][0]
    true = [view["projection"]]
    view |= {"camera": kind, "source_to_object_mm": [650, 850]}
    if kind == "unknown":
        del view["projection"], film.case["objects"][0]["initial"]
    answers = list(opened(cli, film, device).follow(rayfit.Frame(film[k][0], k / 8) for k in range(6)))
    for frame, answer in enumerate(answers):
        assert answer.objects[0].verdict != "failed" and pixel_error(film, answer, frame, true) < 1.5
        assert answer.cameras[0].kind == kind
    assert pixel_error(film, answers[0], 5, true) > 3


@pytest.mark.parametrize("images", [1, 2], ids=["held", "moving"])
def test_live_frames_are_not_held_up_by_a_search(cli, film, device, images):
    del film.case["objects"][0]["initial"]
    found = threading.Event()

    def camera():
        for k in range(10**6):
            yield film[k % images]
            if found.wait(0.002):
                return

    codes = []
    for answer in opened(cli, film, device).follow(camera(), live=True):
        codes += answer.objects[0].reason_codes
        if answer.objects[0].verdict == "trusted":
            assert film.error_mm(answer.objects[0].world_from_volume, answer.frame % images) < 1
            found.set()
    assert codes[0] == "still-searching"


@pytest.mark.parametrize("live", [False, True])
def test_a_bad_frame_and_a_fault_of_the_source_come_out(cli, film, device, live):
    case = opened(cli, film, device)
    for frame, words in [
        (film[0][:1], "2 views"),
        ([film[0][0], film[0][1][1:]], "view1.*160 x 159"),
        (rayfit.Frame(film[0], np.nan), "finite"),
        (rayfit.Frame(film[0], projections=np.zeros((2, 3, 4))), "view0"),
    ]:
        with pytest.raises(rayfit.InputError, match=words):
            list(case.follow([frame], live=live))
    with pytest.raises(ZeroDivisionError):
        list(case.follow((1 / 0 for _ in "a"), live=live))
