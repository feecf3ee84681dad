"""Two servers behind nginx, with the configuration that docker/ ships."""

import itertools
from pathlib import Path

from benchmarks.serving import serving
from benchmarks.traffic import one_by_one, send
from tests.system.processes import free_port, running
from tests.waiting import eventually

SITE = Path(__file__).parents[2] / "docker/nginx.conf"


def test_killing_one_replica_under_load_fails_no_request(detections, tmp_path):
    with serving("--threads", 1) as first, serving("--threads", 1) as second:
        port, site = free_port(), SITE.read_text()
        for written, real in {8000: port, 8001: first.port, 8002: second.port}.items():
            site = site.replace(f":{written}", f":{real}")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; pid pid; events {{}} http {{ access_log off; {folders} {site} }}"
        )
        serial, answered = one_by_one(second.port, detections), itertools.count()

        def kill_midway():
            if next(answered) == 300:
                first.process.kill()
            return False

        with running("nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "errors.log"):
            eventually((tmp_path / "pid").exists)
            tally = send(port, detections, 16, count=900, until=kill_midway)
        assert first.log().count("method=POST") > 50
        assert first.process.poll() == -9
    assert tally.statuses == {200: 900}
    assert tally.differences(serial) == 0
    assert "upstream" in (tmp_path / "errors.log").read_text()
