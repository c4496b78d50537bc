"""`labelspace compare` from end to end, with the real workflow."""

import signal
import subprocess

import project
import toy
from labelspace import load
from labelspace.files import read_json
from project import call, write_csv


def numbered(kind="flat", sizes=(60, 30, 20, 14)):
    texts, labels = toy.corpus(kind, sizes)
    return [(f"{text} {n}", labels[n]) for n, text in enumerate(texts)]


def texts_learned(out):
    return read_json(out / "model/model.json")["statistics"]["texts"]


def has_processes(group):
    listed = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True).splitlines()
    return any(int(pgid) == group and state[0] != "Z" for pgid, state in map(str.split, listed))


def test_a_comparison_survives_signals_and_odd_names(tmp_path):
    """One folder goes through all of it, because each start of the workflow is slow."""
    rows = [
        (text, "|".join(path.replace(" > ", "/") for path in paths))
        for text, paths in numbered("multipath")
    ]
    file = write_csv(tmp_path / "export {final} $x.csv", rows, ("text {a}", "label"))
    out = tmp_path / "my {out}"
    out.mkdir()
    (out / "tokenize.py").write_text("raise SystemExit('This must not be imported.')")
    command = ["labelspace", "compare", file.name, "--text", "text {a}", "--out", out.name]
    command += ["--path-sep", "/", "--label-sep", "|", "--methods", "tfidf-linear"]
    command += ["--set", "tfidf-linear.cost=2", "--verbose"]

    with subprocess.Popen(command, cwd=tmp_path, env=project.environment()) as first:
        project.wait_for(lambda: first.poll() or list(out.glob("logs/compare/parse/*.log")))
        group = int((out / ".labelspace/workflow.lock").read_text())
        first.terminate()
    assert first.returncode == 128 + signal.SIGTERM
    project.wait_for(lambda: not has_processes(group), seconds=10)

    with subprocess.Popen(command, cwd=tmp_path, env=project.environment()) as second:
        project.wait_for(lambda: second.poll() or list(out.glob("logs/compare/split/*.log")))
        second.kill()
    output = call(tmp_path, *command)
    assert "Best method: tfidf-linear" in output and "scores are from before" in output
    assert texts_learned(out) == len(rows) and load(out).settings["cost"] == [2]
    assert "rule train:" in output
    assert load(out).predict(["apple cider nail anvil"]).tolist() == [
        ["fruit/apple", "tool/hammer"]
    ]

    unchanged = call(tmp_path, *command)
    assert "no new version" in unchanged and "rule train:" not in unchanged
