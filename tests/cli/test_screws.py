import html
import json

import jsonschema
import numpy as np
import pytest
import rayfit
import SimpleITK as sitk
from conftest import CommandLine
from samples import project
from test_meshes import binary_stl

PLACED = {
    "a": [[13, 52, 31], [10, 14, 32]],
    "b": [[-12, 52, 31], [-9, 14, 32]],
    "c": [[13, 51, -5], [10, 13, -3]],  # too low
}
SIZES = ["--size", 400, "--field-mm", 170, "--start-mm", 4, "--screw-diameter-mm", 4.5]
PLAN = PLACED | {"c": [[13, 51, 2], [10, 13, 3]]}


def table(paths):
    rows = [(f"{name}:{end}", *own) for name in paths for end, own in zip(("entry", "tip"), paths[name], strict=True)]
    return "label,x,y,z\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.fixture(scope="module")
def spine(tmp_path_factory):
    """Its case, with absolute paths."""
    maker = CommandLine(tmp_path_factory.mktemp("spine"))
    (maker.folder / "placed.csv").write_text(table(PLACED))
    maker("simulate", "--phantom", "spine", "--angles=-35,50", "--screws", "placed.csv", *SIZES, "-o", ".")
    case = maker.read("case.json")
    for entry, key in [(case["objects"][0], "volume"), *((view, "image") for view in case["views"])]:
        entry[key] = str(maker.folder / entry[key])
    return case


def register(cli, spine, screws, *flags, status=0, views=2, **keys):
    case = cli.case([spine["objects"][0] | {"screws": screws} | keys], spine["views"][:views])
    cli("register", case, "-o", "result.json", *flags, status=status)
    return cli.read("result.json")["objects"]


def tip_error(screw, name=None):
    return np.linalg.norm(np.subtract(screw["tip"], PLACED[name or screw["name"]][1]))


def revolved(profile, sides=24):
    angles = 2 * np.pi * np.arange(sides) / sides
    corners = np.array([[r * np.cos(angle), r * np.sin(angle), z] for z, r in profile for angle in angles])
    quads = [
        (first + k, first + (k + 1) % sides) for first in range(0, len(corners) - sides, sides) for k in range(sides)
    ]
    return binary_stl(corners, [one for a, b in quads for one in ((a, b, b + sides), (a, b + sides, a + sides))])


SCREW_MESH = revolved([(-9, 0), (-9, 4.5), (0, 4.5), (0, 2.25), (35.9, 2.25), (38.1, 1.1), (38.1, 0)])


def test_the_manual_leads_from_a_plan_to_a_graded_screw(cli, root):
    cli.follow_manual("c-arm.md", block=1)
    result = cli.read("screws.json")
    jsonschema.validate(result, json.loads((root / "schemas/result.schema.json").read_text()))
    jsonschema.validate(result["case"], json.loads((root / "schemas/case.schema.json").read_text()))
    screws = {screw["name"]: screw for screw in result["objects"][0]["screws"]}
    astray = screws.pop("L3 left")
    assert np.allclose(astray["tip"], [10, 13, -3], atol=0.7)
    assert astray["from_plan"]["tip_mm"] == pytest.approx(6, abs=0.5)
    assert astray["from_plan"]["degrees"] == pytest.approx(1.5, abs=0.7)
    assert astray["breach"]["side"] == "inferior" and "A" not in astray["breach"]["possible_grades"]
    assert all("A" in screw["breach"]["possible_grades"] for screw in screws.values())
    assert "points" not in result["objects"][0]
    page = (cli.folder / "screws.html").read_text()
    order = [page.index(words) for words in ("Of 4 screws", "<img", "<h2>Screws", "world_from_volume")]
    assert order == sorted(order)


