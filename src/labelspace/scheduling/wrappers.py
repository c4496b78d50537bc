"""Stands between Snakemake's Slurm plugins and Slurm, to mend what would end or hang a run.

The plugins call `sbatch`, `squeue`, `sacct` and `srun` by name. `install` puts the scripts of those
names in `workflow/bin/` first on the PATH, and they call `main`. So this holds under any profile.

- `sbatch` lowers a request to Slurm's limits, and waits while the user's submit limit is reached.
- `squeue` and `sacct` requeue a job that was preempted, or that ran out of time after it had saved
  progress. They report any other job that has ended in a state that the plugin knows as failed.
- `srun` gets back the variables by which it finds Slurm's configuration.

Calls that do not come from the plugins pass through unchanged.
"""

import atexit
import os
import re
import signal
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path
from typing import Any, NoReturn

from labelspace.files import digest, read_json, remove, write_json, write_text
from labelspace.scheduling.limits import Limits, ask, read_limits
from labelspace.scheduling.resuming import NOTES_VARIABLE, made_progress, notes_folder

LOG = Path("logs", "slurm.log")
CONFIG_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER")
INTERRUPTED = ("TIMEOUT", "PREEMPTED", "NODE_FAIL")
SUBMIT_LIMIT = re.compile(r"\w*(Max|Grp)Submit\w*")
MAX_SECONDS_BETWEEN_SUBMISSIONS = 60
_STATUS_FORMATS = {"--format=%i|%T", "--format=JobIdRaw,State"}


def install(scripts: Path, notes: Path, inside_job: bool) -> None:
    """Have this Snakemake call the wrappers.

    Args:
        scripts: The folder `workflow/bin`.
        notes: A new folder, on shared storage, for notes on this run's jobs.
        inside_job: Whether this Snakemake runs inside one of those jobs.
    """
    for name in os.environ.keys() & CONFIG_VARIABLES:
        os.environ[f"LABELSPACE_{name}"] = os.environ[name]
    os.environ["PATH"] = f"{scripts}{os.pathsep}{os.environ['PATH']}"
    if inside_job:
        return
    if "SLURM_JOB_ID" in os.environ:  # The plugin would remove these, and the configuration's too.
        for name in [each for each in os.environ if each.startswith("SLURM_")]:
            if name not in CONFIG_VARIABLES:
                del os.environ[name]
    os.environ.update({"LABELSPACE_PYTHON": sys.executable, NOTES_VARIABLE: str(notes.absolute())})
    atexit.register(_finish, notes)

    def interrupt(number: int, frame: Any) -> None:
        """The plugin goes on with the submissions that it has lined up, and never cancels them."""
        write_text(notes / "stopped", "")
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)


def _finish(notes: Path) -> None:
    """The plugin does not cancel a job that it was submitting or polling when it was stopped."""
    for note in notes.glob("*.job-name") if (notes / "stopped").exists() else ():
        ask("scancel", f"--name={note.stem}")
    remove(notes)


def _log(message: str) -> None:
    """The plugin hides what Slurm's commands print, so this goes to a file."""
    LOG.parent.mkdir(exist_ok=True)
    with LOG.open("a", encoding="utf-8") as file:
        print(time.strftime("%Y-%m-%d %H:%M:%S"), message, file=file)


def _option(arguments: list[str], name: str) -> str:
    """The last value that an option is given, as `-p gpu` or as `--qos=long`."""
    words = [word for each in arguments for word in each.split("=", 1)]
    values = [value for word, value in pairwise(words) if word == name]
    return values[-1] if values else ""


def _limits_on(arguments: list[str]) -> Limits:
    """The limits on the job that `sbatch` is asked for. Slurm is asked once per run."""
    partition, account, qos = (_option(arguments, name) for name in ("-p", "-A", "--qos"))
    if not partition or "--clusters" in arguments:
        return Limits(account=account)
    note = notes_folder() / f"{digest([partition, account, qos])}.limits"
    if note.exists():
        return Limits(*read_json(note))
    limits = read_limits(partition, account, qos)
    if limits.megabytes:  # Otherwise Slurm did not answer.
        write_json(note, limits)
    return limits


def within_limits(arguments: list[str], limits: Limits) -> list[str]:
    """The arguments of `sbatch`, with the time and the memory lowered to the limits."""
    lowered = list(arguments)
    for option, limit, unit in (
        ("-t", limits.minutes, "minutes"),
        ("--mem", limits.megabytes, "MB"),
    ):
        asked = _option(arguments, option)
        if limit and option in arguments and asked.isdigit() and int(asked) > limit:
            lowered[arguments.index(option) + 1] = str(limit)
            _log(f"{_option(arguments, '--comment')} gets {limit} {unit}, in place of {asked}.")
    return lowered


