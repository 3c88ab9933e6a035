import re
import struct

import numpy as np
import pytest

CORNERS = np.array([[x, y, z] for x in (10, 30) for y in (-15, 15) for z in (-5, 5)], float)
QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
TRIANGLES = [triangle for a, b, c, d in QUADS for triangle in ((a, b, c), (a, c, d))]
# Along z from afar, with a millimetre to each pixel.
VIEW = {"size": [81, 41], "projection": [[5000, 0, 40, 200000], [0, 5000, 20, 100000], [0, 0, 1, 5000]]}


def binary_stl(corners=CORNERS, triangles=TRIANGLES, header=b"solid, as some programs begin a binary file too"):
    facets = [struct.pack("<12fH", 0, 0, 0, *corners[list(triangle)].ravel(), 0) for triangle in triangles]
    return header.ljust(80) + struct.pack("<I", len(facets)) + b"".join(facets)


def text_stl():
    loops = ["".join("vertex {} {} {}\n".format(*CORNERS[k]) for k in triangle) for triangle in TRIANGLES]
    facets = "".join(f"facet normal 0 0 0\nouter loop\n{loop}endloop\nendfacet\n" for loop in loops)
    return f"solid brick\n{facets}endsolid brick\n".encode()


def ply(binary):
    header = (
        f"ply\nformat {'binary_little_endian' if binary else 'ascii'} 1.0\nelement vertex 8\nproperty float x\n"
        "property float y\nproperty float z\nelement face 6\nproperty list uchar int vertex_indices\nend_header\n"
    ).encode()
    if binary:
        return header + CORNERS.astype("<f4").tobytes() + b"".join(struct.pack("<B4i", 4, *quad) for quad in QUADS)
    rows = [*CORNERS, *((4, *quad) for quad in QUADS)]
    return header + "".join(" ".join(map(str, row)) + "\n" for row in rows).encode()


def obj():
    corners = "".join("v {} {} {}\n".format(*corner) for corner in CORNERS)
    return ("mtllib missing.mtl\n" + corners + "".join("f {} {} {} {}\n".format(*np.add(q, 1)) for q in QUADS)).encode()


FILES = {"a.stl": binary_stl(), "b.STL": text_stl(), "a.ply": ply(False), "b.ply": ply(True), "a.obj": obj()}


def brick(cli, name, content, **keys):
    (cli.folder / name).write_bytes(content)
    return {"mesh": name, "initial": {"world_from_volume": np.eye(4)}, **keys}


@pytest.mark.parametrize("name", FILES)
def test_every_format_casts_the_shadow_of_metal_and_is_refused_when_cut(cli, name):
    shadow = cli.drr(brick(cli, name, FILES[name]), VIEW)
    assert shadow[20, 60] == pytest.approx((1 - np.exp(-0.2 * 10)) / 0.2, rel=0.01)
    assert (shadow > 1).sum() == pytest.approx(21 * 31, abs=5)
    cut = brick(cli, name, FILES[name][: len(FILES[name]) * 7 // 8])
    cli.refuses("info", cli.case([cut], [VIEW]), naming=[name])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ply", ply(False)[:60]),
        ("a.ply", ply(True)[:-17] + bytes(17)),
        ("a.stl", text_stl()[: text_stl().rindex(b"facet normal")]),
    ],
    ids=["header", "zeros", "no-end"],
)
def test_damage_that_leaves_a_plausible_mesh_or_none_is_refused(cli, name, content):
    assert name in cli("info", cli.case([brick(cli, name, content)], [VIEW]), status=2, timeout=60).stderr


def test_bone_has_a_cortex_and_ras_becomes_lps(cli):
    shadow = cli.drr(brick(cli, "a.stl", binary_stl(header=b"3D Slicer output. SPACE=RAS"), material="bone"), VIEW)
    assert shadow[20, 60] == 0
    assert 3 < shadow[20, 20] < 6


def test_what_cannot_be_an_implant_is_refused_and_what_is_mended_is_told(cli):
    def case(content, **keys):
        return cli.case([brick(cli, "a.stl", content, **keys)], [VIEW])

    cli.refuses("info", case(binary_stl(CORNERS / 1000)), naming=["a.stl", "units"])
    cli.refuses("info", case(binary_stl(triangles=TRIANGLES[:-2])), naming=["a.stl", "open"])
    cli.refuses("info", case(binary_stl(CORNERS * [1, 1, np.nan])), naming=["a.stl"])
    cli.refuses("info", case(binary_stl(), motion="bending"), naming=["rigid"])
    cli.refuses("info", cli.case([{"volume": "a.stl"}], [VIEW]), naming=["a.stl", '"mesh"'])
    assert "inside out" in cli("info", case(binary_stl(CORNERS * [-1, 1, 1]))).stderr
    assert "capped" in cli("info", case(binary_stl(CORNERS * [1, 1, 9], TRIANGLES[:-1]))).stderr
    assert "Warning" not in cli("info", case(binary_stl())).stderr


def with_first_byte(content, byte):
    header, body = content.split(b"end_header\n")
    return header + b"end_header\n" + bytes([byte]) + body[1:]