def test_a_screw_that_is_not_there_is_not_found_and_the_rest_stands(cli, spine):
    plan = PLAN | {"<δ>": [[-13, 51, 2], [-10, 13, 3]]}
    (bone,) = register(cli, spine, [{"plan": plan, "diameter_mm": 4.5}], "--report", "report.html", status=3)
    *others, absent = sorted(bone["screws"], key=lambda screw: not screw["found"])
    assert (absent["name"], absent["verdict"], absent["reason_codes"]) == ("<δ>", "failed", ["not-found"])
    assert bone["verdict"] == "trusted"
    assert all(screw["verdict"] == "trusted" and tip_error(screw) < screw["tip_radius_mm"] for screw in others)
    page = (cli.folder / "report.html").read_text()
    assert "<δ>" not in page and "<δ>" in html.unescape(page)
    cli("batch", "case.json", "-o", "batch", status=3)


def test_a_screw_that_ends_on_the_path_of_a_missing_one_is_doubtful(cli, spine):
    screws = [{"plan": PLAN, "diameter_mm": 4.5}, {"plan": {"thick": PLACED["c"]}, "diameter_mm": 12}]
    found = {screw["name"]: screw for screw in register(cli, spine, screws, status=3)[0]["screws"]}
    assert [found[name]["verdict"] for name in ("a", "b", "c", "thick")] == ["trusted", "trusted", "doubtful", "failed"]
    assert "metal of 'thick'" in found["c"]["reasons"][0]


# For each screw its entry and tip as placed, and then as planned.
NEIGHBOURS = {
    "one takes the other's metal": (
        "30,85",
        {"a": [[13, 51, 31], [13, 17, 30], [10, 48, 29], [8, 21, 30]]},
        {"b": [[-11, 50, 32], [-7, 17, 29], [-4, 56, 33], [-6, 19, 26]]},
    ),
    "each takes the other's": (
        "30,85",
        {"a": [[13, 55, 34], [10, 12, 29], [13, 62, 38], [12, 17, 24]]},
        {"b": [[-15, 51, 31], [-6, 17, 29], [-12, 44, 32], [-7, 17, 30]]},
    ),
    "each reaches across to the other's end": (
        "-35,50",
        {"a": [[12.5, 50.7, 29.3], [11.7, 11.7, 29.7], [9.4, 49.9, 25.1], [18.2, 4.7, 35.3]]},
        {"b": [[-12.1, 52.3, 31.8], [-9.8, 18, 31], [-5.9, 50.3, 27.4], [-7.3, 15.3, 21.6]]},
    ),
    "one spans both tips' metal": (
        "30,85",
        {"a": [[10.9, 50.9, 31.4], [9.6, 15.6, 31], [7, 50.1, 28.7], [15.7, 13.1, 33.6]]},
        {"b": [[-9.6, 54.1, 30.3], [-10.5, 14.5, 31.3], [-12.4, 51.6, 32.9], [-12.2, 19.1, 28.4]]},
    ),
    "their tips fit better exchanged": (
        "-20,70",
        {"a": [[12.9, 50.9, 30.2], [7.9, 17.2, 30.5], [16.2, 52.9, 31.7], [10.3, 15.1, 26.3]]},
        {"b": [[-10.9, 52.5, 29.5], [-5.4, 16, 31.3], [-9.8, 49.3, 28.7], [-2.7, 18.8, 37.6]]},
    ),
    "their tips lie behind each other": (
        "0,90",
        {"a": [[14, 54, 30], [7, 17, 31], [11, 53, 26], [14, 20, 32]]},
        {"b": [[-9, 54, 29], [-11, 12, 31], [-5, 60, 29], [-13, 15, 35]]},
    ),
}


@pytest.mark.parametrize("kind", NEIGHBOURS)
def test_neighbours_far_off_their_plans_are_not_taken_for_each_other(cli, kind):
    angles, first, second = NEIGHBOURS[kind]
    ends = first | second
    (cli.folder / "placed.csv").write_text(table({name: own[:2] for name, own in ends.items()}))
    cli("simulate", "--phantom", "spine", f"--angles={angles}", "--screws", "placed.csv", *SIZES, "-o", ".")
    screws = [{"plan": {name: own[2:] for name, own in ends.items()}, "diameter_mm": 4.5}]
    for screw in register(cli, cli.read("case.json"), screws, status=(0, 3))[0]["screws"]:
        is_right = np.linalg.norm(np.subtract(screw["tip"], ends[screw["name"]][1])) < 1
        assert is_right or ("tips" in kind and "close-rival" in screw["reason_codes"])


