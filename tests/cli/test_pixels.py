"""Ordinary files of less ordinary kinds are read rightly, and damaged ones are refused by name."""

import gzip
import io
import resource
import struct

import numpy as np
import pydicom
import pytest
import rayfit
import SimpleITK as sitk
from PIL import Image
from pydicom import encaps, uid
from samples import AT_REST, BEAD, SIGMA, VIEW, P, assert_shows_the_bead, info, item, noise, write_ct, write_dicom

CORNER = BEAD - 15
DENSITY = np.exp(-((np.indices((31, 31, 31)) - 15) ** 2).sum(0) / (2 * SIGMA**2))
PLACE = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "PixelSpacing": [1, 1], "RescaleIntercept": -1000}
PLACE |= {"Modality": "CT", "RescaleSlope": 1, "SeriesNumber": 1}


def vector(numbers):
    return "(" + ",".join(map(str, numbers)) + ")"


def write_nrrd(file, values, signs=(1, 1, 1), mm=1, space="LPS", more=""):
    steps = " ".join(map(vector, np.diag(signs) / mm))
    layers = values.ndim == 4
    lines = f"NRRD0004\ntype: float\ndimension: {values.ndim}\nsizes: {' '.join(map(str, values.shape[::-1]))}\n"
    lines += f"space: {space}\nspace directions: {'none ' * layers}{steps}\n"
    lines += f"space origin: {vector(CORNER * signs / mm)}\n"
    lines += f"kinds: {'list ' * layers}domain domain domain\nendian: little\nencoding: raw\n{more}\n"
    file.write_bytes(lines.encode() + values.astype("<f4").tobytes())


def shown(cli, volume, **keys):
    return cli.drr({"volume": volume, "initial": AT_REST, **keys}, VIEW)


@pytest.mark.parametrize(
    "header",
    [
        {"space": "left-anterior-superior", "signs": (1, -1, 1)},
        {"space": "RAS", "signs": (-1, -1, 1)},
        {"mm": 10, "more": 'space units: "cm" "cm" "cm"\n'},
    ],
)
def test_nrrd_spaces_and_units(cli, header):
    write_nrrd(cli.folder / "v.nrrd", DENSITY, **header)
    assert_shows_the_bead(shown(cli, "v.nrrd"))


def test_an_unknown_unit_is_refused_and_missing_values_are_counted(cli):
    write_nrrd(cli.folder / "v.nrrd", DENSITY, more='space units: "ell" "ell" "ell"\n')
    cli.refuses("info", cli.case([{"volume": "v.nrrd"}], [VIEW]), naming=["v.nrrd", "'ell'"])
    write_nrrd(cli.folder / "v.nrrd", np.where(DENSITY == 1, np.nan, DENSITY))
    assert "1 voxels of v.nrrd" in cli("info", "case.json").stderr


@pytest.mark.parametrize("order", "<>")
def test_nifti_2(cli, order):
    header = bytearray(544)
    struct.pack_into(order + "i8s2h8q", header, 0, 540, b"n+2\0\r\n\x1a\n", 16, 32, 3, 31, 31, 31, 1, 1, 1, 1)
    struct.pack_into(order + "q", header, 168, 544)
    struct.pack_into(order + "i", header, 348, 1)
    struct.pack_into(order + "12d", header, 400, *(np.c_[np.eye(3), CORNER] * [[-1], [-1], [1]]).ravel())
    (cli.folder / "v.nii").write_bytes(header + DENSITY.astype(order + "f4").tobytes())
    assert_shows_the_bead(shown(cli, "v.nii"))


