"""Tiny files in the layouts of the public data sets, and loopback servers for them."""

import gzip
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import numpy as np
import pandas as pd

import toy
from labelspace.datasets.parsers.emotion import CLASSES
from labelspace.settings import PIPELINE, read_yaml

TOPIC_CODES = {
    "fruit": "CCAT",
    "tool": "ECAT",
    "apple": "C15",
    "lemon": "C17",
    "hammer": "E21",
    "saw": "E41",
}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content.encode() if isinstance(content, str) else content
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def emotion(root):
    """Both layouts."""
    words = ["apple", "lemon", "hammer", "saw", "green", "heavy"]
    for text_name, table_name, size in (
        ("train", "train", 60),
        ("val", "validation", 18),
        ("test", "test", 18),
    ):
        rows = [(f"{words[n % 6]}; {text_name} {n}", n % 6) for n in range(size)]
        put(
            root / f"emotion/{text_name}.txt", "".join(f"{text};{CLASSES[c]}\n" for text, c in rows)
        )
        pd.DataFrame(rows, columns=["text", "label"]).to_parquet(
            root / f"emotion/{table_name}.parquet"
        )


def marc(root):
    """All three layouts."""
    reviews = [(f"{'sour' if n % 5 < 2 else 'good'} thing\n\n{n}", n % 5 + 1) for n in range(300)]
    layouts = {
        "dataset_en_train.json": lambda text, stars: {
            "stars": str(stars),
            "review_body": text,
            "review_title": "T",
        },
        "setfit-train.jsonl": lambda text, stars: {"text": text, "label": stars - 1},
        "mteb-train.jsonl": lambda text, stars: {"text": f"T\n\n{text}", "label": stars - 1},
    }
    return [
        put(root / "marc" / name, "".join(json.dumps(record(*r)) + "\n" for r in reviews))
        for name, record in layouts.items()
    ]


def wos(root):
    """The archive, the archive around it, the sheet, and the sheet as text."""
    texts, labels = toy.corpus("tree", (30, 20, 15, 15))
    codes = {path: n for n, path in enumerate(toy.TOPICS)}
    rows = [
        (
            codes[path] // 2,
            codes[path] % 2,
            codes[path],
            *(f" {part} " for part in path.split(" > ")),
            "",
            text,
        )
        for text, path in zip(texts, labels, strict=True)
    ]
    frame, sheet = (
        pd.DataFrame(rows, columns=["Y1", "Y2", "Y", "Domain", "area", "keywords", "Abstract"]),
        io.BytesIO(),
    )
    frame.to_excel(sheet, index=False)
    archive = zipped({"WOS46985/Y.txt": "", "Meta-data/Data.xlsx": sheet.getvalue()})
    return [
        put(root / "wos/WebOfScience.zip", archive),
        put(root / "wos/9rw3vkcfy4-6.zip", zipped({"ReadMe.txt": "", "WebOfScience.zip": archive})),
        put(root / "wos/Data.xlsx", sheet.getvalue()),
        put(root / "wos/Data.txt", frame.to_csv(sep="\t", index=False)),
    ]


def rcv1(root):
    """The hierarchy, the topics and the five token files. E41 has no text in train."""
    texts, labels = toy.corpus("multipath", (90, 50, 30, 30))
    order = sorted(range(200), key=lambda n: "tool > saw" in labels[n])
    edges = [
        ("None", "Root"),
        ("Root", "CCAT"),
        ("Root", "ECAT"),
        ("CCAT", "C15"),
        ("CCAT", "C17"),
        ("ECAT", "E21"),
        ("ECAT", "E41"),
    ]
    hierarchy = "".join(
        f"parent: {a:7} child: {b:7} child-description: ABOUT {b}\n" for a, b in edges
    )
    topics = sorted(
        {
            (2286 + n, TOPIC_CODES[part])
            for n in order
            for path in labels[n]
            for part in path.split(" > ")
        }
    )
    parts = {"train": order[:120], **{f"test_pt{n}": order[120 + n :: 4] for n in range(4)}}
    return [
        put(root / "rcv1/rcv1.topics.hier.orig", hierarchy),
        put(
            root / "rcv1/rcv1-v2.topics.qrels.gz",
            "".join(f"{topic} {name} 1\n" for name, topic in topics),
        ),
        *(
            put(
                root / f"rcv1/lyrl2004_tokens_{name}.dat.gz",
                "".join(f".I {2286 + n}\n.W\n{texts[n]}\nthing\n\n" for n in rows),
            )
            for name, rows in parts.items()
        ),
    ]