@pytest.mark.parametrize(
    ("angles", "a", "b", "is_found"),
    [
        ("0,90", [[13.4, 53.1, 32.3], [8.6, 14.8, 31.5]], [[-10.2, 54.2, 31.5], [-10.8, 16, 30.6]], True),
        ("30,85", [[9, 54.5, 31.4], [11.2, 15.1, 31]], [[-10.3, 51.3, 29.6], [-7, 14.1, 31.5]], False),
        ("-45,45", [[13.4, 50.3, 29.7], [12.9, 11.3, 28.7]], [[-10.2, 49.7, 29.9], [-7.8, 11.9, 28.9]], False),
        ("30,85", [[11.4, 51.9, 30.3], [7.4, 14, 30.9]], [[-9.6, 52.2, 29.1], [-11.7, 18.3, 31.1]], False),
    ],
)
def test_two_unplanned_screws_in_the_plane_of_two_beams_are_right_or_doubtful(cli, angles, a, b, is_found):
    ends = {"a": a, "b": b}
    (cli.folder / "placed.csv").write_text(table(ends))
    cli("simulate", "--phantom", "spine", f"--angles={angles}", "--screws", "placed.csv", *SIZES, "-o", ".")
    for screw in register(cli, cli.read("case.json"), [{"count": 2, "diameter_mm": 4.5}], status=(0, 3))[0]["screws"]:
        if is_found or screw["verdict"] == "trusted":
            lines = [np.array(own) - screw["tip"] for own in ends.values()]
            errors = [np.linalg.norm([np.cross(entry, screw["direction"]), tip]) for entry, tip in lines]
            assert min(errors) < 2


def test_no_bone_is_taken_for_a_screw(cli):
    cli("simulate", "--phantom", "spine", "--angles=-35,50", "--size", 300, "--field-mm", 170, "-o", ".")
    screws = [{"plan": PLAN, "diameter_mm": 4.5}, {"diameter_mm": 6}]
    (bone,) = register(cli, cli.read("case.json"), screws, status=3)
    assert bone["verdict"] == "trusted" and not any(screw["found"] for screw in bone["screws"])


def test_screws_are_found_with_no_plan(cli):
    """In three views: in two, the noise decides whether a tip behind a neighbour is placed or doubted."""
    (cli.folder / "placed.csv").write_text(table(PLACED))
    cli("simulate", "--phantom", "spine", "--angles=-35,50,5", "--screws", "placed.csv", *SIZES, "-o", ".")
    cli("register", "case.json", "--find-screws", 4, "--screw-diameter-mm", 4.5, "-o", "result.json", status=3)
    found = [screw for screw in cli.read("result.json")["objects"][0]["screws"] if screw["found"]]
    assert len(found) == 3 and all(screw["from_plan"] is None for screw in found)
    assert all(min(tip_error(screw, name) for screw in found) < 1 for name in PLACED)
    assert all("may be made of two" in screw["reasons"][-1] for screw in found)


def test_a_screw_starts_from_clicks_or_is_a_mesh_and_the_images_overrule_a_wrong_length(cli, spine):
    pose = np.array(spine["objects"][0]["truth"]["world_from_volume"])
    clicks = [project(spine["views"][1], (pose @ [*end, 1])[:3]) + 2 for end in PLACED["a"]]
    (cli.folder / "screw.stl").write_bytes(SCREW_MESH)
    screws = [
        {"name": "a", "diameter_mm": 4.5, "clicks": [None, clicks]},
        {"name": "b", "mesh": "screw.stl", "axis": [[0, 0, 0], [0, 0, 38.1]], "plan": PLAN},
        {"name": "c", "diameter_mm": 4.5, "length_mm": 45, "plan": PLAN},
    ]
    found = register(cli, spine, screws)[0]["screws"]
    assert all(tip_error(screw) < 1 for screw in found)
    assert found[1]["diameter_mm"] == pytest.approx(4.5, abs=0.2)
    assert ["other-length" in screw["reason_codes"] for screw in found] == [False, False, True]


