"""What `kuhn-jax explore` does with a spot that it serves, and with saved solutions."""

import http.client
import json
import socket
import urllib.parse
from pathlib import Path

import pytest

import kuhn_jax as kj
from kuhn_jax.page.viewer import pages
from tests.page.spots import POLAR_RIVER, POLAR_TURN, command, serving


@pytest.fixture(scope="module")
def spot(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "turn.yaml"
    path.write_text(POLAR_TURN)
    return path


@pytest.fixture(scope="module")
def server(spot):
    """The host and the port of a server that runs in the spot's folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(spot.parent)
        with serving(spot, "--port", 0) as address:
            yield urllib.parse.urlsplit(address)


def ask(server, target, method="GET", **headers):
    connection = http.client.HTTPConnection(server.hostname, server.port, timeout=60)
    connection.request(method, target, headers=headers)
    reply = connection.getresponse()
    reply.text = reply.read().decode()
    connection.close()
    return reply


def test_it_shows_the_solution_that_explain_shows(server, spot, capsys):
    command("explain", spot, "--node", "check check 2s", "--json")
    explained = json.loads(capsys.readouterr().out)["node"]
    served = json.loads(ask(server, "/node?line=check+check+2s").text)
    for shown, expected in zip(served["actions"], explained["actions"], strict=True):
        assert shown["frequency"] == pytest.approx(expected["frequency"], abs=1e-4)
    for shown, expected in zip(served["ranges"], explained["players"], strict=True):
        assert shown["ev"] == pytest.approx(expected["ev"], abs=1e-2)


def test_it_answers_only_to_its_own_name(server):
    assert server.hostname == "127.0.0.1"
    for host in (server.netloc, f"localhost:{server.port}"):
        assert ask(server, "/", Host=host).status == 200
    for host in ("", "127.0.0.1", f"other.test:{server.port}", f"{server.netloc}.other.test"):
        for target in ("/", "/node"):
            reply = ask(server, target, Host=host)
            assert reply.status == 403 and "Ks9h" not in reply.text


def test_it_serves_nothing_else(server):
    for target in ("/turn.yaml", "/turn.npz", "/../turn.yaml", "/node/", "/start.js"):
        assert ask(server, target).status == 404
    for method in ("POST", "PUT", "OPTIONS"):
        assert ask(server, "/node", method).status == 501
    reply = ask(server, "/node", Origin="http://other.test")
    assert not any(name.lower().startswith("access-control") for name in reply.headers)
    assert reply.headers["Cross-Origin-Resource-Policy"] == "same-origin"


@pytest.mark.parametrize("line", ["fold", "check+check+Ks", "%ff%00", "<script>"])
def test_a_bad_line_is_refused_as_plain_text(server, line):
    reply = ask(server, f"/node?line={line}")
    assert reply.status == 404 and reply.headers.get_content_type() == "text/plain"


def test_a_busy_port_is_refused_before_any_solving(spot, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command("explore", spot, "--port", taken.getsockname()[1], status=2)
    assert "cannot listen on port" in capsys.readouterr().err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["kuhn", "--port", 0], "--port serves hold'em spots"),
        (["spot.yaml", "--port", 0, "--output", "page.html"], "give one of them"),
        (["spot.yaml", "--vary", "pot=1:2"], "no sliders"),
        (["spot.yaml", "--output", "spot.yaml"], "is an input"),
    ],
)
def test_refusals(arguments, message, capsys):
    Path("spot.yaml").write_text(POLAR_RIVER)
    command("explore", *arguments, status=2)
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_a_large_spot_is_saved_once_and_replaces_no_other_file(monkeypatch, capsys):
    monkeypatch.setattr(pages, "MOST_NODES", 0)
    Path("spot.yaml").write_text(POLAR_RIVER)
    Path("spot.npz").write_text("mine")
    written_at = set()
    for _ in range(2):
        command("explore", "spot.yaml", "--output", "page.html", "--no-open")
        assert 'kuhn-jax explore "spot-2.npz"' in capsys.readouterr().out
        written_at.add(Path("spot-2.npz").stat().st_mtime_ns)
    assert len(written_at) == 1 and Path("spot.npz").read_text() == "mine"

    Path("spot.yaml").write_text(POLAR_RIVER.replace("pot: 100", "pot: 50"))
    command("explore", "spot.yaml", "--output", "page.html", "--no-open")
    assert [kj.spot_report(name).pot for name in ("spot-2.npz", "spot-3.npz")] == [100, 50]


def test_without_a_browser_the_address_is_printed(monkeypatch, capsys):
    monkeypatch.setattr("webbrowser.open", lambda address: False)
    Path("spot.yaml").write_text(POLAR_RIVER)
    command("explore", "spot.yaml")
    assert f"Open {Path('spot.html').resolve().as_uri()}" in capsys.readouterr().out


@pytest.mark.slow
def test_a_saved_solution_of_another_game_is_read_and_judged(capsys):
    command("solve", "kuhn", "--iterations", 3, "--output", "rough.npz")
    command("explore", "rough.npz", "--no-open")
    assert "the solution in rough.npz falls short" in capsys.readouterr().err
    assert "King" in Path("rough.html").read_text("utf-8")
