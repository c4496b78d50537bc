"""Finding out why a GPU cannot be used, and how to cure it."""

import os
import re
import subprocess
import warnings

import torch

MIN_DRIVER = {12: 525, 13: 580}
"""The oldest NVIDIA driver that runs each major version of CUDA."""


def nvidia_driver() -> int | None:
    """The major version of the NVIDIA driver, or None if it reports no GPU."""
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    try:
        answer = subprocess.run(query, capture_output=True, text=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    version = re.match(r"(\d+)\.", answer)
    return int(version[1]) if version else None


def gpu_is_present() -> bool:
    """Whether this machine has a GPU, usable or not, that the user has not hidden."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    return torch.cuda.device_count() > 0 or nvidia_driver() is not None


def _install_command(build: str) -> str:
    """The build's name is part of the version, so that pip replaces the installed build."""
    version = torch.__version__.partition("+")[0]
    index = f"https://download.pytorch.org/whl/{build}"
    return f"`pip install torch=={version}+{build} --index-url {index}`"


def driver_problem() -> str | None:
    """Why CUDA cannot start, with the cure, or None if it can."""
    if not (torch.version.cuda or torch.version.hip):
        return (
            f"PyTorch {torch.__version__} is a CPU-only build. Install a CUDA build with "
            f"{_install_command('cu130')}. For V100 and P100 cards, or a driver before 580, "
            f"use {_install_command('cu126')}."
        )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            return None
    cuda_major = int((torch.version.cuda or "0").partition(".")[0])
    driver, min_driver = nvidia_driver(), MIN_DRIVER.get(cuda_major, 0)
    if driver and driver < min_driver:
        cure = "Have the driver updated"
        if cuda_major > 12 and driver >= MIN_DRIVER[12]:
            cure += f", or install the build for CUDA 12.6 with {_install_command('cu126')}"
        return (
            f"The NVIDIA driver is version {driver}, but PyTorch is built for CUDA "
            f"{torch.version.cuda}, which needs {min_driver} or later. {cure}."
        )
    # The count comes from the driver's management library, which works even if CUDA does not.
    if torch.cuda.device_count() > 0:
        reason = str(caught[0].message) if caught else "PyTorch gave no reason."
        return (
            f"A GPU is visible, but CUDA does not start: {reason} Check the driver with "
            "`nvidia-smi`, or ask the machine's administrator."
        )
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    setting = "not set" if visible is None else repr(visible)
    return (
        f"No GPU is visible, and CUDA_VISIBLE_DEVICES is {setting}. "
        "Check that `nvidia-smi` lists one on this machine. On a cluster, check "
        "`cluster.partition` and `cluster.gres` in config/config.yaml."
    )


def _compute(device: torch.device) -> None:
    ones = torch.ones(2, 2, device=device)
    (ones @ ones).sum().item()


def computation_problem(device: torch.device) -> str | None:
    """Why a small computation on this GPU fails, with the cure, or None if it succeeds."""
    try:
        _compute(device)
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        return _card_problem(device) or (
            f"A small computation on {device} failed: {reason}. Check with `nvidia-smi` that "
            "the GPU is healthy and has free memory."
        )
    return None


def _card_problem(device: torch.device) -> str | None:
    """Say so if the installed build has no kernels for a card of this generation."""
    built_for = [int(number) for number in re.findall(r"sm_(\d+)", str(torch.cuda.get_arch_list()))]
    try:
        major, minor = torch.cuda.get_device_capability(device)
    except RuntimeError:
        return None
    if not built_for:
        return None
    card = f"The {torch.cuda.get_device_name(device)} (compute capability {major}.{minor})"
    build = f"this PyTorch, which is built for CUDA {torch.version.cuda}"
    if 10 * major + minor < min(built_for):
        return (
            f"{card} is too old for {build}. CUDA 13 excludes V100 and P100 cards. Install the "
            f"build for CUDA 12.6 with {_install_command('cu126')}, or ask for a newer card "
            "with `cluster.gpu_model`."
        )
    if major > max(built_for) // 10:
        return f"{card} is too new for {build}. Install another with {_install_command('cu130')}."
    return None