def test_imagej_notes_and_palettes(cli):
    def save(name, values, mode=None, **options):
        pages = [Image.fromarray(page) for page in values]
        for page in pages if mode else []:
            page.putpalette([255, 0, 0, 0, 0, 0, 0, 9, 0])
        pages[0].save(cli.folder / name, save_all=True, append_images=pages[1:], **options)

    notes = "ImageJ=1.54\nimages=31\ncf=0\nc0=-32768\nc1=1\n"
    save("v.tif", np.round(1000 * DENSITY + 31768).astype(np.uint16), description=notes)
    save("palette.tif", np.full(DENSITY.shape, 2, np.uint8), "P")
    save("bits.tif", DENSITY > 1e-3)
    moved = {"world_from_volume": np.r_[np.c_[np.eye(3), CORNER], [[0, 0, 0, 1]]]}
    for label in (None, {"file": "palette.tif", "values": [2]}, {"file": "bits.tif"}):
        assert_shows_the_bead(shown(cli, "v.tif", spacing_mm=[1, 1, 1], initial=moved, label=label))


def test_a_segmentation_in_layers(cli):
    write_nrrd(cli.folder / "v.nrrd", DENSITY)
    lower = np.indices(DENSITY.shape)[0] < 15
    write_nrrd(cli.folder / "s.nrrd", np.stack([lower, 2 * ~lower], -1))
    assert_shows_the_bead(shown(cli, "v.nrrd", label={"file": "s.nrrd"}))
    half = shown(cli, "v.nrrd", label={"file": "s.nrrd", "values": [2]}).sum() / shown(cli, "v.nrrd").sum()
    assert half == pytest.approx(DENSITY[15:].sum() / DENSITY.sum(), abs=0.02)
    write_nrrd(cli.folder / "s.nrrd", np.stack([lower, ~lower], -1))
    subject = {"volume": "v.nrrd", "label": {"file": "s.nrrd", "values": [1]}}
    cli.refuses("info", cli.case([subject], [VIEW]), naming=["s.nrrd", "two layers"])


def test_multi_frame_ct(cli):
    stored = np.round(1000 * DENSITY).astype(np.uint16)
    write_dicom(cli.folder / "plain.dcm", stored, ImagePositionPatient=list(CORNER), SpacingBetweenSlices=1, **PLACE)
    assert_shows_the_bead(shown(cli, "plain.dcm"))
    frames = [
        item(
            FrameContentSequence=[item(TemporalPositionIndex=phase)],
            PlanePositionSequence=[item(ImagePositionPatient=list(CORNER + [0, 0, z]))],
        )
        for phase in (1, 2)
        for z in range(31)
    ]
    enhanced = {"SOPClassUID": uid.EnhancedCTImageStorage, "PerFrameFunctionalGroupsSequence": frames}
    write_dicom(cli.folder / "phases.dcm", np.r_[0 * stored, stored], **enhanced, **PLACE)
    cli.refuses("info", cli.case([{"volume": "phases.dcm"}], [VIEW]), naming=['"1/1"', '"1/2"'])
    assert_shows_the_bead(shown(cli, "phases.dcm", series="1/2"))


def test_slices_with_padding_own_uids_and_a_dose_beside_them(cli):
    write_ct(cli.folder / "ct")
    for file in (cli.folder / "ct").iterdir():
        data = pydicom.dcmread(file)
        data.SeriesInstanceUID, data.PixelData = uid.generate_uid(), data.PixelData + bytes(512)
        data.save_as(file)
        file.write_bytes(file.read_bytes() + bytes(13))
    dose = PLACE | {"Modality": "RTDOSE", "SOPClassUID": uid.RTDoseStorage, "ImagePositionPatient": [0, 0, 0]}
    write_dicom(cli.folder / "ct/dose.dcm", noise(3, 8, 8), **dose)
    assert_shows_the_bead(shown(cli, "ct"))


def encoded(pixels, kind, **options):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, kind, **options)
    return stream.getvalue()


def wrap(file, stream, syntax):
    data = pydicom.dcmread(file)
    data.file_meta.TransferSyntaxUID, data.PixelData = syntax, encaps.encapsulate([stream], fragments_per_frame=2)
    data["PixelData"].VR, data["PixelData"].is_undefined_length = "OB", True
    data.save_as(file)


