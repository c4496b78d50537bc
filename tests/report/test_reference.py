"""The committed records, and the docs that quote them."""

import re
import shutil

import pytest

from labelspace.commands import rebuild
from labelspace.files import checksums, read_json
from project import ROOT

REFERENCE = ROOT / "results/reference"
PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted(ROOT.glob("docs/*.md"))]


def scores(text):
    return set(re.findall(r"\| \**([-+]?\d+\.\d+[^|*]*?)\** (?=\|)", text))


@pytest.mark.parametrize("page", ["docs/results.md", "docs/public.md"])
def test_the_pages_of_results_show_the_recorded_scores(page):
    recorded = scores("".join(path.read_text() for path in REFERENCE.glob("*/tables/*.md")))
    shown = {cell for cell in scores((ROOT / page).read_text()) if not cell.endswith(" GB")}
    assert len(shown) > 100 and shown <= recorded


def test_every_record_has_its_provenance():
    records = [read_json(run / "run.json") for run in REFERENCE.glob("*/runs/*/*/seed-*")]
    assert records and all(each["format"] == 1 and each["hardware"]["cpu"] for each in records)
    assert all(re.fullmatch("[0-9a-f]{40}", each["commit"]) for each in records)


@pytest.mark.parametrize("study", ["public", "subsets"])
def test_the_records_alone_give_the_committed_tables_and_figures(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy, committed = tmp_path / "results/reference" / study, REFERENCE / study
    shutil.copytree(committed, copy, ignore=shutil.ignore_patterns("tables", "figures"))
    rebuild.main()
    assert checksums(copy / "tables") == checksums(committed / "tables")
    # A figure's bytes depend on the versions of matplotlib and FreeType.
    assert checksums(copy / "figures").keys() == checksums(committed / "figures").keys()


def test_every_record_holds_the_metrics_of_its_own_run():
    for run in REFERENCE.glob("*/runs/*/*/seed-*"):
        scored = read_json(run / "metrics.json")["valid"]["macro_f1"]
        assert scored == pytest.approx(read_json(run / "run.json")["valid"]["macro_f1"]), run


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
