import logging
import os
import tempfile

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["OMP_WAIT_POLICY"] = "passive"  # Jobs of parallel tests must not spin on shared cores.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_HUB_CACHE"] = tempfile.mkdtemp()  # No test sees the encoders that this user has.
os.environ["no_proxy"] = "127.0.0.1"

import pytest
import torch
from hypothesis import settings

import toy

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

SLOW = (
    "tests/test_tutorials.py",
    "tests/commands/test_compare.py",
    "tests/workflow/test_extending.py",
    "tests/workflow/test_reruns.py",
    "tests/workflow/test_survival.py",
    "tests/workflow/test_planning.py",
    "tests/workflow/test_fingerprint.py",
    "tests/commands/test_compare_folder.py",
    "tests/commands/test_export.py",
    "tests/commands/test_doors.py",
    "tests/report/test_page.py",
    "tests/report/test_reference.py::test_the_records_alone",
    "src/labelspace/testing",
)
"""The tests that `make test-quick` leaves out, with the slowest single tests first."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the slow tests, and start them first, so that no worker ends long after the others."""

    def place(item):
        return next((n for n, start in enumerate(SLOW) if item.nodeid.startswith(start)), len(SLOW))

    items.sort(key=place)
    for item in items:
        if place(item) < len(SLOW):
            item.add_marker("slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs CUDA")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["LABELSPACE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def fixed_terminal_width():
    """Output wraps at the same places in any terminal, and in parallel workers, which get 80."""
    os.environ["COLUMNS"] = "200"


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return toy.make_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(autouse=True)
def plain_logger():
    """Undo what a command run in this process did to the library's logger."""
    yield
    logger = logging.getLogger("labelspace")
    logger.handlers, logger.propagate = [], True
