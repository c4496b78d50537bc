"""The service that an export comes with, on a loopback port."""

import json
import runpy
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
import uvicorn

import labelspace
import toy
from labelspace.exported import serve
from labelspace.exported.predict import Model

pytestmark = pytest.mark.xdist_group("serve")


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    model = labelspace.TextClassifier(refit=False).fit(*toy.corpus("tree", (100,) * 4))
    return labelspace.export(model, tmp_path_factory.mktemp("export"))


@pytest.fixture(scope="module")
def port(export):
    app = runpy.run_path(str(export.folder / "serve.py"))["app"]
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0), backlog=64) as listening:
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        yield listening.getsockname()[1]
        server.should_exit = True
        thread.join()


def ask(port, body=None, path="/predict", **headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request("POST" if path == "/predict" else "GET", path, body, headers)
        reply = connection.getresponse()
        return reply.status, json.loads(reply.read())
    finally:
        connection.close()


def test_32_clients_at_once_get_a_single_clients_answers(export, port):
    texts = [text.replace(" ", "\n", 1) for text in toy.corpus("multilabel")[0]]
    options = [{}, {"precision": 0.9}, {"top_k": 3}, {"explain": True}]
    bodies = [{"texts": [*texts[n : n + 4], None], **options[n % 4]} for n in range(32)]
    model, together = Model(export), threading.Barrier(32)
    alone = [(200, {"version": export.version, "answers": model.predict(**b)}) for b in bodies]

    def ask_with_the_others(body):
        together.wait()
        return ask(port, body)

    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(ask_with_the_others, bodies)) == alone


def test_health_gives_the_version_and_the_limits(export, port):
    status, reply = ask(port, path="/health")
    assert (status, reply["status"], reply["version"]) == (200, "ok", export.version)
    assert reply["limits"]["bytes"] == serve.MAX_BYTES


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({"texts": ["a"] * 1001}, 413, "1,000 texts per request"),
        ({"texts": ["a"] * 51, "explain": True}, 413, "50 texts per request with explain"),
        ({"texts": "zest"}, 422, "texts: Input should be a valid array"),
        ({"texts": [], "precison": 0.9}, 422, "precison: Extra inputs"),
        ({"texts": ["a"], "precision": 95}, 422, "share below 1"),
        ({"texts": ["a"], "precision": 0.999}, 422, "cannot support"),
        ({"texts": ["a"], "top_k": 0}, 422, "at least 1"),
        ({"texts": [{"id": 1, "body": "a"}]}, 422, "no 'text'"),
        (b"zest \xff", 422, "Invalid JSON"),
    ],
)
def test_a_refusal_gives_its_reason_and_the_version(export, port, body, status, message):
    found, reply = ask(port, body)
    assert (found, reply["version"]) == (status, export.version) and message in reply["detail"]


def test_a_large_request_is_refused_before_it_is_read(port):
    announced = ask(port, b"", **{"Content-Length": str(10**10)})
    in_chunks = ask(port, iter([b" " * (serve.MAX_BYTES + 1)]))
    assert announced == in_chunks and announced[0] == 413
    assert "1,000,000 bytes" in announced[1]["detail"]


def test_it_listens_on_loopback_by_default(monkeypatch):
    started = {}
    monkeypatch.setattr(uvicorn, "run", lambda app, **options: started.update(options))
    monkeypatch.setattr("sys.argv", ["serve.py"])
    serve.main()
    assert started == {"host": "127.0.0.1", "port": 8000}