def _jobs_count_against(limit: str, account: str) -> bool:
    """Whether a submit limit is taken up by jobs that will end. If not, it allows none at all."""
    is_shared = "Grp" in limit or "PerAccount" in limit
    whose = f"--account={account}" if is_shared and account else "--me"
    return bool(ask("squeue", "--noheader", "--format=%i", whose))


def submit(arguments: list[str]) -> subprocess.CompletedProcess[str]:
    """Call `sbatch`, as often as it takes for there to be room under the submit limits."""
    write_text(notes_folder() / f"{_option(arguments, '--job-name')}.job-name", "")
    limits = _limits_on(arguments)
    command = ["sbatch", *within_limits(arguments, limits)]
    script = sys.stdin.read() if "/dev/stdin" in arguments else ""
    pause, queue_was_empty = 0, False
    while not (notes_folder() / "stopped").exists():
        done = subprocess.run(command, input=script, capture_output=True, text=True)
        limit = SUBMIT_LIMIT.search(done.stderr)
        if not done.returncode or not limit or queue_was_empty:
            return done
        if not pause:
            _log(f"{_option(arguments, '--comment')} waits for room under {limit[0]}.")
        pause = min(pause + 2, MAX_SECONDS_BETWEEN_SUBMISSIONS)
        for _ in range(pause):
            time.sleep(0 if (notes_folder() / "stopped").exists() else 1)
        queue_was_empty = not _jobs_count_against(limit[0], limits.account)
    return subprocess.CompletedProcess(command, 1, "", "The run has been stopped.\n")


def _state_now(job: str) -> str:
    """The controller's word on a job, which accounting lags behind. Empty if it is forgotten."""
    return "".join(ask("squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={job}"))


def settle(job: str, state: str) -> str:
    """Requeue an interrupted job if it should go on, and return the state to tell the plugin.

    The plugin waits for ever for a job that is `PREEMPTED`, `NODE_FAIL` or `CANCELLED by UID`.
    """
    state = state.partition(" ")[0]
    if state not in INTERRUPTED:
        return state
    given_up = notes_folder() / f"{job}.given-up"
    if not given_up.exists():
        should_go_on = _state_now(job) in INTERRUPTED and (
            state == "PREEMPTED" or made_progress(job)
        )
        if should_go_on:
            ask("scontrol", "requeue", job)
        if (now := _state_now(job)) not in ("", *INTERRUPTED):
            if should_go_on:
                _log(f"Job {job} ended as {state}, and is requeued to go on from its checkpoint.")
            return now
        _log(f"Job {job} ended as {state}, and that counts as a failed attempt.")
        write_text(given_up, "")  # Snakemake's next attempt is a new job, so this one must rest.
    return state if state == "TIMEOUT" else "FAILED"


def report_states(command: list[str]) -> subprocess.CompletedProcess[str]:
    """Call `squeue` or `sacct` for the lines `JOB|STATE`, and settle each job."""
    done = subprocess.run(command, capture_output=True, text=True)
    rows = (line.strip().split("|")[:2] for line in done.stdout.splitlines() if "|" in line)
    done.stdout = "".join(f"{job}|{settle(job, state)}\n" for job, state in rows)
    return done


def main(script: str, *given: str) -> NoReturn:
    """Do the work of the wrapper `script`, which was called with these arguments."""
    name, arguments, own_folder = Path(script).name, list(given), Path(script).parent
    path = os.environ["PATH"]
    os.environ["PATH"] = os.pathsep.join(
        each for each in path.split(os.pathsep) if Path(each) != own_folder
    )
    for variable in CONFIG_VARIABLES:
        if value := os.getenv(f"LABELSPACE_{variable}"):
            os.environ.setdefault(variable, value)
    try:
        if name == "sbatch" and arguments[:2] == ["--parsable", "--job-name"]:
            done = submit(arguments)
        elif "--name" in arguments and _STATUS_FORMATS & set(arguments):
            done = report_states([name, *arguments])
        else:
            os.execvp(name, [name, *arguments])
    except FileNotFoundError as error:
        sys.exit(f"{name}: {error}")
    except KeyboardInterrupt:
        sys.exit("The run has been stopped.")
    sys.stdout.write(done.stdout)
    sys.stderr.write(done.stderr)
    sys.exit(done.returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
