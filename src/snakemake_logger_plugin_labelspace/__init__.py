"""A Snakemake logger plugin that writes a run's events to a file, one JSON object per line.

`labelspace.scheduling.progress` shows them. Snakemake finds a plugin by the name of its top-level
package, and imports it at every start, so this imports nothing of labelspace.
"""

import json
from dataclasses import dataclass, field
from logging import WARNING, LogRecord
from pathlib import Path
from typing import Any, Optional

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from snakemake_interface_logger_plugins.settings import LogHandlerSettingsBase


@dataclass
class LogHandlerSettings(LogHandlerSettingsBase):
    # Snakemake reads this annotation, and understands only this way to write it.
    file: Optional[Path] = field(  # noqa: UP045
        default=None, metadata={"help": "The file that receives the events.", "required": True}
    )


def event_of(record: LogRecord) -> dict[str, Any] | None:
    """What a log record says about the run, or None if it is of no interest."""
    match vars(record):
        case {"job_seconds": seconds}:  # From `labelspace.scheduling.costs`.
            return {"event": "planned", "seconds": seconds}
        case {"event": LogEvent.JOB_INFO, "jobid": job, "rule_name": rule, "log": logs} as fields:
            wildcards = fields["wildcards"]
            return {"event": "started", "job": job, "rule": rule, "logs": logs, "of": wildcards}
        case {"event": LogEvent.JOB_FINISHED, "job_id": job}:
            return {"event": "finished", "job": job}
        case {"event": LogEvent.JOB_ERROR, "jobid": job, "log": logs, "rule_msg": message}:
            return {"event": "failed", "job": job, "logs": logs, "message": message or ""}
        case {"event": LogEvent.PROGRESS, "done": done, "total": total}:
            return {"event": "progress", "done": done, "total": total}
        case {"event": LogEvent.ERROR}:
            return {"event": "error", "message": record.getMessage()}
    if record.levelno == WARNING:
        return {"event": "warning", "message": record.getMessage()}
    return None


class LogHandler(LogHandlerBase):
    """Leaves Snakemake's own output as it is."""

    settings: LogHandlerSettings
    writes_to_stream = writes_to_file = needs_rulegraph = False
    has_filter = has_formatter = True

    def emit(self, record: LogRecord) -> None:
        if self.settings.file and (event := event_of(record)):
            with self.settings.file.open("a", encoding="utf-8") as file:
                print(json.dumps(event, default=str), file=file)
