import asyncio
import socket
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from ipmkit.cli.main import run
from ipmkit.explorer.latest import Latest
from ipmkit.explorer.server import listen
from tests.support.explorer import running

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def status(address, path, headers):
    connection = HTTPConnection(urlsplit(address).netloc, timeout=60)
    try:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status
    finally:
        connection.close()


def test_it_listens_on_loopback_only():
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_it_answers_its_own_page(address):
    assert status(address, "/", {"Origin": address.rstrip("/")}) == 200


@pytest.mark.parametrize(("path", "headers"), [("/", {}), ("/autoload.js", {}), ("/ws", UPGRADE)])
@pytest.mark.parametrize(
    "claim", [{"Origin": "http://other.invalid"}, {"Origin": "null"}, {"Host": "other.invalid"}]
)
def test_it_refuses_other_origins_and_names(address, path, headers, claim):
    assert status(address, path, headers | claim) == 403


def test_ctrl_c_ends_it_cleanly(capfd):
    with running() as (process, address):
        assert status(address, "/", {}) == 200
    assert process.returncode == 0
    assert capfd.readouterr().err == ""


def test_a_busy_port_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert run(["explore", "--no-browser", "--port", str(port)]) == 2
    assert f"cannot listen on port {port}" in capsys.readouterr().err


def test_a_missing_extra_is_named(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "bokeh", None)
    assert run(["explore", "--no-browser"]) == 2
    assert "pip install '.[explore]'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("names", "cause"), [("a", "two files or none"), ("ac", "c.csv"), ("ab", "no column")]
)
def test_files_that_cannot_be_shown_are_refused(tmp_path, capsys, names, cause):
    (tmp_path / "a.csv").write_text("height\n1.5\n2.5\n")
    (tmp_path / "b.csv").write_text("weight\n1.5\n2.5\n")
    paths = [str(tmp_path / f"{name}.csv") for name in names]
    assert run(["explore", "--no-browser", *paths]) == 2
    assert cause in capsys.readouterr().err


def test_inputs_that_were_overtaken_are_dropped():
    handled = []

    async def drag():
        started, free, finished = asyncio.Event(), asyncio.Event(), asyncio.Event()

        async def handle(position):
            handled.append(position)
            (finished if position == 49 else started).set()
            await free.wait()

        latest = Latest(handle)
        latest.submit(0)
        await started.wait()
        for position in range(1, 50):
            latest.submit(position)
            await asyncio.sleep(0)
        free.set()
        await finished.wait()

    asyncio.run(drag())
    assert handled == [0, 49]
