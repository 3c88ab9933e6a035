"""`rayfit serve`, with pyigtl as its client. Every server here is one that the test starts, on the loopback address."""

import contextlib
import csv
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess

import make_kv_pair as export
import numpy as np
import pydicom
import pyigtl
import pytest
from conftest import ROOT
from live_support import PATIENCE, RAS, Film, Served, eventually
from PIL import Image


@pytest.fixture
def film(cli):
    return Film(cli)


def rows_of(file):
    return list(csv.DictReader(file.read_text().splitlines())) if file.exists() else []


def message(image, stamp=1, name="view0", **metadata):
    made = pyigtl.ImageMessage(image[None], timestamp=stamp, device_name=name)
    made.header_version, made.metadata = 2 if metadata else 1, metadata
    return made.pack()


def test_poses_points_and_overlays_go_out_only_as_they_are_trusted(cli, film):
    film.case["objects"][0] |= {"name": "femur", "points": {"Knöchel": [0, 0, 0]}}
    with Served(cli, film.case) as served:
        assert "127.0.0.1" in served.greeting
        found, others = served.ask(film[0], 100)
        assert found["verdict"] == "trusted" and film.error_mm(found["world_from_volume"], 0) < 1
        assert np.allclose(RAS @ others["femur"].matrix @ RAS, found["world_from_volume"], atol=1e-3)
        points = others["rayfit-points"]
        assert points.names == ["Knöchel"]
        assert np.allclose(RAS[:3, :3] @ points.positions[0], found["points"]["Knöchel"]["world"], atol=1e-3)
        overlay = others.get("rayfit-overlay1") or served.client.wait_for_message("rayfit-overlay1", PATIENCE)
        assert overlay.image.shape[0::3] == (1, 3) and np.ptp(overlay.image, axis=3).max() > 100

        fresh_and_frozen = [film[1][0], film[0][1]]
        for step, (images, code) in enumerate(
            [(film[0], "repeated-frame"), (fresh_and_frozen, "repeated-frame"), ([0 * film[0][0]] * 2, "blank-picture")]
        ):
            found, others = served.ask(images, 100.1 + step / 10)
            assert found["verdict"] != "trusted" and code in found["reason_codes"]
            assert "femur" not in others and not others["rayfit-points"].names
        found, others = served.ask(film[5], 100.5)
        assert found["verdict"] == "trusted" and film.error_mm(found["world_from_volume"], 5) < 1 and "femur" in others
        assert "authentication" not in served.log.read_text()


def test_a_bad_message_is_refused_by_name_and_the_stream_goes_on(cli, film):
    image = film[0][0]
    good = message(image)
    with Served(cli, film.case) as served, served.raw() as raw:
        for sent, words in [
            (good[:-1] + b"?", ["view0", "checksum", "--ignore-checksums"]),
            (message(image[:, 1:]), ["view0", "159 x 160", "160 x 160"]),
            (message(image, name="veiw1"), ["veiw1", "view1"]),
            (message(np.zeros((900, 900), np.float32), name="view1"), ["view1", "bytes"]),
            (message(np.full((160, 160), np.nan, np.float32)), ["view0", "finite"]),
            (message(image, projection="1 2 3"), ["view0", "twelve numbers"]),
            (pyigtl.TransformMessage(np.eye(4), device_name="probe\x1b").pack(), ["TRANSFORM", "probe?"]),
        ]:
            raw.sendall(sent)
            served.warns(*words)
        assert b"rayfit-error" in raw.recv(4096)
        for sent, words in [(b"GET / HTTP/1.1\r\n" * 9, "header version"), (good[:42] + b"\x7f" * 16, "limit")]:
            with served.raw() as other:
                other.sendall(sent)
                served.warns(words)
        # In the other byte order, in pieces, and on the connection that was refused so often.
        swapped = pyigtl.ImageMessage(image[None].astype(">u2"), timestamp=1, device_name="view0")
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(swapped.scalar_types, 5, np.dtype(">u2"))
            both = swapped.pack() + message(film[0][1].astype(np.float64), name="view1", operator="nobody")
        for first in range(0, len(both), 37_001):
            raw.sendall(both[first : first + 37_001])
        assert film.error_mm(served.answer()["objects"][0]["world_from_volume"], 0) < 1