def reuters_archive(path, ids):
    with tarfile.open(path, "w:xz") as archive:
        for name in ids:
            story = (
                '<?xml version="1.0" encoding="iso-8859-1"?>'
                f'<newsitem itemid="{name}"><title>T</title>'
                f"<headline>Café {name}</headline><text><p>One.</p><p>Two.</p></text></newsitem>"
            ).encode("latin-1")
            member = tarfile.TarInfo(f"rcv1/19960820/{name}newsML.xml")
            member.size = len(story)
            archive.addfile(member, io.BytesIO(story))
    return path


def benchmarks(root):
    """The sets of the `public` study. Each has 20 training texts for each of three classes."""

    def texts(split, size):
        return [(f'{("apple", "saw", "café")[n % 3]}, "{split}" {n}', n % 3) for n in range(size)]

    def csv(rows, **options):
        return pd.DataFrame(rows).to_csv(index=False, **options)

    train, valid, test = texts("train", 60), texts("valid", 9), texts("test", 12)
    intents = ["card_arrival", "Refund_not_showing_up", "reverted_card_payment?"]
    for name, rows in (("train", train), ("test", test)):
        queries = [(text.replace(", ", ",\n"), intents[c]) for text, c in rows]
        put(root / f"banking77/{name}.csv", csv(queries, header=["text", "category"]))

    parts = {}
    for name, rows in (("val", valid), ("train", train), ("test", test)):
        parts[name] = [(text, ["pay_bill", "timer"][c]) for text, c in rows if c < 2]
        parts[f"oos_{name}"] = [(text, "oos") for text, c in rows if c == 2]
    put(root / "clinc150-imbalanced/data_imbalanced.json", json.dumps(parts))
    domains = {"banking": ["pay_bill"], "utility": ["timer"]}
    put(root / "clinc150-imbalanced/domains.json", json.dumps(domains))

    for name, rows in (("train", train), ("dev", valid), ("test", test)):
        comments = [(text, ["0", "4,27", "27"][c], "ee84bjg") for text, c in rows]
        put(root / f"goemotions/{name}.tsv", csv(comments, sep="\t", header=False))

    labels = ["OTHER\tOTHER", "OFFENSE\tABUSE", "OFFENSE\tINSULT"]
    for name, rows in (("training", train), ("test", test)):
        tweets = "".join(f"{text}\t{labels[c]}\n" for text, c in rows)
        put(root / f"germeval2018/germeval2018.{name}.txt", tweets)

    leaves, questions = ["NUM:date", "NUM:dist", "LOC:city"], {}
    for name, rows in (("train", train), ("test", [*test, train[0]])):  # One text is in both.
        lines = "".join(f"{leaves[c]} {text}\n" for text, c in rows)
        questions[f"qc/{name}.txt"] = lines.encode("latin-1")
    put(root / "trec/qc.zip", zipped(questions))

    stories, index = {}, ""
    for folder, rows, first_id in (("test", test, 14826), ("training", train, 1)):
        for number, (text, c) in enumerate(rows, first_id):
            wrapped = text.replace(", ", ",\n  ") + "\n\n"
            stories[f"reuters/{folder}/{number}"] = wrapped.encode("latin-1")
            index += f"{folder}/{number} {['acq', 'nat-gas crude', 'crude'][c]}\n"
    put(root / "reuters90/reuters.zip", zipped({"reuters/cats.txt": index, **stories}))

    tags = {
        "hallmarks-of-cancer": ["< <NULL< ", "<Death--< ANDDeath--Necrosis", "<A--B-- AND C--<"],
        "chemical-exposure": [
            "<site comparisons--workplace< ",
            "<Marker--blood--workers AND marker--blood--",
            "<marker--< <routes--dust--children",
        ],
    }
    sources = read_yaml(PIPELINE / "config/sources.yaml")
    for parser, of_class in tags.items():
        (readme,) = sources[parser]["layouts"][0][0]["holds"]
        top, members = readme.partition("/")[0], {readme: ""}
        for name, rows, first_id in (
            ("train", train, 1),
            ("devel", valid, 101),
            ("test", test, 201),
        ):
            for number, (text, c) in enumerate(rows, first_id):
                members[f"{top}/text/{number}.txt"] = text.replace(", ", ",\n") + "\n"
                members[f"{top}/labels/{number}.txt"] = of_class[c]
            ids = range(first_id, first_id + len(rows))
            put(root / parser / f"{name}.txt", "".join(f"{number}\n" for number in ids))
        put(root / parser / "corpus.zip", zipped(members))


