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
        ("a.stl", text_stl()[: -len("endsolid brick\n")]),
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
