"""Opening the comparison folders of earlier releases. Nothing else knows what they lack."""

from pathlib import Path
from typing import TYPE_CHECKING

from labelspace.automl.fit import add_seen
from labelspace.files import link
from labelspace.io.output_folder import SNAKEMAKE_TIMESTAMP
from labelspace.model.seen import SEEN, Seen
from labelspace.model.storage import is_intact

if TYPE_CHECKING:
    from labelspace.commands.comparison.folder import ComparisonFolder

_LEADERBOARD_START = b"dataset,method,metric,mean,std,seeds,published,"
_REPORT_STYLE = b"h2 { margin-top: 2.5rem; border-bottom: 2px solid #0072b2; }"


def published_without_state(model: Path, report: Path, leaderboard: Path) -> list[Path]:
    """Recognise by their content which of these came from a release that kept no state."""

    def holds(path: Path, signature: bytes) -> bool:
        return path.is_file() and signature in path.read_bytes()

    has_leaderboard = holds(leaderboard, _LEADERBOARD_START)
    is_ours = {
        leaderboard: has_leaderboard,
        report: holds(report, _REPORT_STYLE),
        model: has_leaderboard and (model / SNAKEMAKE_TIMESTAMP).exists(),
    }
    return [path for path in is_ours if is_ours[path]]


def add_seen_texts(folder: "ComparisonFolder") -> None:
    """Give a model of release 0.1 the record of its texts, while its run is still there.

    The next model cannot be compared with it otherwise. Its answers do not change.
    """
    model = folder.model
    if not (model / SEEN).exists() and is_intact(model) and (seen := Seen.find(model)):
        with folder.staging() as staged:
            link(model, staged / model.name)
            add_seen(staged / model.name, seen)
            folder.replace(staged)
