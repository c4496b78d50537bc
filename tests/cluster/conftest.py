import os

import pytest

PARTITIONS = """\
short*|(null)
gpu|gpu:a100-80gb:4(S:0-1,3),gpu:v100:2
gpu|gpu:t4:1,shard:t4:8
old|gpu:4
"""


@pytest.fixture
def fake_slurm(tmp_path, monkeypatch):
    """Put stand-ins for Slurm's commands first on the PATH. No job can be submitted to them."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(partitions=PARTITIONS, job_age=300, **scripts):
        outputs = dict.fromkeys(["sbatch", "squeue", "sacct", "sacctmgr", "srun"], "")
        outputs |= {"sinfo": partitions, "scontrol": f"MinJobAge   = {job_age} sec"}
        printing = {name: f"printf '%s' '{output}'" for name, output in outputs.items()}
        for name, script in (printing | scripts).items():
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)

    install()
    return install
