"""Opening the comparison folders of earlier releases. Nothing else knows what they lack."""

from pathlib import Path

from labelspace.io.output_folder import SNAKEMAKE_TIMESTAMP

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
