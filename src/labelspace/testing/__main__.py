"""Run the contract tests on some methods: python -m labelspace.testing NAME [NAME ...]"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from labelspace.commands.script import run
from labelspace.errors import InputError
from labelspace.methods import registry
from labelspace.study.configuration import add_own_plugins
from labelspace.testing import METHODS_VARIABLE


def main(names: list[str]) -> None:
    """Check that these methods learn, resume, and load again in a new process."""
    if not find_spec("pytest"):
        raise InputError("The contract tests need pytest. Run: pip install pytest")
    import pytest

    add_own_plugins()
    os.environ[METHODS_VARIABLE] = ",".join(registry.method(name).name for name in names)
    options = ["-p", "no:cacheprovider", "-W", "ignore::pytest.PytestUnknownMarkWarning"]
    options += ["-W", "ignore::pytest.PytestAssertRewriteWarning"]
    sys.exit(pytest.main([str(Path(__file__).with_name("test_contract.py")), "-q", *options]))


if __name__ == "__main__":
    run(main)
