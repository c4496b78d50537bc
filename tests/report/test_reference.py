"""The committed records, and the docs that quote them."""

import re
import shutil

import pytest

from labelspace.commands import rebuild
from labelspace.files import checksums, read_json
from project import ROOT

REFERENCE = ROOT / "results/reference/subsets"
PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted(ROOT.glob("docs/*.md"))]


def scores(text):
    return set(re.findall(r"\| \**([-+]?\d+\.\d+[^|*]*?)\** (?=\|)", text))


def test_the_results_page_shows_the_recorded_scores():
    recorded = scores("".join(path.read_text() for path in REFERENCE.glob("tables/*.md")))
    shown = scores((ROOT / "docs/results.md").read_text())
    assert len(shown) > 100 and shown <= recorded


def test_every_record_has_its_provenance():
    records = [read_json(run / "run.json") for run in REFERENCE.glob("runs/*/*/seed-*")]
    assert records and all(each["format"] == 1 and each["hardware"]["cpu"] for each in records)
    assert all(re.fullmatch("[0-9a-f]{40}", each["commit"]) for each in records)


def test_the_records_alone_give_the_committed_tables_and_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy = tmp_path / "results/reference/subsets"
    shutil.copytree(REFERENCE, copy, ignore=shutil.ignore_patterns("tables", "figures"))
    rebuild.main()
    assert checksums(copy / "tables") == checksums(REFERENCE / "tables")
    # A figure's bytes depend on the versions of matplotlib and FreeType.
    assert checksums(copy / "figures").keys() == checksums(REFERENCE / "figures").keys()


def test_every_record_holds_the_metrics_of_its_own_run():
    for run in REFERENCE.glob("runs/*/*/seed-*"):
        scored = read_json(run / "metrics.json")["valid"]["macro_f1"]
        assert scored == pytest.approx(read_json(run / "run.json")["valid"]["macro_f1"]), run


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
