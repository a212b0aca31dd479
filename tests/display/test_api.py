import asyncio
import http.client
import itertools
import json
import subprocess
import sys
from pathlib import Path

import aiohttp
import jsonschema
import pytest

from edge.display import api
from edge.display.streams import MOST_CLIENTS

ROOT = Path(__file__).parents[2]


def ask(appliance, method, path, body=None, token=True, source="127.0.0.1", **headers):
    if token:
        headers["Authorization"] = f"Bearer {appliance.token if token is True else token}"
    connection = http.client.HTTPConnection("127.0.0.1", appliance.port, 5, (source, 0))
    connection.request(method, path, body, headers)
    return connection.getresponse()


@pytest.mark.parametrize(
    "path",
    [
        "/api/targets",
        "/api/stream",
        "/api/video",
        "/api/log/export",
        "/page/app.js",
        "/api/pictures/1",
        "/x",
    ],
)
def test_nothing_but_the_login_page_is_served_without_the_token(appliance, path):
    assert ask(appliance, "GET", path, token=False).status == 401
    assert b"Access token" in ask(appliance, "GET", "/", token=False).read()


def test_the_token_is_private_and_guesses_are_limited(appliance):
    assert (appliance.state / "token").stat().st_mode & 0o077 == 0
    tokens = ["wrong"] * 6 + [True]
    assert [
        ask(appliance, "GET", "/api/targets", token=t, source="127.0.0.2").status for t in tokens
    ] == [401] * 5 + [429] * 2
    assert ask(appliance, "GET", "/api/targets", token=appliance.token.upper()).status == 200


def test_a_cookie_writes_only_from_our_own_page(appliance):
    cookie = ask(appliance, "GET", f"/?token={appliance.token}", token=False).getheader(
        "Set-Cookie"
    )
    assert "HttpOnly" in cookie and appliance.token not in cookie
    origins = [{"Origin": appliance.url}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {}]
    write = "POST", "/api/acknowledge", '{"alarm_id": "none"}', False
    assert [ask(appliance, *write, Cookie=cookie.split(";")[0], **o).status for o in origins] == [
        202,
        403,
        403,
        403,
    ]
    assert ask(appliance, "GET", "/api/stream", Origin="http://127.0.0.1:1").status == 403


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/api/profile", '{"profile": "off"}', 400),
        ("/api/acknowledge", "[", 400),
        ("/api/acknowledge", " " * 5000, 413),
        ("/api/lock", '{"box": [0.5, 0.5, 0.4, 0.6], "frame": 1}', 400),
        ("/api/log/export?from=soon", None, 400),
        ("/api/log/export?format=xls", None, 400),
        ("/api/log/pictures/..%2F/1", None, 404),
        ("/api/log/encounters?skip=-1", None, 400),
    ],
)
def test_bad_requests_are_refused(appliance, path, body, status):
    assert ask(appliance, "POST" if body else "GET", path, body).status == status


def test_snapshots_stream_whole_and_fit_the_shipped_schema(appliance):
    async def listen():
        async with aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {appliance.token}"}
        ) as session:
            streams = [
                await session.ws_connect(f"{appliance.url}/api/stream") for _ in range(MOST_CLIENTS)
            ]
            with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
                await session.ws_connect(f"{appliance.url}/api/stream")
            return [await streams[0].receive_json() for _ in range(5)]

    snapshots, schema = (
        asyncio.run(listen()),
        json.loads((ROOT / "docs/snapshot.schema.json").read_text()),
    )
    assert schema == api.schema()
    for earlier, later in itertools.pairwise(snapshots[1:]):
        jsonschema.validate(later, schema)
        assert later["sequence"] == earlier["sequence"] + 1 and len(later["targets"]) == 3
    assert later["targets"][0]["range_m"] is None and later["own"]["lat"] is None


def test_the_example_client_reconnects(appliance):
    command = [sys.executable, "-u", ROOT / "examples/client.py", appliance.url, appliance.token]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
        try:
            for words in ("camera seeing", "no lookout", "camera seeing"):
                assert any(words in client.stdout.readline() for _ in range(30))
                if words == "camera seeing":
                    appliance.workers()["display"].kill()
        finally:
            client.kill()
