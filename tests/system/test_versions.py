"""Installs other than the pinned one: the lowest versions, and beside a user's own OpenCV."""

import subprocess
from pathlib import Path

import pytest

from tests.images.pictures import picture

ROOT = Path(__file__).parents[2]


@pytest.fixture
def python(tmp_path, monkeypatch):
    """Of an empty environment, which is the active one."""
    subprocess.run(["uv", "venv", "--quiet", tmp_path / "env"], check=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
    monkeypatch.chdir(ROOT)
    return tmp_path / "env/bin/python"


def uv_pip(*arguments):
    return subprocess.check_output(["uv", "pip", *arguments], text=True)


def test_the_lowest_versions_pass_the_tests(python, tmp_path, monkeypatch):
    uv_pip("install", "--resolution", "lowest-direct", "--all-extras", "-r", "pyproject.toml")
    (tmp_path / "lowest.txt").write_text(uv_pip("freeze"))
    uv_pip("install", "-c", tmp_path / "lowest.txt", "--editable", ".", "--group", "dev")
    monkeypatch.delenv("HMAX_DATA", raising=False)
    # Old packages use what their newest dependencies deprecate.
    subprocess.run([python, "-m", "pytest", "--quiet", "-o", "filterwarnings="], check=True)


def test_the_readmes_install_keeps_an_opencv_that_has_windows(python, tmp_path):
    uv_pip("install", "opencv-python")
    lines = (ROOT / "README.md").read_text().splitlines()
    (command,) = (line for line in lines if "--excludes" in line)
    subprocess.run(command, shell=True, check=True)
    assert "headless" not in uv_pip("freeze")
    picture().save(tmp_path / "car.png")
    code = (
        "import re, cv2, hmax;"
        "print(re.search(r'GUI: *(\\w+)', cv2.getBuildInformation())[1] != 'NONE',"
        " len(hmax.load('uiuc-car').detect('car.png').detections))"
    )
    assert subprocess.check_output([python, "-c", code], cwd=tmp_path).split() == [b"True", b"1"]