def test_a_wire_that_leaves_the_images_is_placed_but_not_measured(cli):
    (cli.folder / "wire.csv").write_text(table({"w": [[28, 242, 26], [10, 14, 32]]}))
    sizes = ["--size", 512, "--field-mm", 200, "--start-mm", 4, "--screw-diameter-mm", 1.6]
    cli("simulate", "--phantom", "spine", "--angles=-35,50", "--screws", "wire.csv", *sizes, "-o", ".")
    (bone,) = register(cli, cli.read("case.json"), [{"plan": {"w": [[14, 50, 30], [9, 12, 33]]}, "diameter_mm": 1.6}])
    (wire,) = bone["screws"]
    assert (
        tip_error(wire, "a") < wire["tip_radius_mm"] < 1.5
        and 80 < wire["length_mm"] < 228
        and "other-length" in wire["reason_codes"]
    )


def test_one_view_gives_no_grade(cli, spine):
    screws = [{"plan": PLAN, "diameter_mm": 4.5}, {"diameter_mm": 4.5}]
    *planned, unplanned = register(cli, spine, screws, views=1, status=3)[0]["screws"]
    for screw in planned:
        assert (screw["verdict"], screw["breach"], screw["bounds_cover"]) == ("doubtful", None, "across-beams")
        assert "weak-depth" in screw["reason_codes"]
    assert [screw["from_plan"]["tip_mm"] > 3 for screw in planned] == [False, False, True]
    assert (unplanned["found"], unplanned["reason_codes"]) == (False, ["weak-depth"])


def test_pieces_share_out_the_screws_and_only_trusted_levels_are_named(cli, spine):
    ct = sitk.ReadImage(spine["objects"][0]["volume"])
    z = ct.GetOrigin()[2] + ct.GetSpacing()[2] * np.arange(ct.GetSize()[2])[:, None, None]
    levels = np.where((z > -17) & (z < 42), 1 + (z > 13), 0) * (sitk.GetArrayFromImage(ct) > 130)
    labels = sitk.GetImageFromArray(levels.astype("u1"))
    labels.CopyInformation(ct)
    sitk.WriteImage(labels, cli.folder / "labels.nii.gz")
    keys = {"name": "level", "label": {"file": "labels.nii.gz", "values": [1, 2], "each": True}}
    screws = [{"plan": PLAN, "diameter_mm": 4.5}]
    lower, upper = register(cli, spine, screws, "--report", "report.html", status=(0, 3), **keys)
    assert [[screw["name"] for screw in piece["screws"]] for piece in (lower, upper)] == [["c"], ["a", "b"]]
    assert lower["screws"][0]["breach"]["grade"] > "A"
    assert ">level-label2</span>" in (cli.folder / "report.html").read_text()
    register(cli, spine, [], "--report", "report.html", "--max-error-mm", 0.01, status=3, **keys)
    assert ">level-label2</span>" not in (cli.folder / "report.html").read_text()

    # One view shows the tip of "a" only within the shadow of "b", and the search can stop 9 mm too deep.
    for seed in (1, 3, 5):
        hidden = register(cli, spine, screws, "--seed", seed, status=(0, 3), **keys)[1]["screws"][0]
        assert tip_error(hidden) < hidden["tip_radius_mm"]


def test_python_has_the_screws(spine, device):
    subject = spine["objects"][0] | {"screws": [{"plan": {"c": np.array(PLAN["c"])}, "diameter_mm": 4.5}]}
    (screw,) = rayfit.Case(objects=[subject], views=spine["views"], device=device).register().objects[0].screws
    assert (screw.name, screw.verdict, screw.placed.breach.side) == ("c", "trusted", "inferior")
    assert np.linalg.norm(screw.placed.tip - PLACED["c"][1]) < screw.placed.tip_radius_mm


