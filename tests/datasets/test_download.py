"""Fetching and checking sources, against loopback servers."""

import hashlib
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import upstream
from labelspace import InputError, __version__
from labelspace.datasets import progress, transfer
from labelspace.datasets.availability import check_source
from labelspace.datasets.download import fetch
from labelspace.datasets.sources import Source, own_files
from labelspace.files import sha256

GOOD = "a;joy\nb;fear\n"


class Cutting(upstream.Quiet):
    def copyfile(self, source, target):
        target.write(source.read(6) if "cut" in self.path else source.read())


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(transfer, "RETRY_DELAYS", (0, 0))


@pytest.fixture
def host(tmp_path):
    for name, content in {
        "good": GOOD,
        "cut": GOOD,
        "page": "<html>Sign in</html>",
        "page.html": "<html>Sign in</html>",
        "short": "a;joy\n",
        "set/data.txt": GOOD,
    }.items():
        upstream.put(tmp_path / "host" / name, content)
    with upstream.serving(tmp_path / "host", Cutting) as address:
        yield address


def source(host, *names, **checks):
    file = {
        "path": "set/data.txt",
        "urls": [f"{host}/{name}" for name in names],
        "line": r".*;\w+",
        "rows": 2,
    }
    return Source(layouts=[[file | checks]])


def test_bad_answers_are_passed_over_with_a_message(host, tmp_path, caplog):
    assert fetch(source(host, "absent", "page", "short", "cut", "good"), tmp_path / "r") == [
        "set/data.txt"
    ]
    assert [path.read_text() for path in (tmp_path / "r/set").iterdir()] == [GOOD]
    assert (
        f"{host}/absent: the server answered 404 File not found. Trying {host}/page" in caplog.text
    )
    assert f"{host}/short: it has 1 rows, not 2. Trying {host}/cut" in caplog.text


def test_a_failed_mirror_and_a_failed_layout_are_named(host, tmp_path, caplog):
    first, second = source(host, "page", path="one.txt"), source(host, "good", path="two.txt")
    either = Source(layouts=[*first.layouts, *second.layouts])
    assert fetch(either, tmp_path / "r", mirror=host) == ["two.txt"]
    assert f"Could not use {host}/one.txt: the server answered 404" in caplog.text
    assert f"{host}/page: it does not hold the expected data. Trying {host}/two.txt" in caplog.text


@pytest.mark.parametrize(
    ("name", "checks"), [("page", {}), ("cut", {"rows": None}), ("good", {"sha256": "0" * 64})]
)
def test_a_failure_puts_nothing_in_place_and_says_what_to_put_where(host, tmp_path, name, checks):
    with pytest.raises(
        InputError, match=rf"(?s)/{name}: .*Put in place {tmp_path}/r/set/data.txt.*`demo`"
    ):
        fetch(source(host, name, **checks), tmp_path / "r")
    assert not (tmp_path / "r/set").exists()


def test_the_mirror_comes_first_and_checksums_hold(host, tmp_path):
    fetch(
        source(host, "absent", sha256=sha256(tmp_path / "host/good")),
        tmp_path / "r",
        mirror=host + "/",
    )
    assert (tmp_path / "r/set/data.txt").read_text() == GOOD


def test_an_address_may_have_a_checksum_of_its_own(host, tmp_path):
    checks = {"sha256": "0" * 64, "sha256_at": {f"{host}/good": sha256(tmp_path / "host/good")}}
    assert fetch(source(host, "good", **checks), tmp_path / "own") == ["set/data.txt"]
    assert fetch(source(host, "absent", **checks), tmp_path / "mirrored", mirror=host)
    with pytest.raises(InputError, match="SHA-256"):
        fetch(source(host, "set/data.txt", **checks), tmp_path / "other")


def test_a_users_file_is_taken_first_and_never_replaced(host, tmp_path, caplog):
    own = upstream.put(tmp_path / "r/mine.txt", "mine;joy\n")
    either = Source(
        layouts=[*source(host, "good").layouts, *source(host, "good", path="mine.txt").layouts]
    )
    assert fetch(either, tmp_path / "r") == ["mine.txt"]
    assert "upstream's has 2" in caplog.text
    own.write_text("<html>")
    with pytest.raises(InputError, match=r"mine\.txt cannot be used"):
        fetch(either, tmp_path / "r")
    assert own.read_text() == "<html>"


def test_every_shipped_layout_accepts_its_format(tmp_path):
    sources = upstream.everything(tmp_path / "host")
    with upstream.serving(tmp_path / "host") as address:
        for each in upstream.served_from(sources, address).values():
            for layout in each["layouts"]:
                names = [file["path"] for file in layout]
                if (tmp_path / "host" / names[0]).exists():
                    assert fetch(Source(layouts=[layout]), tmp_path / "r") == names


def test_a_users_folder_counts_as_in_place(tmp_path):
    assert fetch(own_files(str(tmp_path)), tmp_path / "r") == [str(tmp_path)]
    assert not (tmp_path / "r").exists()


