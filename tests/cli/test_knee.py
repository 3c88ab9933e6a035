"""From a knee's videos to the curves and figures of a paper."""

import csv
import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import rayfit

RADIUS, OFFSET, INSERT = 24, 22, 8  # of the simulated knee
TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def columns(file):
    with open(file) as text:
        rows = list(csv.DictReader(text))
    return {
        key: np.array([row[key] if key.endswith("verdict") else float(row[key] or "nan") for row in rows])
        for key in rows[0]
    }


def poses_in(file):
    with open(file) as text:
        rows = [[float(row[f"m{i}{j}"] or "nan") for i in range(3) for j in range(4)] for row in csv.DictReader(text)]
    return np.array([[*row, 0, 0, 0, 1] for row in rows]).reshape(-1, 2, 4, 4)


def write_poses(file, poses, verdict=lambda frame: "trusted"):
    lines = ["frame,object,verdict," + ",".join(f"m{i}{j}" for i in range(3) for j in range(4))]
    for frame, pair in enumerate(poses):
        for name, pose in zip(["femur", "tibia"], pair, strict=True):
            lines.append(f"{frame},{name},{verdict(frame)}," + ",".join(map(str, pose[:3].ravel())))
    file.write_text("\n".join(lines) + "\n")


def turn(axis, degrees):
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(4)
    matrix[[i, j], [i, j]] = np.cos(np.radians(degrees))
    matrix[[j, i], [i, j]] = np.sin(np.radians(degrees)) * np.array([1, -1])
    return matrix


