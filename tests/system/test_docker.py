"""Build the image, start it and post a picture, with neither a Docker engine nor a registry.

debootstrap makes the base from this machine's Debian source, and buildah builds and runs.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

import hmax
from benchmarks.serving import serving
from tests.images.pictures import picture

ROOT = Path(__file__).parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hmax-ci"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
RELEASE = "bookworm"
LOOPBACK = {"HMAX_HOST": "127.0.0.1"}


def output(*command):
    return subprocess.check_output(list(map(str, command)), text=True).strip()


def base_folder():
    folder, finished = CACHE / RELEASE, CACHE / f"{RELEASE}.finished"
    if not finished.exists():
        sources = output("apt-get", "indextargets", "--format", "$(RELEASE) $(REPO_URI)")
        source = dict(line.split() for line in sources.splitlines())[RELEASE]
        shutil.rmtree(folder, ignore_errors=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        packages = "--include=python3,python3-venv,ca-certificates"
        output("debootstrap", "--variant=minbase", packages, RELEASE, folder, source)
        finished.touch()
    return folder


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    """The command, with a storage of its own that holds the container `hmax`."""
    storage = tmp_path_factory.mktemp("containers")
    command = ["env", "BUILDAH_ISOLATION=chroot", "STORAGE_DRIVER=vfs", "buildah"]
    command += ["--root", storage / "root", "--runroot", storage / "run"]
    try:
        base = output(*command, "from", "scratch")
        output(*command, "add", "--quiet", base, base_folder(), "/")
        output(*command, "add", "--quiet", base, CERTIFICATES, CERTIFICATES)  # trust as the host
        path = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        output(*command, "config", "--env", path, "--env", f"PIP_CERT={CERTIFICATES}", base)
        output(*command, "commit", "--quiet", "--rm", base, "localhost/base")
        options = ["--format", "docker", "--build-arg", "BASE_IMAGE=localhost/base", "--pull-never"]
        output(*command, "build", *options, "-f", ROOT / "docker/Dockerfile", "-t", "hmax", ROOT)
        output(*command, "from", "--pull-never", "--name", "hmax", "localhost/hmax")
        yield command
    finally:
        shutil.rmtree(storage)


@pytest.fixture(scope="module")
def config(buildah):
    return json.loads(output(*buildah, "inspect", "hmax"))["Docker"]["config"]


@pytest.fixture
def locked_down(buildah, tmp_path):
    """Runs a command as a user that the image does not know, with nowhere to write."""
    (tmp_path / "empty").mkdir()
    (tmp_path / "models").mkdir()
    hmax.load("uiuc-car").save(tmp_path / "models/mine.safetensors")
    volumes = [f"{tmp_path}/empty:{folder}:ro" for folder in ("/tmp", "/var/tmp", "/run/lock")]
    options = [f"--volume={volume}" for volume in (*volumes, f"{tmp_path}/models:/models:ro")]

    def command(*words, **env):
        # The container shares this machine's network, so it must stay on loopback.
        variables = [f"--env={name}={value}" for name, value in (env | LOOPBACK).items()]
        return [
            *buildah,
            "run",
            "--user",
            "54321:54321",
            *options,
            *variables,
            "hmax",
            "--",
            *words,
        ]

    return command


def test_the_image_is_set_up_for_production(config):
    assert config["User"].partition(":")[0] not in ("", "0", "root")
    assert (config["Entrypoint"], config["Cmd"]) == (["hmax"], ["serve"])
    assert "/models" in config["Volumes"]


def test_the_locked_down_user_can_write_nowhere(locked_down):
    find = "find / -xdev ! -readable -prune -o -writable \\( -type d -o -type f \\) -print"
    assert set(output(*locked_down("sh", "-c", find)).split()) <= {"/dev", "/dev/shm", "/proc"}


@pytest.mark.parametrize("cpu", [{}, {"NUMBA_CPU_NAME": "generic"}], ids=["this CPU", "another"])
def test_it_starts_and_detects(locked_down, config, cpu, capsys):
    (expected,) = hmax.load("uiuc-car").detect(picture()).detections
    health_check = config["Healthcheck"]["Test"][1:]
    with serving(command=locked_down("hmax", **cpu)) as server:
        with capsys.disabled():
            print(f"\nReady after {server.seconds_to_ready:.1f} s {cpu or ''}")
        for name in ("uiuc-car", "mine"):
            with hmax.Client(server.url, model=name) as client:
                (found,) = client.detect(picture()).detections
                assert dict(found.box) == pytest.approx(dict(expected.box), abs=0.5)
                served = {card.name for card in client.models()}
        assert served == {"mine", *(path.stem for path in ROOT.glob("model_store/*.safetensors"))}
        output(*locked_down(*health_check, HMAX_PORT=server.port))


CACHE_HITS_AND_MISSES = """
import gc, hmax.models.store
store = hmax.models.store.ModelStore()
for name in store.names():
    store.load(name).detect("/models/car.png", min_confidence=0)
stats = [thing.stats for thing in gc.get_objects() if type(thing).__name__ == "CPUDispatcher"]
print(sum(len(s.cache_hits) for s in stats), sum(len(s.cache_misses) for s in stats))
"""


def test_nothing_is_compiled_on_the_cpu_that_built_it(locked_down, tmp_path):
    picture().save(tmp_path / "models/car.png")
    hits, misses = map(int, output(*locked_down("python", "-c", CACHE_HITS_AND_MISSES)).split())
    assert hits > misses == 0


def test_the_manifests_are_valid():
    output("uvx", "--quiet", "kubernetes-validate", "--strict", ROOT / "docker/kubernetes.yaml")
    compose = ROOT / "docker/compose.yaml"
    output("uvx", "--quiet", "check-jsonschema", "--builtin-schema", "vendor.compose-spec", compose)
    build = yaml.safe_load(compose.read_text())["services"]["hmax"]["build"]
    assert (compose.parent / build["context"] / build["dockerfile"]).is_file()