class Flaky:
    """A server of one file. Each entry of `script` spoils one request, in turn.

    An entry is a status to answer with, or `slice(n)` to drop the connection after n bytes.
    """

    def __init__(self, *script, honours_range=True, sends_etag=True):
        self.content = b"".join(b"row %d;joy\n" % n for n in range(100))
        self.script, self.honours_range, self.sends_etag = list(script), honours_range, sends_etag
        self.requests = []

    @property
    def ranges(self):
        return [headers["Range"] for headers in self.requests]

    def __call__(self, request):
        self.requests.append(request.headers)
        fault = self.script.pop(0) if self.script else slice(None)
        if isinstance(fault, int):
            return fault, {}, b""
        status, body, size = 200, self.content, len(self.content)
        headers = {"ETag": f'"{hash(body)}"'} if self.sends_etag else {}
        if self.honours_range and request.headers["Range"]:
            start = int(request.headers["Range"].removeprefix("bytes=").rstrip("-"))
            if start >= size:
                return 416, {"Content-Range": f"bytes */{size}"}, b""
            status, body = 206, body[start:]
            headers["Content-Range"] = f"bytes {start}-{size - 1}/{size}"
        return status, headers | {"Content-Length": len(body)}, body[fault]


def fetched(address, root, **checks):
    (name,) = fetch(source(address, "file", rows=None, **checks), root)
    return (root / name).read_bytes()


@pytest.mark.parametrize(
    ("server", "ranges"),
    [
        (Flaky(503, 429), [None, None, None]),
        (Flaky(*[slice(50)] * 4), [None, *(f"bytes={n}-" for n in (50, 100, 150, 200))]),
        (Flaky(slice(50), honours_range=False), [None, "bytes=50-"]),
        (Flaky(slice(50), sends_etag=False), [None, None]),
    ],
    ids=["busy", "dropping", "ignores-range", "no-version"],
)
def test_temporary_failures_are_retried_and_resumed(server, ranges, tmp_path):
    with upstream.answering(server) as address:
        assert fetched(address, tmp_path) == server.content
    assert server.ranges == ranges
    assert {each["User-Agent"] for each in server.requests} == {f"labelspace/{__version__}"}


@pytest.mark.parametrize(("status", "requests"), [(403, 1), (500, 3)])
def test_a_refusal_is_not_retried_and_retries_end(status, requests, tmp_path):
    server = Flaky(*[status] * 9)
    with upstream.answering(server) as address, pytest.raises(InputError, match=str(status)):
        fetched(address, tmp_path)
    assert len(server.requests) == requests


@pytest.mark.parametrize(
    ("change", "ranges"),
    [
        (lambda content: content, ["bytes=50-"]),
        (lambda content: content.replace(b"row", b"new"), ["bytes=50-", None]),
        (lambda content: b"a;joy\n", ["bytes=50-", None]),
    ],
    ids=["same", "changed", "shorter"],
)
def test_a_later_run_resumes_unless_the_file_changed(change, ranges, tmp_path):
    server = Flaky(slice(50), 403)
    with upstream.answering(server) as address:
        with pytest.raises(InputError):
            fetched(address, tmp_path)
        server.content, server.requests = change(server.content), []
        assert fetched(address, tmp_path) == server.content
    assert server.ranges == ranges
    assert not list(tmp_path.glob(".downloads/*/*"))


def test_a_damaged_partial_file_is_fetched_again(tmp_path):
    server = Flaky(slice(50), 403, sends_etag=False)
    checksum = hashlib.sha256(server.content).hexdigest()
    with upstream.answering(server) as address:
        with pytest.raises(InputError):
            fetched(address, tmp_path, sha256=checksum)
        (partial,) = tmp_path.glob(".downloads/*/*.txt")
        partial.write_bytes(bytes(50))
        assert fetched(address, tmp_path, sha256=checksum) == server.content
    assert server.ranges[2:] == ["bytes=50-", None]


def test_simultaneous_fetches_download_once(tmp_path):
    server, ready = Flaky(slice(50)), threading.Barrier(4)

    def fetch_with_the_others(address):
        ready.wait()
        return fetched(address, tmp_path)

    with upstream.answering(server) as address, ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fetch_with_the_others, [address] * 4)) == {server.content}
    assert server.ranges == [None, "bytes=50-"]


def test_progress_in_a_log_is_plain_lines(tmp_path, monkeypatch, caplog, capsys):
    monkeypatch.setattr(progress, "SECONDS_PER_LOG_LINE", 0)
    with upstream.answering(Flaky()) as address, caplog.at_level(logging.INFO, "labelspace"):
        fetched(address, tmp_path)
    assert "set/data.txt: 100% 1.09k/1.09k" in caplog.text
    assert capsys.readouterr().err == ""


def test_a_check_asks_each_address_and_writes_nothing(host, tmp_path):
    check = check_source(source(host, "absent", "page.html", "good"), tmp_path / "r")
    assert (check.ok, check.in_place, check.bytes_to_download) == (True, False, len(GOOD))
    absent, page, good = check.addresses
    assert "404" in absent.error and "web page" in page.error and good.error is None
    assert not (tmp_path / "r").exists()
    failed = check_source(source(host, "absent", size=99), tmp_path / "r")
    assert (failed.ok, failed.bytes_to_download) == (False, 99)


def test_a_file_in_place_is_checked_without_the_network(tmp_path):
    server, own = Flaky(), upstream.put(tmp_path / "set/data.txt", GOOD)
    with upstream.answering(server) as address:
        check = check_source(source(address, "file"), tmp_path)
        assert (check.ok, check.in_place, check.bytes_to_download) == (True, True, 0)
        assert fetch(source(address, "file"), tmp_path) == ["set/data.txt"]
        own.write_text("<html>")
        assert not check_source(source(address, "file"), tmp_path).ok
    assert not server.requests
