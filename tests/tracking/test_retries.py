import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from trpo_lab.tracking.backend import StoreError
from trpo_lab.tracking.client import ClientBackend


@pytest.fixture
def server():
    """Gives each of its `answers` in turn. None closes the connection instead."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            server.times.append(time.monotonic())
            if answer := server.answers.pop(0):
                self.send_response(answer[0])
                for header in answer[1].items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(json.dumps({"experiment_id": "7"}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.times, server.client = [], ClientBackend(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_request_is_repeated_after_a_429_when_the_server_says(server):
    server.answers = [(429, {}), (429, {"Retry-After": "2"}), (200, {})]
    server.client.create_experiment("name", None)
    assert server.times[2] - server.times[1] >= 2


@pytest.mark.parametrize("answer", [None, (504, {})])
def test_a_request_that_may_have_been_carried_out_is_not(server, answer):
    server.answers = [answer, (200, {})]
    with pytest.raises(StoreError):
        server.client.create_experiment("name", None)
    assert len(server.times) == 1