def test_clients_that_are_silent_stalled_or_gone_hold_up_no_other(cli, film):
    with Served(cli, film.case) as served, contextlib.ExitStack() as open_ones:
        for _ in range(40):
            open_ones.enter_context(served.raw()).sendall(message(film[0][0])[:1000])
        deaf = open_ones.enter_context(served.raw())
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        for frame in range(6):
            with served.raw() as rude:
                rude.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            assert served.ask(film[frame], 1 + frame / 10)[0]["verdict"] == "trusted"


def test_only_images_of_one_time_are_paired_and_only_the_newest_frame_waits(cli, film):
    with Served(cli, film.case) as served, served.raw() as raw:
        for stamp in range(6):
            raw.sendall(message(film[0][0], stamp) + message(film[5][1], stamp + 0.5, "view1"))
        served.warns("'view0'", "dropped")
        assert not served.client.get_latest_messages()
        frames = [[image + k for image in film[k % 6]] for k in range(60)]
        raw.sendall(b"".join(message(f[v], 10 + k / 99, f"view{v}") for k, f in enumerate(frames) for v in (0, 1)))
        last = eventually(lambda: (said := served.answer())["frame"] == 59 and said)
        assert film.error_mm(last["objects"][0]["world_from_volume"], 5) < 1
        assert len(rows_of(next(cli.folder.glob("live-*/poses.csv")))) < 30
        raw.sendall(message(film[0][0], 10 + 59 / 99))
        served.warns("view0", "last frame")


def test_a_message_may_bring_its_camera(cli, film):
    true = [view["projection"] for view in film.case["views"]]
    film.case["views"][0]["projection"], film.case["views"][1]["projection"] = true[::-1]
    with Served(cli, film.case) as served, served.raw() as raw:
        assert served.ask(film[0], 1)[0]["verdict"] != "trusted"
        texts = json.dumps(true[0]), np.array2string(-np.array(true[1]), precision=12)
        for view, text in enumerate(texts):
            raw.sendall(message(film[1][view], 3, f"view{view}", projection=text))
        found = served.answer()["objects"][0]
        assert found["verdict"] == "trusted" and film.error_mm(found["world_from_volume"], 1) < 1


def test_it_takes_frames_from_a_server_and_outlasts_its_going(cli, film):
    with socket.create_server(("127.0.0.1", 0)) as upstream:
        upstream.settimeout(PATIENCE)
        with Served(cli, film.case, "--connect", f"127.0.0.1:{upstream.getsockname()[1]}") as served:
            for frame in (0, 1):
                with upstream.accept()[0] as peer:
                    peer.sendall(b"".join(message(film[frame][v], 1 + frame, f"view{v}") for v in (0, 1)))
                    assert film.error_mm(served.answer()["objects"][0]["world_from_volume"], frame) < 1
                    assert b"TRANSFORM" in peer.recv(4096)
                served.warns("no connection")


def test_the_tolerance_is_left_and_regained_and_the_table_survives_a_kill(cli):
    film = Film(cli, "--step-mm", 2)
    film.case["objects"][0]["name"] = "=femur"
    with Served(cli, film.case, "--tolerance-mm", 3, "--tolerance-degrees", 20, "-o", "run") as served:
        said = [served.ask(film[frame], 50 + k / 10)[0]["tolerance"] for k, frame in enumerate([0, 5, 5, 4, 0])]
        assert [own["position"] for own in said] == ["within", "outside", "unknown", "outside", "within"]
        assert [own["event"] for own in said] == [None, "left", None, None, "returned"]
        assert "LEFT" in served.process.stdout.readline() and "back within" in served.process.stdout.readline()
        cli.refuses("serve", "live.json", "--port", 0, "-o", "run", naming=["run"])
        cli.refuses("serve", "live.json", "--port", served.port, "-o", "other", naming=[str(served.port), "--port"])
    rows = rows_of(cli.folder / "run/poses.csv")
    assert [row["tolerance"] for row in rows] == [own["position"] for own in said] and rows[0]["object"] == "'=femur"
    assert np.allclose([float(row["time_s"]) for row in rows], np.arange(5) / 10, atol=1e-5)
    cli("kinematics", "live.json", "--poses", "run/poses.csv", "--cutoff-hz", 4, "-o", "curves", status=3)
    assert [row["m03"] for row in rows_of(cli.folder / "curves/poses.csv")] == [row["m03"] for row in rows]
    cli.refuses("kinematics", "live.json", "--poses", "run/poses.csv", "--movie", "a.mp4", "-o", "c", naming=["images"])

    with Served(cli, film.case, "-o", "run") as served:
        served.ask(film[0], 1)
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(PATIENCE) == 130
    assert rows_of(next(cli.folder.glob("run/*.bak"))) == rows