SPELLINGS = {
    "padded.stl": binary_stl() + bytes(77),
    "uncounted.stl": binary_stl()[:80] + bytes(4) + binary_stl()[84:],
    "capitals.stl": text_stl().upper().replace(b"ENDSOLID", b"END SOLID"),
    "named.stl": text_stl().replace(b"brick", b"facet of a vertex"),
    "indented.stl": b"\n  " + text_stl().replace(b"\n", b"\r\t\t").replace(b" ", b"\t "),
    "normals.stl": text_stl().replace(b"normal 0 0 0", b"normal -nan(ind) -1.#IND00 0"),
    "textured.obj": re.sub(rb"(?m)^(v .*)", rb"\1 1 1 1 1\nvt 0.5", obj()).replace(b"f 1 ", b"f 1/1 "),
    "stray.obj": obj() + b"v 900 900 900\n",
    "stray.stl": binary_stl(np.vstack([CORNERS, [900] * 3]), [*TRIANGLES, (8, 8, 8)]),
    "two-sided.stl": binary_stl(triangles=TRIANGLES + [triangle[::-1] for triangle in TRIANGLES]),
    "unended.stl": text_stl()[: -len("endsolid brick\n")],
    "wide.stl": text_stl().decode().encode("utf-16"),
    "feed.ply": with_first_byte(ply(True), 10),
    "windows.ply": ply(True).replace(b"\n", b"\r\n", 9).replace(b"ply", b"ply\r\ncomment end_header \xe9", 1),
    "marked.ply": b"\xef\xbb\xbf" + ply(False).replace(b"\n", b" \r\n ").replace(b"ply", b"PLY"),
    "indented.obj": b"\xef\xbb\xbf" + obj().replace(b"\n", b" # a remark\r\n\t").replace(b"f 1 ", b"f 1 \\\n"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_whole_mesh_is_read_however_it_is_spelled(cli, name):
    (cli.folder / "missing.mtl").write_text("map_Kd before any material\n")
    plain = cli.drr(brick(cli, "plain.stl", binary_stl()), VIEW)
    assert np.abs(cli.drr(brick(cli, name, SPELLINGS[name]), VIEW) - plain).max() < 0.02


def test_a_ply_header_cannot_promise_more_than_the_file_has_room_for(cli):
    content = ply(True).replace(b"vertex 8", b"vertex 90000000")
    cli.refuses("info", cli.case([brick(cli, "a.ply", content)], [VIEW]), naming=["a.ply", "cut short"])


def soup(triangles):
    corners = np.reshape(triangles, (-1, 3))
    return binary_stl(corners, np.arange(len(corners)).reshape(-1, 3))


def depths(cli, triangles):
    """The paths through a mesh in mm, with the saturation of metal undone."""
    return -np.log(1 - 0.2 * cli.drr(brick(cli, "a.stl", soup(triangles)), VIEW)) / 0.2


def test_a_reversed_shell_is_a_cavity_only_if_it_lies_within_another(cli):
    box, middle = CORNERS[np.array(TRIANGLES)], CORNERS.mean(0)
    inner = ((box - middle) / 2 + middle)[:, ::-1]
    assert depths(cli, [box, inner])[20, 60] == pytest.approx(5, abs=0.2)
    assert depths(cli, [box[:, ::-1], inner[:, ::-1]])[20, 60] == pytest.approx(5, abs=0.2)
    jutting = depths(cli, [box, inner - [10, 0, 0]])
    assert jutting[20, [47, 53]] == pytest.approx([5, 10], abs=0.2)
    mirrored = depths(cli, [box, box * [-1, 1, 1]])
    assert mirrored[20, [20, 60]] == pytest.approx([10, 10], abs=0.2)


def test_a_ball_of_faces_that_were_each_divided_alone_is_solid(cli):
    def face(axis, side, cells):
        a, b = np.meshgrid(*[np.linspace(-1, 1, cells + 1)] * 2)
        grid = np.roll(np.stack([a, b, np.full_like(a, side)], -1), axis, -1)
        grid = 8 * grid / np.linalg.norm(grid, axis=-1, keepdims=True)
        quads = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], 2).reshape(-1, 4, 3)
        return [*quads[:, [0, 1, 2]], *quads[:, [0, 2, 3]]]

    faces = [face(k % 3, k % 2 * 2 - 1, cells) for k, cells in enumerate((9, 10, 11, 13, 16, 17))]
    ball = np.concatenate(faces) + np.random.default_rng(0).normal(0, 1e-3, (sum(map(len, faces)), 3, 3))
    assert depths(cli, ball).sum() == pytest.approx(4 / 3 * np.pi * 8**3, rel=0.04)
    assert "Warning" not in cli("info", "drr.json").stderr.replace("Warning: a.stl is inside out", "")
    without_one = brick(cli, "a.stl", soup(np.concatenate(faces[1:])))
    cli.refuses("info", cli.case([without_one], [VIEW]), naming=["a.stl", "open"])


def test_a_mesh_can_stand_beside_a_volume_on_the_command_line(cli, bone):
    (cli.folder / "nail.stl").write_bytes(binary_stl())
    flags = ["--volume", bone["objects"][0]["volume"], "--mesh", "nail.stl", "--view", bone["views"][0]["image"]]
    cli("import", *flags, "--camera", "unknown", "-o", "both.json")
    assert ["mesh" in entry for entry in cli.read("both.json")["objects"]] == [False, True]


def test_a_finely_divided_rod_with_loose_corners_keeps_its_shape(cli):
    angles = np.linspace(0, 2 * np.pi, 501)
    low, high = (np.stack([np.full(501, x), 6.5 * np.cos(angles), 6.5 * np.sin(angles)], -1) for x in (-34.5, 34.5))
    walls = [np.stack([low[:-1], low[1:], high[1:]], 1), np.stack([low[:-1], high[1:], high[:-1]], 1)]
    caps = [np.stack([rim[:-1], rim[1:], rim[1:] * [1, 0, 0]], 1) for rim in (low[::-1], high)]
    rod = np.concatenate(walls + caps)
    loose = depths(cli, rod + np.random.default_rng(0).normal(0, 1e-3, rod.shape))
    assert loose.sum() == pytest.approx(np.pi * 6.5**2 * 69, rel=0.02)
    assert np.abs(loose - depths(cli, rod)).max() < 0.3
