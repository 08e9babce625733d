"""A server for one solved spot. It has two things to give: the page, and a node of it.

It listens on loopback only. A site that points its own name at 127.0.0.1 could still get a browser
to ask it, so it also refuses every request that is addressed to another host name.
"""

import contextlib
import http.server
import os
import socketserver
import threading
import urllib.parse
from http import HTTPStatus
from typing import Any, NamedTuple

from kuhn_jax.analysis.holdem.report import SpotReport
from kuhn_jax.core.errors import InputError
from kuhn_jax.page.viewer import pages
from kuhn_jax.page.viewer.nodes import node_record

_LOOPBACK = "127.0.0.1"
_HTTP_PORT = 80
_HEADERS = {
    "Cache-Control": "no-store",  # The same port may serve another spot tomorrow.
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Reply(NamedTuple):
    status: HTTPStatus
    body: bytes
    content_type: str = "text/plain; charset=utf-8"


class SpotServer(socketserver.ThreadingTCPServer):
    """Serves one spot. Call `show` with the solved spot, and then `serve_forever`.

    It takes its port at once, so that a busy port is found before any solving. Port 0 stands for
    any free one.
    """

    daemon_threads = True
    # This lets a new server take the port of one that has just ended. On Windows it would also
    # let it take the port of one that still runs.
    allow_reuse_address = os.name != "nt"

    def __init__(self, port: int = 0) -> None:
        try:
            super().__init__((_LOOPBACK, port), _Handler)
        except OSError as error:
            raise InputError(f"cannot listen on port {port}: {error.strerror}") from None
        port = self.server_address[1]
        self.address = f"http://{_LOOPBACK}:{port}/"
        self._own_hosts = {f"{_LOOPBACK}:{port}", f"localhost:{port}"}
        if port == _HTTP_PORT:  # A browser leaves this port out of the Host header.
            self._own_hosts |= {_LOOPBACK, "localhost"}
        self._one_at_a_time = threading.Lock()  # A report fills its caches as it is asked.

    def show(self, title: str, report: SpotReport) -> None:
        self._report = report
        self._page = pages.served_page(title, report).encode()

    def reply(self, hosts: list[str], target: str) -> Reply:
        """The answer to a request with these `Host` headers. `target` is its path and query."""
        if len(hosts) != 1 or hosts[0].lower() not in self._own_hosts:
            return Reply(HTTPStatus.FORBIDDEN, f"Open {self.address} instead.".encode())
        path, _, query = target.partition("?")
        if path == "/":
            return Reply(HTTPStatus.OK, self._page, "text/html; charset=utf-8")
        if path == "/node":
            return self._node(dict(urllib.parse.parse_qsl(query)).get("line", ""))
        return Reply(HTTPStatus.NOT_FOUND, b"There is nothing here.")

    def _node(self, line: str) -> Reply:
        try:
            with self._one_at_a_time:
                record = node_record(self._report, line)
        except InputError as error:
            return Reply(HTTPStatus.NOT_FOUND, str(error).encode())
        return Reply(HTTPStatus.OK, pages.as_json(record), "application/json")


class _Handler(http.server.BaseHTTPRequestHandler):
    server: SpotServer
    timeout = 60  # Seconds for which a connection may stay silent.

    def do_GET(self) -> None:
        reply = self.server.reply(self.headers.get_all("Host", []), self.path)
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(reply.body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    def handle(self) -> None:
        # A browser hangs up when its user moves on, and that is no error.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged, so the address stays in view in the terminal."""