def test_files_are_paired_by_number_and_one_that_is_half_written_waits(cli, film):
    for view in (0, 1):
        (cli.folder / f"in/view{view}").mkdir(parents=True)
        shutil.copy(film.files[view][0], cli.folder / f"in/view{view}/old0.png")
    with Served(cli, film.case, "--watch", "in") as served:
        shutil.copy(film.files[0][1], cli.folder / "in/view0/a1.png")
        shutil.copy(film.files[0][5], cli.folder / "in/view0/a2.png")
        whole, late = film.files[1][5].read_bytes(), cli.folder / "in/view1/b002.png"
        late.write_bytes(whole[: len(whole) // 2])
        served.warns("b002.png")
        assert not served.client.get_latest_messages()
        late.write_bytes(whole)
        answer = served.answer()
        assert answer["frame"] == 0 and film.error_mm(answer["objects"][0]["world_from_volume"], 5) < 1
        for view in (0, 1):
            Image.new("L", (9, 9)).save(cli.folder / f"in/view{view}/small3.png")
        served.warns("small3.png", "9 x 9")


def test_rt_images_in_a_folder_bring_their_cameras_and_are_held_to_the_plan(cli):
    volume = ROOT / "data/sample/pelvis.nii.gz"
    export.main(volume, cli.folder / "off", "HFS", [5, 0, 0, 0, 0, 0])
    export.main(volume, cli.folder / "on", "HFS", [0, 0.3, 0, 0, 0, 0])
    cli("import", "--folder", "off", "-o", "planned.json")
    case = cli.read("planned.json")
    size = json.loads(cli("info", "planned.json", "--json").stdout)["views"][0]["size"]
    case["views"] = [{"size": size}]
    (cli.folder / "in").mkdir()
    with Served(cli, case, "--watch", "in", "-o", "run") as served:
        shutil.copy(cli.folder / "off/kv0.dcm", cli.folder / "in/RI.1")
        first = served.answer()["objects"][0]
        assert first["tolerance"]["event"] == "left" and abs(first["couch_correction"]["lateral_mm"] - 5) < 0.5
        shutil.copy(cli.folder / "on/kv0.dcm", cli.folder / "in/RI.2")
        second = served.answer()["objects"][0]
        assert (second["tolerance"]["position"], second["tolerance"]["event"]) == ("within-across-beam", "returned")

        def answer_to(minute, pose, gantry, **tags):
            patient = [{"volume": str(volume), "initial": {"world_from_volume": pose}}]
            export.write_image(cli.folder / f"in/{minute}", patient, gantry, AcquisitionTime=f"08{minute}00", **tags)
            return served.answer()["objects"][0]

        planned = export.planned_pose("HFS")
        across = answer_to(16, export.shift(20 * export.turn(1, 45)[:3, 0]) @ planned, 45)
        assert across["tolerance"]["event"] == "left" and across["couch_correction"]["within_tolerance"] is False
        turned = answer_to(
            17, export.turn(2, 10) @ planned, 0, PatientSupportAngle=10, TableTopLongitudinalPosition=900
        )
        assert turned["tolerance"]["event"] == "returned"
        assert turned["couch_correction"]["new_readouts"][1] == pytest.approx(900, abs=0.5)
        assert answer_to(18, planned, 1, IsocenterPosition=[5, 10, 42])["verdict"] == "doubtful"
        shutil.copy(cli.folder / "on/kv0.dcm", cli.folder / "in/resent")
        served.warns("resent", "taken before")
    cli("kinematics", "live.json", "--poses", "run/poses.csv", "-o", "run", status=(0, 3))


def test_an_old_image_says_less_of_the_present_depth_though_it_has_only_just_come(cli):
    export.main(ROOT / "data/sample/pelvis.nii.gz", cli.folder / "day", "HFS", [0, 0.3, 0, 0, 0, 0])
    cli("import", "--folder", "day", "-o", "planned.json")
    case = cli.read("planned.json") | {"views": [{"size": [400, 300]}]}
    widths = []
    for taken in "081501", "082500":
        (cli.folder / taken).mkdir()
        with Served(cli, case, "--watch", taken, "-o", f"run{taken}") as served:
            for name, own in ("kv0.dcm", "081500"), ("kv270.dcm", taken):
                image = pydicom.dcmread(cli.folder / "day" / name)
                image.AcquisitionTime = own
                image.save_as(cli.folder / name)
                os.utime(cli.folder / name, (0, 1e9 + 0.5 * (own == taken)))
                (cli.folder / name).rename(cli.folder / taken / name)
                tolerance = served.answer()["objects"][0]["tolerance"]
        widths.append(max(tolerance["shift_half_widths_mm"]))
    assert widths[0] < 1 and widths[1] > 3 * widths[0]


def test_a_case_of_one_rt_image_lends_its_camera_but_not_its_read_outs(cli):
    export.main(ROOT / "data/sample/pelvis.nii.gz", cli.folder / "day", "HFS", [0, 3, 0, 0, 0, 0])
    (cli.folder / "day/kv270.dcm").unlink()
    cli("import", "--folder", "day", "-o", "planned.json")
    case = cli.read("planned.json")
    case["views"][0]["name"] = "view0"
    with Served(cli, case) as served:
        couch = served.ask([pydicom.dcmread(cli.folder / "day/kv0.dcm").pixel_array], 1)[0]["couch_correction"]
        assert couch["longitudinal_mm"] == pytest.approx(3, abs=0.3) and not any(couch["new_readouts"])


def test_the_first_file_names_the_patient_if_the_ct_does_not(cli, film):
    del film.case["views"][1]
    (cli.folder / "in").mkdir()
    with Served(cli, film.case, "--watch", "in") as served:
        for frame, patient in enumerate("ABA"):
            tags = {"SOPClassUID": pydicom.uid.SecondaryCaptureImageStorage, "PhotometricInterpretation": "MONOCHROME2"}
            export.save(cli.folder / f"in/{frame}.dcm", film[frame][0], PatientID=patient, **tags)
            assert ("inputs-conflict" in served.answer()["objects"][0]["reason_codes"]) == (patient == "B")


@pytest.mark.parametrize(
    ("change", "flags", "words"),
    [
        ({"name": "a name of over twenty bytes"}, [], ["twenty bytes", "shorter"]),
        ({"camera": "nominal"}, ["--tolerance-mm", 2], ["exact cameras"]),
        ({"distortion": "auto"}, [], ["distortion"]),
        ({"projection": None}, [], ["no camera"]),
        ({}, ["--watch", "nowhere"], ["nowhere"]),
        ({}, ["--connect", "127.0.0.1:0"], ["HOST:PORT"]),
        ({}, ["--repeat"], ["no frames"]),
        ({}, ["--reference", "gone.tfm"], ["gone.tfm"]),
    ],
)
def test_what_cannot_be_served_is_refused_before_it_listens(cli, film, change, flags, words):
    film.case["views"][0] |= change
    cli.refuses("serve", cli.write("live.json", film.case), "--port", 0, *flags, naming=words)


def test_the_manual_runs_as_written(cli):
    page = (ROOT / "docs/live.md").read_text()
    script = re.findall(r"```sh\n(.*?)```", page, re.S)[0].replace("rayfit serve", "rayfit serve --port 0")
    done = subprocess.run(
        ["bash", "-ec", script.replace("--repeat", "")], cwd=cli.folder, capture_output=True, text=True
    )
    assert done.returncode in (0, 3), done.stderr
    rows = rows_of(next(cli.folder.glob("live-*/poses.csv")))
    assert rows[-1]["verdict"] == "trusted" and "LEFT" in done.stdout