def everything(root):
    """Fill `root`. Returns the shipped sources."""
    for make in (emotion, marc, wos, rcv1, benchmarks):
        make(root)
    words, rng = [word for each in toy.TOPICS.values() for word in each], np.random.default_rng(0)
    vectors = "".join(
        f"{word} {' '.join(map(str, rng.normal(size=300).round(3)))}\n" for word in words
    )
    put(root / "glove/glove.6B.zip", zipped({"glove.6B.300d.txt": vectors}))
    put(root / "stopwords/stopwords.zip", zipped({"stopwords/english": "the\nthing\n"}))
    return read_yaml(PIPELINE / "config/sources.yaml")


def served_from(sources, address):
    """The sources, with each file's addresses replaced by one on the loopback server."""
    unchecked = dict.fromkeys(["sha256", "md5", "rows"])
    return {
        name: source
        | {
            "layouts": [
                [file | {"urls": [f"{address}/{file['path']}"]} | unchecked for file in layout]
                for layout in source["layouts"]
            ]
        }
        for name, source in sources.items()
    }


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def _listening(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def serving(folder, handler=Quiet):
    """Serve the files in `folder`. The context manager yields the server's address."""
    return _listening(partial(handler, directory=folder))


def answering(answer):
    """Serve `answer(request)`, which returns a status, a dictionary of headers and a body.

    A `Content-Length` header beyond the body's length looks like a dropped connection.
    """

    class Handler(BaseHTTPRequestHandler):
        log_message = Quiet.log_message

        def do_GET(self):
            status, headers, body = answer(self)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

    return _listening(Handler)


def hub(repositories, requests):
    """Imitate the Hugging Face Hub, for `HF_ENDPOINT`, and append each request to `requests`.

    `repositories` maps `OWNER/NAME` (or `datasets/OWNER/NAME`) to revisions, each revision to file
    names, and each name to its bytes. The commit of a revision is `commit_of(revision)`.
    """

    def answer(request):
        path = unquote(urlsplit(request.path).path).lstrip("/")
        requests.append((request.command, path, request.headers))
        is_listing = path.startswith("api/models/")
        if is_listing:
            name, _, revision = path.removeprefix("api/models/").partition("/revision/")
        else:
            name, _, rest = path.partition("/resolve/")
            revision, _, filename = rest.partition("/")
        if name not in repositories:
            return 404, {"X-Error-Code": "RepoNotFound"}, b""
        found = [key for key in repositories[name] if (revision or "main") in (key, commit_of(key))]
        if not found:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        commit, files = commit_of(found[0]), repositories[name][found[0]]
        if is_listing:
            siblings = [{"rfilename": key, "size": len(body)} for key, body in files.items()]
            return 200, {}, json.dumps({"id": name, "sha": commit, "siblings": siblings}).encode()
        if filename not in files:
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, b""
        etag = hashlib.sha1(files[filename]).hexdigest()
        return 200, {"X-Repo-Commit": commit, "ETag": f'"{etag}"'}, files[filename]

    return answering(answer)


def commit_of(revision):
    return hashlib.sha1(revision.encode()).hexdigest()
