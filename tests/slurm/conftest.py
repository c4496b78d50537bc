import shutil
import subprocess
from pathlib import Path

import pytest

import project

HANGS_ONCE = """
    def loss(self, batch):
        import pathlib, time
        if batch.epoch == 3 and not pathlib.Path("hung").exists():
            pathlib.Path("hung").touch()
            time.sleep(600)
        return super().loss(batch)
"""
STEPS = """
import pathlib, sys, time
from labelspace.scheduling.resuming import checkpoints_in

folder, steps = pathlib.Path(sys.argv[1]), int(sys.argv[2])
folder.mkdir(exist_ok=True)
time.sleep(0.1)
with checkpoints_in(folder):
    time.sleep(0.1)
    step = len(list(folder.iterdir())) + 1
    if steps:
        (folder / str(step)).touch()
    if step != steps:
        time.sleep(600)
print(step)
"""


@pytest.fixture(scope="session", autouse=True)
def start_the_waiting_early(request):
    """That run spends minutes waiting for time limits, so it goes on beside the other tests."""
    if any("limited_run" in item.fixturenames for item in request.session.items):
        request.getfixturevalue("limited_run")


@pytest.fixture(scope="session")
def limited_run(tmp_path_factory, encoder):
    """A folder of its own, and a Snakemake that runs there with no retries under Slurm's limits."""
    folder = tmp_path_factory.mktemp("limits")
    module, script = project.code_blocks("docs/baselines.md", "python")
    (folder / "max_pool.py").write_text(module + HANGS_ONCE)
    (folder / "steps.py").write_text(STEPS)
    (folder / "workflow/baselines").mkdir(parents=True)
    (folder / "workflow/baselines/commonest.py").write_text(script)
    (rule,) = project.code_blocks("docs/baselines.md", "snakemake")
    (folder / "workflow/baselines/commonest.smk").write_text(rule)
    shutil.copy(Path(__file__).with_name("limits.smk"), folder / "workflow/baselines")
    config = {"plugins": ["max_pool.py"], "cluster": {"partition": "short", "gpus": False}}
    project.write_yaml(folder / "config/config.yaml", config)
    project.tiny_study(folder, encoder, ["max-pool", "commonest"], defaults={"epochs": 6})
    targets = ["progressing.txt", "stuck.txt", "preempted.txt", "results/tiny/tables/scores.csv"]
    targets += [f"one-at-a-time-{number}.txt" for number in range(3)]
    options = ["--profile", "slurm", "--cores", "1", "--retries", "0"]
    options += ["--slurm-keep-successful-logs"]
    command = ["labelspace", "run", "tiny", "--", *options, *targets]
    with (
        (folder / "output").open("w") as output,
        subprocess.Popen(
            command, cwd=folder, env=project.environment(), stdout=output, stderr=output
        ) as run,
    ):
        yield folder, run
        run.terminate()
