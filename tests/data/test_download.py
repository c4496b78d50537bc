import os
import shutil

import pytest

import upstream
from labelspace import InputError
from labelspace.data.download import _addresses, fetch
from labelspace.data.sources import File, Source, own_files, receipt, write_receipt
from labelspace.features.transformer import open_pretrained
from labelspace.files import sha256
from labelspace.methods.base.tokens import EncoderSettings

GOOD = "a;joy\nb;fear\n"


class Cutting(upstream.Quiet):
    def copyfile(self, source, target):
        target.write(source.read(6) if "cut" in self.path else source.read())


@pytest.fixture
def host(tmp_path):
    for name, content in {
        "good": GOOD,
        "cut": GOOD,
        "page": "<html>Sign in</html>",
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


def test_bad_answers_are_passed_over(host, tmp_path):
    assert fetch(source(host, "absent", "page", "short", "cut", "good"), tmp_path / "r") == [
        "set/data.txt"
    ]
    assert [path.read_text() for path in (tmp_path / "r/set").iterdir()] == [GOOD]


@pytest.mark.parametrize(
    ("name", "checks"), [("page", {}), ("cut", {"rows": None}), ("good", {"sha256": "0" * 64})]
)
def test_a_failure_leaves_nothing_and_says_what_to_put_where(host, tmp_path, name, checks):
    with pytest.raises(
        InputError, match=rf"(?s)/{name}: .*Put in place {tmp_path}/r/set/data.txt.*`demo`"
    ):
        fetch(source(host, name, **checks), tmp_path / "r")
    assert not [path for path in (tmp_path / "r").rglob("*") if path.is_file()]


def test_the_mirror_comes_first_and_checksums_hold(host, tmp_path):
    fetch(
        source(host, "absent", sha256=sha256(tmp_path / "host/good")),
        tmp_path / "r",
        mirror=host + "/",
    )
    assert (tmp_path / "r/set/data.txt").read_text() == GOOD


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


def test_hub_addresses_keep_their_revision():
    (address,) = _addresses(File(path="x", urls=["hf://datasets/org/set@abc/en/train.jsonl"]), None)
    assert address.endswith("/datasets/org/set/resolve/abc/en/train.jsonl")


def test_a_receipt_changes_with_content_alone(tmp_path):
    file, mine, folder = (
        upstream.put(tmp_path / "t.csv", "one"),
        own_files("t.csv"),
        tmp_path / "receipts",
    )
    write_receipt(mine, tmp_path, [], receipt(mine, tmp_path, folder))
    os.utime(file, (1, 1))
    assert receipt(mine, tmp_path, folder).exists()
    file.write_text("two")
    assert not receipt(mine, tmp_path, folder).exists()


@pytest.fixture
def old_style_encoder(encoder, tmp_path):
    """The layout of the LSCL paper's BERT: a configuration, pickled weights and a vocabulary."""
    import torch

    model, tokenizer = open_pretrained(encoder)
    vocabulary = tokenizer.get_vocab()
    folder = upstream.put(
        tmp_path / "bert/vocab.txt", "\n".join(sorted(vocabulary, key=vocabulary.get))
    ).parent
    shutil.copy(encoder / "config.json", folder)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    return folder


def test_an_old_style_encoder_loads_and_cuts_long_texts(old_style_encoder, tmp_path):
    from labelspace.data.resources import Resources

    states = (
        EncoderSettings(encoder=str(old_style_encoder), max_tokens=9999).states().at(tmp_path / "f")
    )
    states.fit([], Resources(tmp_path))
    found = states.transform(["apple " * 2000, "apple"])
    assert (found.lengths.tolist(), found.values.dtype) == ([510, 3], "float16")


def test_an_encoder_without_its_vocabulary_is_refused(old_style_encoder):
    (old_style_encoder / "vocab.txt").unlink()
    with pytest.raises(InputError, match=r"vocab\.txt"):
        open_pretrained(old_style_encoder)