def texts_in(file):
    return [element.text for element in ET.parse(file).iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture
def knee(cli):
    """Six frames, whose true poses stand in for a track."""
    cli("simulate", "--phantom", "knee", "--frames", 6, "--size", 48, "--step-degrees", 15, "-o", ".")
    return cli.read("case.json")


def measure(cli, case, poses="truth.csv", *flags, status=0, **joint):
    joints = [{key: value for key, value in (case["joints"][0] | joint).items() if value is not None}]
    done = cli(
        "kinematics",
        cli.write("joint.json", case | {"joints": joints}),
        "--poses",
        poses,
        "-o",
        "out",
        *flags,
        status=status,
    )
    return columns(cli.folder / "out/curves.csv"), done.stderr


def test_the_manual_goes_from_video_to_contact_paths(cli):
    cli.follow_manual("tracking.md")
    found = columns(cli.folder / "knee/track/curves.csv")
    flexion = 5 + 3 * found["frame"]
    assert set(found["knee_verdict"]) == {"trusted"}
    assert np.abs(found["knee_flexion_degrees"] - flexion).max() < 0.7
    for side, sign in ("medial", -1), ("lateral", 1):
        assert np.abs(found[f"knee_{side}_gap_mm"] - INSERT).max() < 0.35
        rolled_back = 3 - 0.08 * flexion - sign * OFFSET * np.sin(np.radians(0.12 * flexion))
        assert np.abs(found[f"knee_{side}_lowest_anterior_mm"] - rolled_back).mean() < 0.5
    assert "medial lowest point" in texts_in(cli.folder / "knee/track/contact.svg")
    assert "knee flexion (degrees)" in texts_in(cli.folder / "knee/rollback.svg")
    assert "knee_flexion\tknee_adduction" in (cli.folder / "knee/track/joints.mot").read_text()


def test_in_one_view_the_joint_tells_the_tray_from_its_twin(cli):
    cli("simulate", "--phantom", "knee", "--frames", 5, "--angles", 60, "--size", 400, "--start-mm", 0, "-o", ".")
    case, truth = cli.read("case.json"), poses_in(cli.folder / "truth.csv")
    cli("track", "case.json", "-o", "joined", status=[0, 3])
    # A second twin, tilted by 5 degrees, can leave a frame doubtful.
    assert list(columns(cli.folder / "joined/curves.csv")["tibia_verdict"]).count("trusted") >= 3
    found = poses_in(cli.folder / "joined/poses.csv")
    assert np.abs(found - truth)[..., :3, :3].max() < 0.03
    assert np.abs(columns(cli.folder / "joined/curves.csv")["knee_lateral_lowest_lateral_mm"] - OFFSET).max() < 2
    assert "rests-on-prior" in (cli.folder / "joined/poses.csv").read_text()
    # The poses rest on the joint, so they do not outlast it.
    found, said = measure(cli, case, "joined/poses.csv", status=3, side="left")
    assert set(found["tibia_verdict"]) == {"doubtful"} and "priors" in said
    cli("track", cli.write("case.json", case | {"joints": []}), "-o", "joined", status=3)
    assert set(columns(cli.folder / "joined/curves.csv")["tibia_verdict"]) == {"doubtful"}


def test_a_left_knee_reads_as_a_right_one_and_a_reversed_frame_is_caught(cli, knee):
    right, _ = measure(cli, knee)
    assert np.allclose(right["knee_internal_rotation_degrees"], 0.12 * right["knee_flexion_degrees"], atol=1e-3)
    left, _ = measure(cli, knee, side="left")
    assert np.allclose(left["knee_internal_rotation_degrees"], -right["knee_internal_rotation_degrees"])
    assert np.allclose(left["knee_medial_lowest_anterior_mm"], right["knee_lateral_lowest_anterior_mm"])
    assert np.all(left["knee_medial_lowest_lateral_mm"] < -15)
    backwards = {f"{end}_volume_from_anatomy": {"forward": "-x", "up": "y"} for end in ("parent", "child")}
    found, said = measure(cli, knee, status=3, **backwards)
    assert set(found["knee_verdict"]) == {"doubtful"} and "flexion reaches -80" in said
    assert not (cli.folder / "out/joints.mot").exists()


def test_register_doubts_a_knee_that_bends_backwards(cli, device):
    cli("simulate", "--phantom", "knee", "--frames", 4, "--size", 300, "--step-degrees", 17, "-o", ".")
    case = cli.read("case.json")
    for subject, pose in zip(case["objects"], poses_in(cli.folder / "truth.csv")[3], strict=True):
        subject["initial"] = {"world_from_volume": pose}
    cli("register", cli.write("right.json", case), "--frame", 3, "--report", "right.html")
    assert "conclusion good" in (cli.folder / "right.html").read_text()
    case["joints"][0] |= {f"{end}_volume_from_anatomy": {"forward": "-x", "up": "y"} for end in ("parent", "child")}
    cli.write("reversed.json", case)
    done = cli("register", "reversed.json", "--frame", 3, "-o", "result.json", "--report", "report.html", status=3)
    assert re.search("conclusion unsure.*Joint .*knee.* is not trusted", (cli.folder / "report.html").read_text())
    result = cli.read("result.json")
    assert {found["verdict"] for found in result["objects"]} == {"trusted"}
    assert result["joints"][0]["verdict"] == "doubtful" and result["joints"][0]["reason"] in done.stdout
    assert "flexion reaches -5" in done.stdout
    case["views"] = [view | {"frame": 3} for view in case["views"]]
    (joint,) = rayfit.Case(cli.folder / cli.write("frame.json", case), device=device).register().joints
    assert (joint.verdict, joint.reason) == ("doubtful", result["joints"][0]["reason"])
    assert joint.angle_names[0] == "flexion" and joint.angles_degrees[0] == pytest.approx(-56, abs=1.5)


def test_a_batch_doubts_a_case_whose_joint_alone_is_doubtful(cli):
    for name, frames in ("still", []), ("moving", ["--frames", 2]):
        cli("simulate", "--phantom", "knee", *frames, "--size", 256, "--start-mm", 1, "-o", name)
        case = cli.read(f"{name}/case.json")
        cli.write(f"{name}/{name}.json", case)
        case["joints"][0] |= {f"{end}_volume_from_anatomy": {"forward": "x", "up": "-y"} for end in ("parent", "child")}
        cli.write(f"{name}/{name}-inverted.json", case)
    cli("batch", "still/still.json", "moving/moving.json", "-o", "out")
    for name in "still", "moving":
        for _ in "fresh", "reused":
            done = cli("batch", f"{name}/{name}-inverted.json", "-o", "out", status=3)
            assert "oint 'knee'" in done.stderr
    assert "2 of 4 cases are trusted" in (cli.folder / "out/index.html").read_text()


def test_a_deep_squat_is_a_knee(cli, knee):
    # The frames lie at the far ends of long bones.
    frames = {
        f"{end}_volume_from_anatomy": {"forward": "x", "up": "y", "origin": [0, y, 0]}
        for end, y in (("parent", -200), ("child", 50))
    }
    femur, tibia = np.eye(4), np.eye(4)
    femur[1, 3], tibia[1, 3] = 200, -50
    write_poses(cli.folder / "squat.csv", [[femur, turn(2, -140) @ tibia]] * 6)
    found, _ = measure(cli, knee, "squat.csv", contact=False, **frames)
    assert np.allclose(found["knee_flexion_degrees"], 140) and set(found["knee_verdict"]) == {"trusted"}


def test_a_neutral_frame_from_a_file_needs_two_trusted_poses(cli, knee):
    poses = poses_in(cli.folder / "truth.csv")
    write_poses(cli.folder / "standing.csv", poses, lambda frame: "trusted" if frame else "doubtful")
    measure(cli, knee, child_volume_from_anatomy={"neutral_frame": 1, "file": "standing.csv"})
    found, said = measure(cli, knee, status=3, child_volume_from_anatomy={"neutral_frame": 0, "file": "standing.csv"})
    assert set(found["knee_verdict"]) == {"doubtful"} and "standing.csv" in said
    np.savetxt(cli.folder / "femur.txt", poses[0, 0])
    knee["joints"][0]["child_volume_from_anatomy"] = {"neutral_frame": 0, "file": "femur.txt"}
    cli.refuses("info", cli.write("one.json", knee), naming=["femur.txt", "one object"])


def test_strangers_meshes_stay_in_a_tracks_folder(cli, knee):
    cli("track", "case.json", "--last", 0, "-o", "out", status=[0, 3])
    theirs = [cli.folder / "out" / name for name in ("insert.ply", "map-of-mine.ply")]
    for file in theirs:
        file.write_text("mine")
    cli("track", "case.json", "--last", 1, "-o", "out", status=[0, 3])
    assert [file.read_text() for file in theirs] == ["mine", "mine"]


def test_a_left_joint_that_would_be_mirrored_along_its_length_is_doubted(cli, knee):
    z_up = [[0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0], [0, 0, 0, 1]]
    own = {"preset": None, "side": "left", "parent_volume_from_anatomy": z_up, "child_volume_from_anatomy": z_up}
    found, said = measure(cli, knee, status=3, **own)
    assert set(found["knee_verdict"]) == {"doubtful"} and "lateral_axis" in said
    found, said = measure(cli, knee, lateral_axis="x", **own)
    assert set(found["knee_verdict"]) == {"trusted"} and "lateral" not in said


def test_penetration_is_said_and_marked(cli, knee):
    poses = poses_in(cli.folder / "truth.csv")
    for frame, sunk in (2, 9), (3, 10.1):
        poses[frame, 0, :3, 3] -= sunk * poses[frame, 1, :3, 1]
    write_poses(cli.folder / "sunk.csv", poses)
    found, said = measure(cli, knee, "sunk.csv", status=3)
    assert np.allclose(found["knee_medial_gap_mm"], [8, 8, -1, -2.1, 8, 8], atol=0.05)
    assert list(found["knee_verdict"] == "doubtful") == [False, False, False, True, False, False]
    assert "penetrate each other" in said and "frame 3" in said
    assert "nRows=5" in (cli.folder / "out/joints.mot").read_text()
    assert "<circle" in (cli.folder / "out/contact.svg").read_text()


def test_maps_lengths_and_a_neutral_frame(cli, knee):
    distances = {"=ACL": {"parent": [0, 0, 0], "child": "spine"}}
    knee["objects"][1]["points"] = {"spine": [5, -1, 0]}
    found, _ = measure(cli, knee, "truth.csv", "--map", "0,2", distances=distances)
    assert found["knee_=ACL_length_mm"][0] == pytest.approx(np.hypot(5 - 2.6, 1 + RADIUS + INSERT), abs=1e-3)
    header, body = (cli.folder / "out/map-knee-child-2.ply").read_bytes().split(b"end_header\n")
    layout = np.dtype([("place", "<f4", 3), ("colour", "u1", 3), ("mm", "<f4")])
    vertices = np.frombuffer(body, layout, int(re.search(rb"vertex (\d+)", header)[1]))
    poses = poses_in(cli.folder / "truth.csv")[2]
    centre = (np.linalg.inv(poses[1]) @ poses[0] @ [0, 0, OFFSET, 1])[:3]
    beneath = np.linalg.norm(vertices["place"] - centre, axis=1) < RADIUS + INSERT + 0.8
    assert beneath.sum() > 50
    assert np.allclose(
        vertices["mm"][beneath], np.linalg.norm(vertices["place"][beneath] - centre, axis=1) - RADIUS, atol=0.05
    )

    for neutral in {"neutral_frame": 1}, {"neutral_frame": 1, "file": "truth.csv"}:
        found, _ = measure(cli, knee, child_volume_from_anatomy=neutral, contact=False)
        assert np.allclose(found["knee_flexion_degrees"][:3], [-15, 0, 15], atol=0.1)
    assert not list(cli.folder.glob("out/*.ply")) and not (cli.folder / "out/contact.svg").exists()
    found, said = measure(cli, knee, status=3, child_volume_from_anatomy={"neutral_frame": 9})
    assert set(found["knee_verdict"]) == {"failed"} and "not measured" in said


FEMUR = {"hip centre": [0, 400, 0], "medial epicondyle": [0, 0, -40], "lateral epicondyle": [0, 0, 40]}
# Right limbs that stand in the neutral pose, with x forward, y up and z to the right.
LANDMARKS = {
    "knee": (FEMUR, {"ankle centre": [0, -380, 0], "medial condyle": [0, 0, -35], "lateral condyle": [0, 0, 35]}),
    "hip": (
        {"hip centre": [0, 400, 0]}
        | {f"{side} ASIS": [50, 470, z] for side, z in (("right", 30), ("left", -210))}
        | {f"{side} PSIS": [-90, 470, z] for side, z in (("right", -50), ("left", -130))},
        FEMUR,
    ),
    "shoulder": (
        {"acromial angle": [0, 0, 0], "trigonum spinae": [0, 0, -110], "inferior angle": [0, -120, -100]},
        {"head centre": [0, 0, 0], "medial epicondyle": [0, -300, -30], "lateral epicondyle": [0, -300, 30]},
    ),
    "wrist": (
        {"distal centre": [0, 0, 0], "proximal centre": [0, 230, 0], "radial styloid": [0, -8, 18]},
        {"base centre": [0, -30, 0], "head centre": [0, -90, 0], "radial side": [0, -85, 8]},
    ),
}
# The distal end swings forward, then inwards, and the front turns inwards. A knee flexes backwards.
MOVES = {
    "knee": (turn(2, -40) @ turn(0, 5) @ turn(1, 10), {"flexion": 40, "adduction": 5, "internal_rotation": 10}),
    "hip": (turn(2, 40) @ turn(0, 5) @ turn(1, 10), {"flexion": 40, "adduction": 5, "internal_rotation": 10}),
    "shoulder": (
        turn(1, 30) @ turn(0, -70) @ turn(1, 10),
        {"plane_of_elevation": 30, "elevation": -70, "internal_rotation": 10},
    ),
    "wrist": (turn(2, 40) @ turn(0, 5) @ turn(1, 10), {"flexion": 40, "ulnar_deviation": 5, "pronation": 10}),
}


@pytest.mark.parametrize("preset", LANDMARKS)
def test_a_preset_gives_the_isb_angles_on_either_side(cli, knee, preset):
    move, expected = MOVES[preset]
    for side, mirror in ("right", np.eye(4)), ("left", np.diag([1, 1, -1, 1])):
        other = {"right": "left", "left": "right"} if side == "left" else {}
        frames = {
            f"{end}_volume_from_anatomy": {
                "points": {
                    re.sub("right|left", lambda word, other=other: other.get(word[0], word[0]), name): mirror[:3, :3]
                    @ place
                    for name, place in points.items()
                }
            }
            for end, points in zip(["parent", "child"], LANDMARKS[preset], strict=True)
        }
        write_poses(cli.folder / f"{side}.csv", [[np.eye(4), mirror @ move @ mirror]] * 6)
        found, _ = measure(cli, knee, f"{side}.csv", preset=preset, side=side, contact=False, **frames)
        assert {name: found[f"knee_{name}_degrees"][0] for name in expected} == pytest.approx(expected, abs=1e-3)


def test_landmarks_are_derived_from_spheres_and_cylinders(cli, knee):
    ways = np.random.default_rng(1).normal(size=(9, 3))
    points = {f"head {i}": [0, 400, 0] + 23 * way / np.linalg.norm(way) for i, way in enumerate(ways)}
    for i, angle in enumerate(np.linspace(2.5, 4.7, 6)):
        for side, z in ("medial", -22), ("lateral", 22):
            points[f"{side} {i}"] = [20 * np.cos(angle), 20 * np.sin(angle), z + 3 * (-1) ** i]
    derived = {
        "hip centre": {"sphere": "head*"},
        "medial epicondyle": {"cylinder": ["medial*", "lateral*"]},
        "lateral epicondyle": {"cylinder": ["lateral*", "medial*"]},
    }
    measure(cli, knee, parent_volume_from_anatomy={"points": points, "derived": derived})
    record = cli.read("out/curves.json")
    assert np.allclose(record["joints"][0]["parent_volume_from_anatomy"], np.eye(4), atol=1e-3)
    assert any("sphere of radius 23.0 mm" in line for line in record["assumptions"])
    for joint, words in [
        ({"parent_volume_from_anatomy": {"points": points}}, ["joint 'knee'", "parent", "no landmark 'hip centre'"]),
        ({"parent_volume_from_anatomy": {"points": points, "derived": {"a": {"sphere": "hed*"}}}}, ["'hed*'"]),
        ({"child_volume_from_anatomy": {"forward": "x", "up": "-x"}}, ["different axes"]),
        ({"order": "xyz"}, ["order", "preset"]),
        ({"side": None}, ["side"]),
    ]:
        cli.refuses("info", cli.write("bad.json", knee | {"joints": [knee["joints"][0] | joint]}), naming=words)


def test_a_figure_has_several_trials_and_marks_doubt(cli, knee):
    write_poses(
        cli.folder / "doubted.csv",
        poses_in(cli.folder / "truth.csv"),
        lambda frame: "doubtful" if frame in (1, 4) else "trusted",
    )
    cli("kinematics", "case.json", "--poses", "truth.csv", "-o", "Ann Smith")
    cli("kinematics", "case.json", "--poses", "doubted.csv", "-o", "second", status=3)
    figure = ["plot", "Ann Smith", "second", "--curve", "medial lowest anterior", "--against", "flexion", "-o", "f.svg"]
    cli(*figure)
    assert {"trial 1", "trial 2", "○ doubtful"} <= set(texts_in(cli.folder / "f.svg"))
    assert (cli.folder / "f.svg").read_text().count("<circle") == 2 and "Smith" not in (
        cli.folder / "f.svg"
    ).read_text()
    cli(*figure, "--label", "<walk>", "--label", "step & turn")
    assert {"<walk>", "step & turn"} <= set(texts_in(cli.folder / "f.svg"))
    cli.refuses("plot", "second", "--curve", "gap", "-o", "g.svg", naming=["curves.csv", "knee_medial_gap_mm"])
    cli.refuses("plot", "truth.csv", "--curve", "gap", "-o", "g.svg", naming=["truth.csv", "no table of curves"])


def test_contact_needs_a_surface(cli):
    cli("simulate", "--phantom", "two-bones", "--frames", 2, "--size", 48, "-o", ".")
    case = cli.read("case.json")
    case["joints"] = [{"name": "j", "parent": "femur", "child": "tibia", "contact": True}]
    case["joints"][0] |= {f"{end}_volume_from_anatomy": np.eye(4) for end in ("parent", "child")}
    found, _ = measure(cli, case)
    assert np.all(found["j_gap_mm"] > 1) and "its voxels" in str(cli.read("out/curves.json")["assumptions"])
    cli("simulate", "--phantom", "pelvis", "--size", 48, "-o", "ct")
    case["objects"][0]["volume"] = "ct/pelvis.nii.gz"
    cli.refuses("track", cli.write("ct.json", case), "-o", "none", naming=["'femur'", "no surface", "parent_surface"])


def vertices_in(file):
    """By triangle, of a PLY file that `simulate` wrote."""
    header, body = file.read_bytes().split(b"end_header\n")
    vertices = np.frombuffer(body, ("<f4", 3), int(re.search(rb"vertex (\d+)", header)[1]))
    return vertices[np.frombuffer(body, [("count", "u1"), ("corners", "<i4", 3)], offset=vertices.nbytes)["corners"]]


def write_stl(file, corners, header=b""):
    triangles = np.zeros(len(corners), TRIANGLE)
    triangles["corners"] = corners
    file.write_bytes(header.ljust(80) + np.uint32(len(corners)).tobytes() + triangles.tobytes())


def test_forward_and_up_are_the_files_own_axes_in_ras_too(cli, knee):
    expected, _ = measure(cli, knee)
    for subject in knee["objects"]:
        corners = vertices_in(cli.folder / subject["mesh"])
        subject["mesh"] += ".stl"
        write_stl(cli.folder / subject["mesh"], corners, b"SPACE=RAS")
    write_poses(cli.folder / "lps.csv", poses_in(cli.folder / "truth.csv") @ np.diag([-1, -1, 1, 1]))
    found, _ = measure(cli, knee, "lps.csv")
    for key in "knee_flexion_degrees", "knee_medial_lowest_anterior_mm", "knee_lateral_gap_mm":
        assert np.allclose(found[key], expected[key], atol=1e-2)


def test_a_surface_must_suit_its_object_and_may_be_one_condyle(cli, knee):
    femur, tray = (vertices_in(cli.folder / subject["mesh"]) for subject in knee["objects"])
    for corners, words in (tray / 10, "in mm"), (tray * 10, "in mm"), (tray + np.array([0, 300, 0]), "frame"):
        write_stl(cli.folder / "insert.stl", corners)
        case = knee | {"joints": [knee["joints"][0] | {"contact": {"child_surface": "insert.stl"}}]}
        command = ("kinematics", cli.write("bad.json", case), "--poses", "truth.csv", "-o", "bad")
        cli.refuses(*command, naming=["insert.stl", "'tibia'", words])
    write_stl(cli.folder / "narrow.stl", femur * [1, 1, 0.3])
    found, _ = measure(cli, knee, contact={"parent_surface": "narrow.stl"})
    assert "knee_gap_mm" in found and "knee_lateral_gap_mm" not in found
    assert "single condyle" in str(cli.read("out/curves.json")["assumptions"])


def test_doubtful_poses_neither_turn_nor_drag_trusted_ones(cli):
    cli("simulate", "--phantom", "knee", "--frames", 24, "--size", 32, "--step-degrees", 0, "-o", ".")
    knee = cli.read("case.json") | {"trial": {"frame_rate_hz": 50}}
    poses = np.tile(poses_in(cli.folder / "truth.csv")[0], (24, 1, 1, 1))
    for frame, degrees in (10, 90), (11, 175), (12, -95), (13, -8):
        poses[frame, 1] = poses[frame, 1] @ turn(1, degrees)
    write_poses(cli.folder / "twin.csv", poses, lambda frame: "doubtful" if 10 <= frame <= 13 else "trusted")
    for flags in (), ("--cutoff-hz", 6):
        found, _ = measure(cli, knee, "twin.csv", *flags, status=3, contact=False)
        rotation = found["knee_internal_rotation_degrees"][found["knee_verdict"] == "trusted"]
        assert len(rotation) == 20 and np.ptp(rotation) < 0.01
        assert np.ptp(np.loadtxt(cli.folder / "out/joints.mot", skiprows=8)[:, 3]) < 0.01


@pytest.fixture
def trial(cli):
    cli("simulate", "--phantom", "knee", "--frames", 2, "--size", 256, "--start-mm", 1, "-o", ".")
    return cli.read("case.json")


def test_a_neutral_frame_and_a_figure_lose_their_trust_with_a_changed_mesh(cli, trial):
    cli("track", "case.json", "-o", "standing")
    cli("register", "case.json", "--frame", 0, "-o", "standing.json")
    figure = ("plot", "standing", "--curve", "knee rotation", "-o", "figure.svg")
    mesh = cli.folder / trial["objects"][1]["mesh"]
    for status in 0, 3:
        for file in "standing/poses.csv", "standing.json":
            neutral = {"neutral_frame": 0, "file": file}
            _, said = measure(cli, trial, status=status, contact=False, child_volume_from_anatomy=neutral)
            assert ("other files" in said) == (status == 3)
        cli(*figure, status=status)
        assert ("<circle" in (cli.folder / "figure.svg").read_text()) == (status == 3)
        mesh.write_bytes(mesh.read_bytes().replace(b"end_header", b"comment again\nend_header"))


def test_a_batch_measures_again_what_a_link_or_another_case_has_changed(cli, trial):
    tray = vertices_in(cli.folder / trial["objects"][1]["mesh"])
    for thickness in 2, 5:
        write_stl(cli.folder / f"insert{thickness}.stl", tray + np.array([0, thickness, 0]))
    link = cli.folder / "insert.stl"
    link.symlink_to("insert2.stl")
    cli.write("own.json", trial | {"joints": [trial["joints"][0] | {"contact": {"child_surface": "insert.stl"}}]})

    def gap_of_batch():
        cli("batch", "own.json", "-o", "out")
        return columns(cli.folder / "out/own.track/curves.csv")["knee_medial_gap_mm"][0]

    assert gap_of_batch() == pytest.approx(INSERT - 2, abs=0.5)
    link.unlink()
    link.symlink_to("insert5.stl")
    cli("batch", "case.json", "-o", "out")
    assert "own,,doubtful" in (cli.folder / "out/summary.csv").read_text()
    assert gap_of_batch() == pytest.approx(INSERT - 5, abs=0.5)
    cli("kinematics", "case.json", "--poses", "out/own.track/poses.csv", "-o", "out/own.track")
    assert gap_of_batch() == pytest.approx(INSERT - 5, abs=0.5)
