import hashlib
import subprocess


def test_an_installed_copy_runs_the_demo_and_builds_the_example(root, tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    prefix = tmp_path / "prefix"
    run("cmake", "--install", root / "build", "--prefix", prefix)
    assert "pelvis: trusted" in run(prefix / "bin/rayfit", "demo")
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
