import hashlib
import subprocess


def test_an_installed_copy_runs_the_demo_and_builds_the_example(root, tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    prefix = tmp_path / "prefix"
    run("cmake", "--install", root / "build", "--prefix", prefix)
    assert "pelvis: trusted" in run(prefix / "bin/rayfit", "demo")
    (tmp_path / "tip.obj").write_text("v 0 0 0\nv 40 0 0\nv 0 40 0\nv 0 0 40\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n")
    run("ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc=d=0.2", "film.avi")
    flags = ["--mesh", "tip.obj", "--view", "film.avi", "--frame", "0", "--camera", "unknown"]
    assert "320 x 240" in run(prefix / "bin/rayfit", "info", *flags)
    linked = run("ldd", prefix / "bin/rayfit")
    assert "libtiff" in linked and "libavcodec" not in linked and "libassimp" not in linked
    run("cmake", "-S", root / "examples/cpp", "-B", "example", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "example")
    assert "pelvis: trusted" in run("example/register_case", prefix / "share/rayfit/sample/case.json")
    refused = subprocess.run([tmp_path / "example/register_case", "gone.json"], capture_output=True, text=True)
    assert refused.returncode == 2 and "gone.json" in refused.stderr


def test_fetch_wrist_checks_what_it_copies_and_shows_the_licence(root, tmp_path):
    (tmp_path / "LICENSE").write_text("the terms")
    (tmp_path / "sums").write_text(hashlib.sha256(b"the terms").hexdigest() + "  LICENSE\n")

    def fetch(folder):
        command = [
            root / "scripts/fetch-wrist",
            tmp_path / folder,
            "--source",
            tmp_path,
            "--checksums",
            tmp_path / "sums",
        ]
        return subprocess.run(command, capture_output=True, text=True)

    assert "the terms" in fetch("good").stdout
    assert (tmp_path / "good/case.json").exists()
    (tmp_path / "LICENSE").write_text("other terms")
    assert "checksum" in fetch("bad").stderr
    assert not list((tmp_path / "bad").iterdir())
