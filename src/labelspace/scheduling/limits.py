"""The most that Slurm lets one job ask for. It leaves a job that asks for more waiting for ever."""

import getpass
import re
import subprocess
from typing import NamedTuple

SECONDS_TO_ANSWER = 30


class Limits(NamedTuple):
    """The limits on one job. None stands for no limit.

    Attributes:
        minutes: The time limit of its partition, its quality of service or its account.
        megabytes: The memory of the partition's largest node, or the partition's limit.
        account: The account that it is charged to, where Slurm keeps accounts.
    """

    minutes: int | None = None
    megabytes: int | None = None
    account: str = ""


def ask(*command: str) -> list[str]:
    """The lines that a Slurm command prints. If it fails, as without accounting, there are none."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=SECONDS_TO_ANSWER,
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [] if done.returncode else done.stdout.strip().splitlines()


def minutes_of(limit: str) -> int | None:
    """Convert `[[days-]hours:]minutes:seconds`. Anything else means that there is no limit.

    >>> minutes_of("1-02:30:00"), minutes_of("UNLIMITED")
    (1590, None)
    """
    parts = re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+", limit)
    if not parts:
        return None
    days, hours, minutes = (int(part or 0) for part in parts.groups())
    return (24 * days + hours) * 60 + minutes


def _accounting(fields: str, *subject: str) -> list[dict[str, str]]:
    lines = ask("sacctmgr", "--noheader", "--parsable2", "show", *subject, f"format={fields}")
    return [dict(zip(fields.split(","), line.split("|"), strict=False)) for line in lines]


def _association(account: str, partition: str) -> dict[str, str]:
    """The user's entry for this account, or for the default one. One for the partition wins."""
    fields = "DefaultAccount,Account,Partition,MaxWall,DefaultQOS,QOS"
    entries = [
        each
        for each in _accounting(fields, "user", getpass.getuser(), "withassoc")
        if each.get("Account") == (account.lower() or each["DefaultAccount"])
        and each.get("Partition") in ("", partition)
    ]
    return max(entries, key=lambda each: len(each["Partition"]), default={})


def _of_partition(partition: str, account: str, qos: str) -> Limits:
    """Follows https://slurm.schedmd.com/resource_limits.html#hierarchy."""
    shown = " ".join(ask("scontrol", "--all", "--oneliner", "show", "partition", partition))
    settings = dict(re.findall(r"(\w+)=(\S*)", shown))
    association = _association(account, partition)
    qualities = {each["Name"]: each for each in _accounting("Name,MaxWall,Flags", "qos")}
    allowed = association.get("QOS", "")
    name = qos.lower() or association.get("DefaultQOS") or ("normal" if "," in allowed else allowed)
    of_job, of_partition = qualities.get(name, {}), qualities.get(settings.get("QoS", ""), {})
    flags = of_job.get("Flags", "")
    in_order = [of_job, of_partition] if "OverPartQOS" in flags else [of_partition, of_job]
    walls = (minutes_of(each.get("MaxWall", "")) for each in (*in_order, association))
    times = [next(filter(None, walls), None)]
    if "PartitionTimeLimit" not in flags + of_partition.get("Flags", ""):
        times.append(minutes_of(settings.get("MaxTime", "")))

    nodes = ask("sinfo", "--all", "--exact", "--noheader", "--format=%m", "--partition", partition)
    memories = [max((int(each) for each in nodes if each.isdigit()), default=0)]
    if settings.get("MaxMemPerNode", "").isdigit():
        memories.append(int(settings["MaxMemPerNode"]))
    return Limits(
        min(filter(None, times), default=None),
        min(filter(None, memories), default=None),
        association.get("Account", account),
    )


def read_limits(partitions: str, account: str = "", qos: str = "") -> Limits:
    """Ask Slurm for the limits on a job.

    Args:
        partitions: Its partition, or several with commas between. The most generous one counts.
        account: Its account, or empty for the user's default.
        qos: Its quality of service, or empty for the default.
    """
    each = [_of_partition(name, account, qos) for name in partitions.split(",")]
    return max(each, key=lambda limits: (limits.minutes is None, limits.minutes or 0))