def test_jpeg_2000_ct(cli):
    write_ct(cli.folder / "ct")
    for file in (cli.folder / "ct").iterdir():
        wrap(file, encoded(pydicom.dcmread(file).pixel_array, "jpeg2000", no_jp2=True), uid.JPEG2000Lossless)
    assert_shows_the_bead(shown(cli, "ct"))


@pytest.mark.parametrize("name", ["x.jpg", "x.dcm"])
def test_a_jpeg_with_a_hole_is_refused(cli, name):
    write_nrrd(cli.folder / "v.nrrd", DENSITY)
    whole = encoded(noise(64, 97).astype(np.uint8), "jpeg")
    for stream, status in ((whole, 0), (whole[:1500] + whole[-2:], 2)):
        (cli.folder / "x.jpg").write_bytes(stream)
        write_dicom(cli.folder / "x.dcm", noise(64, 97), BitsAllocated=8, BitsStored=8, HighBit=7)
        wrap(cli.folder / "x.dcm", stream, uid.JPEGBaseline8Bit)
        done = cli("info", cli.case([{"volume": "v.nrrd"}], [{"image": name, "projection": P}]), status=status)
        assert ("cut short" in done.stderr) == (status == 2)


@pytest.mark.parametrize("mode", ["1", "P", "LA", "RGB", "I;16"])
def test_every_kind_of_png_is_read_and_refused_when_cut(cli, mode):
    write_nrrd(cli.folder / "v.nrrd", DENSITY)
    Image.fromarray(noise(64, 97).astype(np.uint8)).convert(mode).save(cli.folder / "x.png")
    case = cli.case([{"volume": "v.nrrd"}], [{"image": "x.png", "projection": P}])
    assert info(cli, case)["views"][0]["size"] == [97, 64]
    whole = (cli.folder / "x.png").read_bytes()
    for length in (20, len(whole) // 2):
        (cli.folder / "x.png").write_bytes(whole[:length])
        cli.refuses("info", case, naming=["x.png", "cut short"])


def test_no_memory_is_taken_on_a_headers_word(cli):
    sitk.WriteImage(sitk.GetImageFromArray(DENSITY), cli.folder / "small.nii")
    header = bytearray((cli.folder / "small.nii").read_bytes()[:352])
    struct.pack_into("<3h", header, 42, 1200, 1200, 1200)
    (cli.folder / "v.nii.gz").write_bytes(gzip.compress(header + bytes(999)))
    lines = b"NRRD0004\ntype: float\ndimension: 3\nsizes: 999 999 999\nspacings: 1 1 1\n"
    lines += b"endian: little\nencoding: gzip\n\n"
    (cli.folder / "v.nrrd").write_bytes(lines + gzip.compress(np.random.default_rng(0).bytes(4 << 20)))
    for name in ("v.nii.gz", "v.nrrd"):
        done = cli(
            *("info", cli.case([{"volume": name}], [VIEW]), "--device", "cpu"),
            status=2,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)),
        )
        assert name in done.stderr and "cut short" in done.stderr


@pytest.mark.parametrize("name", ["film.mha", "film.nrrd", "film.nii", "film.nii.gz"])
def test_a_frame_of_a_film_is_that_frame(cli, bone, name):
    pictures = [np.array(Image.open(cli.folder / view["image"]), np.uint16) for view in bone["views"]]
    sitk.WriteImage(sitk.GetImageFromArray(np.stack(pictures)), cli.folder / name)
    cli("register", "case.json", "--search", "local", "-o", "apart.json")
    for frame, view in enumerate(bone["views"]):
        view |= {"image": name, "frame": frame}
    cli("register", cli.write("film.json", bone), "--search", "local", "-o", "together.json")
    assert cli.read("together.json")["objects"] == cli.read("apart.json")["objects"]


