import logging

import pytest
from pydantic import ValidationError

from hmax.server import ServerSettings
from tests.cli.running import run
from tests.waiting import eventually

KEY = "sésame-42"
GUARDED = [
    ("POST", "/v1/detect?model=nope&min_confidence=7"),
    ("POST", "/v1/explain"),
    ("POST", "/v1/preview"),
    ("GET", "/v1/models"),
    ("GET", "/v1/models/nope"),
    ("POST", "/v1/vision/detection"),
    ("POST", "/v1/vision/custom/nope"),
    ("POST", "/v1/vision/custom/list"),
]
OPEN = [
    "/",
    "/healthz",
    "/readyz",
    "/metrics",
    "/docs",
    "/v1/status/ping",
    "/v1/server/status/ping",
]


def test_without_the_key_nothing_is_learnt_of_the_models(start):
    http = start(api_key=KEY)
    for headers in ({}, {"X-API-Key": "wrong"}, {"Authorization": f"Basic {KEY}".encode()}):
        for method, path in GUARDED:
            reply = http.request(method, path, headers=headers)
            assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
            assert "blobs" not in reply.text
    assert all(http.get(path).is_success for path in OPEN)


def test_every_route_is_on_one_of_the_two_lists(http):
    listed = {path.partition("?")[0].replace("nope", "{name}") for _, path in GUARDED}
    assert set(http.get("/openapi.json").json()["paths"]) - set(OPEN) <= listed


def test_the_key_comes_from_the_environment_and_is_never_logged(start, photo, monkeypatch, caplog):
    monkeypatch.setenv("HMAX_API_KEY", KEY + "\n")
    caplog.set_level(logging.DEBUG, "hmax")
    http, image = start(), photo.read_bytes()
    for headers in ({"X-API-Key": KEY.encode()}, {"Authorization": f"bearer {KEY}".encode()}):
        assert http.post("/v1/detect", content=image, headers=headers).is_success
    form = {"api_key": KEY}
    assert http.post("/v1/vision/detection", data=form, files={"image": image}).is_success
    assert http.post("/v1/vision/custom/list", data=form).json()["models"] == ["blobs"]
    assert http.post("/v1/detect", params=form, content=image).status_code == 401
    eventually(lambda: "status=401" in caplog.text)
    assert "same-42" not in caplog.text + repr(ServerSettings())


def test_by_default_it_is_for_this_machine_and_no_other_site(http):
    assert ServerSettings().host == "127.0.0.1"
    reply = http.get("/v1/models", headers={"Origin": "https://app.example"})
    assert "Access-Control-Allow-Origin" not in reply.headers


def test_named_origins_may_call_it_and_read_its_errors(start):
    http = start(cors_origins="https://app.example/, http://localhost:3000", api_key=KEY)
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "x-api-key",
    }
    for origin, status in (("https://app.example", 200), ("https://other.example", 400)):
        assert (
            http.options("/v1/detect", headers={"Origin": origin, **asking}).status_code == status
        )
    refused = http.post("/v1/detect", headers={"Origin": "http://localhost:3000"})
    assert refused.headers["Access-Control-Allow-Origin"] == "http://localhost:3000"


def test_a_blank_key_does_not_open_the_server():
    with pytest.raises(ValidationError, match="only white space"):
        ServerSettings(api_key=" \n")


@pytest.mark.usefixtures("blobs")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cors-origins", "app.example"], "like https://"),
        (["--queue-requests", "0"], "queue_requests"),
        (["--default-model", "nope"], "the models are: blobs"),
    ],
)
def test_serve_names_a_bad_setting(arguments, message):
    assert message in run("serve", *arguments).stderr


@pytest.mark.parametrize(
    ("settings", "host", "status"),
    [
        ({}, "localhost:8000", 200),
        ({}, "[::1]:8000", 200),
        ({}, "other.example", 403),
        ({}, "127.0.0.1.other.example", 403),
        ({}, "localhost@other.example", 403),
        ({"allowed_hosts": "a.example,Proxy.example:443"}, "proxy.example.:8443", 200),
        ({"allowed_hosts": "*"}, "other.example", 200),
        ({"api_key": KEY}, "other.example", 200),
        ({"api_key": KEY, "allowed_hosts": "proxy.example"}, "other.example", 403),
        ({"host": "0.0.0.0"}, "hmax", 200),
    ],
)
def test_a_keyless_loopback_server_answers_only_to_its_own_names(start, settings, host, status):
    reply = start(**settings).get("/healthz", headers={"Host": host})
    assert (reply.status_code, "--allowed-hosts" in reply.text) == (status, status == 403)