def test_a_round_implant_in_bone_has_no_rival_and_a_point_off_its_axis_no_place(cli, spine):
    (cli.folder / "screw.stl").write_bytes(SCREW_MESH)
    entry, tip = np.array(PLACED["c"], float)
    along = (tip - entry) / np.linalg.norm(tip - entry)
    aside = np.cross(along, [0, 0, 1]) / np.linalg.norm(np.cross(along, [0, 0, 1]))
    in_ct = np.vstack([np.column_stack([aside, np.cross(along, aside), along, entry + 0.5]), [0, 0, 0, 1]])
    pose = np.array(spine["objects"][0]["truth"]["world_from_volume"])
    points = {"tip": [0, 0, 38.1], "rim": [4.5, 0, -9]}
    mesh = {"mesh": "screw.stl", "points": points, "initial": {"world_from_volume": pose @ in_ct}}
    cli(
        "register", cli.case([spine["objects"][0], mesh], spine["views"]), "--search", "local", "-o", "r.json", status=3
    )
    screw = cli.read("r.json")["objects"][1]
    assert not {"same-bone", "close-rival"} & set(screw["reason_codes"]) and "symmetric" in screw["reason_codes"]
    assert screw["points"]["tip"]["radius_mm"] < 1 and screw["points"]["rim"]["radius_mm"] > 8
    assert np.linalg.norm(screw["points"]["tip"]["world"] - (pose @ [*tip, 1])[:3]) < 1


@pytest.mark.parametrize(
    ("screw", "words"),
    [
        ({"plan": PLAN}, ["screws[0]", "diameter_mm"]),
        ({"diameter_mm": 45}, ["screws[0].diameter_mm", "0.5 to 20"]),
        ({"diameter_mm": 5, "length_mm": 4}, ["length_mm"]),
        ({"diameter_mm": 5, "plan": "half.csv"}, ["half.csv", "'a' has only one end"]),
        ({"diameter_mm": 5, "plan": {"a": [1, 2, 3]}}, ["no path"]),
        ({"diameter_mm": 5, "plan": {"a": [[1, 2, 3], [1, 2, 3]]}}, ["'a' is 0 mm long"]),
        ({"diameter_mm": 5, "plan": PLAN, "name": "d"}, ["no path 'd'"]),
        ({"diameter_mm": 5, "clicks": [[[1, 2], [3, 400]]]}, ["outside the image"]),
        ({"diameter_mm": 5, "clicks": [None, None, [[1, 2], [3, 4]]]}, ["more of them than views"]),
        ({"mesh": "screw.stl", "axis": [[0, 0, 38], [0, 0, 0]]}, ["screw.stl", "axis"]),
        ({"mesh": "screw.stl", "axis": [[5, 0, 0], [0, 0, 38.1]]}, ["screw.stl", "axis"]),
    ],
)
def test_a_bad_screw_is_refused_by_name(cli, spine, screw, words):
    (cli.folder / "half.csv").write_text("label,x,y,z\na:entry,1,2,3\n")
    (cli.folder / "screw.stl").write_bytes(SCREW_MESH)
    cli.refuses("info", cli.case([spine["objects"][0] | {"screws": [screw]}], spine["views"]), naming=words)


def test_register_gives_a_joints_angles(cli):
    cli("simulate", "--phantom", "two-bones", "--size", 192, "--start-mm", 2, "-o", ".")
    case = cli.read("case.json")
    turned = np.eye(4)
    turned[1:3, 1:3] = [[np.cos(0.5), -np.sin(0.5)], [np.sin(0.5), np.cos(0.5)]]
    frames = {"parent_volume_from_anatomy": np.eye(4), "child_volume_from_anatomy": turned}
    joints = [{"name": "knee", "parent": "femur", "child": "tibia", **frames}]
    done = cli("register", cli.case(case["objects"], case["views"], joints=joints), "-o", "result.json")
    (joint,) = cli.read("result.json")["joints"]
    assert "Joint 'knee'" in done.stdout and joint["verdict"] == "trusted"
    assert (
        np.abs(np.subtract(joint["angles_degrees"], [np.degrees(0.5), 0, 0])) < joint["angle_half_widths_degrees"]
    ).all()
    assert joint["translation_mm"] == pytest.approx([24, 66, 30], abs=0.5)
    assert max(joint["angle_half_widths_degrees"]) < 3