@pytest.mark.parametrize("line", [b"%s = 1", b"Comment = %s", b"Name: %s"])
def test_a_metaimage_line_that_would_overflow_itk_is_refused(cli, bone, line):
    sitk.WriteImage(sitk.ReadImage(cli.folder / bone["objects"][0]["volume"]), cli.folder / "whole.mha")
    whole = (cli.folder / "whole.mha").read_bytes()
    bone["objects"][0]["volume"] = "long.mha"
    for length, status in [(254, 0), (255, 2)]:
        (cli.folder / "long.mha").write_bytes(whole.replace(b"DimSize", line % (b"k" * length) + b"\nDimSize", 1))
        cli("info", cli.write("long.json", bone), status=status)


@pytest.mark.parametrize(("start", "status"), [(b"# ", 0), (b"note:=", 0), (b"", 2), (b"centers: ", 2)])
def test_only_free_text_in_an_nrrd_may_be_long(cli, bone, start, status):
    sitk.WriteImage(sitk.ReadImage(cli.folder / bone["objects"][0]["volume"]), cli.folder / "long.nrrd")
    whole = (cli.folder / "long.nrrd").read_bytes()
    (cli.folder / "long.nrrd").write_bytes(whole.replace(b"encoding:", start + b"k" * 2000 + b"\nencoding:", 1))
    bone["objects"][0]["volume"] = "long.nrrd"
    cli("info", cli.write("long.json", bone), status=status)


def test_slicers_points_on_a_jpeg_are_in_its_printed_mm(cli):
    write_nrrd(cli.folder / "v.nrrd", DENSITY)
    Image.fromarray(noise(64, 97).astype(np.uint8)).save(cli.folder / "x.jpg", dpi=(127, 254))
    points = {str(n): BEAD + offset for n, offset in enumerate(np.random.default_rng(0).uniform(-9, 9, (6, 3)))}
    pixels = {label: (P @ [*point, 1])[:2] / (P @ [*point, 1])[2] for label, point in points.items()}
    rows = [f"{label},{0.2 * u},{0.1 * v},0" for label, (u, v) in pixels.items()]
    (cli.folder / "seen.csv").write_text("\n".join(["label,l,p,s", *rows]))
    subject = {"volume": "v.nrrd", "landmarks": {"volume": points, "views": ["seen.csv"]}}
    start = info(cli, cli.case([subject], [{"image": "x.jpg", "projection": P}]))["objects"][0]["world_from_volume"]
    assert np.allclose(start, np.eye(4), atol=0.05)


@pytest.mark.parametrize("shown_as", ["MONOCHROME1", "MONOCHROME2"])
def test_a_dicom_mask_is_its_stored_numbers(cli, bone, shown_as):
    kept = np.zeros((128, 128), np.uint16)
    kept[:, 64:] = 1
    write_dicom(cli.folder / "mask.dcm", kept, PhotometricInterpretation=shown_as)
    bone["views"][0]["mask"] = "mask.dcm"
    mask = rayfit.Case(cli.folder / cli.write("masked.json", bone), device="cpu").xray(0).mask
    assert not mask[:, :64].any() and mask[:, 66:].all()


def test_what_is_assumed_of_a_pictures_frame_is_told_where_a_camera_uses_it(cli, bone, root):
    axes = "space dimension: 3\nspace directions: (1,0,0) (0,1,0) (0,0,1)"
    header = f"NRRD0004\ntype: uint16\ndimension: 3\nsizes: 8 8 1\n{axes}\nendian: little\nencoding: raw\n\n"
    (cli.folder / "shot.nrrd").write_bytes(header.encode() + noise(8, 8).astype("<u2").tobytes())

    def told(camera):
        return cli("info", cli.case(bone["objects"], [{"image": "shot.nrrd"} | camera], "shot.json")).stderr

    assert "shot.nrrd" in told({"calibration": {"file": str(root / "tests/fuzz/seeds/rtk.xml"), "index": 0}})
    assert "shot.nrrd" not in told({"projection": bone["views"][0]["projection"]})
