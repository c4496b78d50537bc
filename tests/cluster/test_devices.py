"""Choosing a device, with PyTorch's view of the GPUs imitated."""

import logging
import re
import threading
import warnings

import pytest
import torch
from filelock import FileLock

from labelspace.errors import InputError
from labelspace.training import cuda, devices

CU126 = r"pip install torch==[\d.]+\+cu126 --index-url https://download.pytorch.org/whl/cu126"
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"
FAULTS = {
    "cpu build": ({"build": None, "starts": False, "count": 0}, "CPU-only build.*cu130"),
    "old driver": ({"driver": 550, "starts": False}, f"550.*CUDA 13.0.*needs 580.*{CU126}"),
    "ancient driver": ({"driver": 470, "starts": False}, r"470.*Have the driver updated\.$"),
    "old card": ({"capability": (7, 0), "error": NO_KERNEL}, f"too old.*V100 and P100.*{CU126}"),
    "new card": ({"capability": (13, 0), "error": NO_KERNEL}, "too new"),
    "counted only": ({"starts": False}, "visible, but CUDA does not start: Error 802"),
    "none visible": ({"starts": False, "count": 0}, "No GPU is visible"),
    "full": ({"error": "CUDA error: out of memory\nMore advice"}, "failed: .*out of memory. Check"),
}


@pytest.fixture
def imitate(monkeypatch):
    """Imitate a machine with one working GPU, but for the given changes."""

    def imitate(
        choice, build="13.0", driver=580, count=1, starts=True, capability=(8, 0), error=""
    ):
        def is_available():
            if not starts:
                warnings.warn("Error 802: system not yet initialized.", stacklevel=1)
            return starts

        def compute(device):
            if error:
                raise RuntimeError(error)

        monkeypatch.setenv("LABELSPACE_DEVICE", choice)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch.version, "cuda", build)
        monkeypatch.setattr(cuda, "nvidia_driver", lambda: driver)
        monkeypatch.setattr(cuda, "_compute", compute)
        monkeypatch.setattr(torch.cuda, "is_available", is_available)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(torch.cuda, "set_device", lambda device: None)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "Card")
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "sm_120"])
        devices.best_device.cache_clear()

    yield imitate
    devices.best_device.cache_clear()


def test_a_gpu_uses_no_kernel_that_has_to_be_compiled_on_the_spot(imitate, monkeypatch):
    disabled = []
    monkeypatch.setattr(torch.backends.python_native, "disable_dispatch_keys", disabled.append)
    imitate("gpu")
    assert devices.best_device().type == "cuda" and disabled == ["CUDA"]


@pytest.mark.parametrize(("machine", "message"), FAULTS.values(), ids=FAULTS)
def test_a_job_that_cannot_use_its_gpu_stops_and_names_the_cause(imitate, machine, message):
    imitate("gpu", **machine)
    with pytest.raises(InputError, match=message):
        devices.require_usable_gpu()


@pytest.mark.parametrize(("machine", "message"), FAULTS.values(), ids=FAULTS)
def test_any_other_process_uses_the_cpu_with_a_warning(imitate, caplog, machine, message):
    imitate("auto", **machine)
    devices.require_usable_gpu()
    assert devices.best_device().type == "cpu"
    (record,) = caplog.records
    assert record.levelno == logging.WARNING
    assert re.search(message, record.getMessage())


@pytest.mark.parametrize(
    ("choice", "machine", "expected"),
    [
        ("auto", {}, "cuda"),
        ("gpu", {}, "cuda"),
        ("cpu", {}, "cpu"),
        ("auto", {"driver": None, "count": 0, "starts": False}, "cpu"),
    ],
)
def test_nothing_is_said_when_all_is_well(imitate, caplog, choice, machine, expected):
    imitate(choice, **machine)
    assert devices.best_device().type == expected
    assert not caplog.records


def test_an_unknown_choice_is_refused(imitate):
    imitate("cuda:0")
    with pytest.raises(InputError, match="LABELSPACE_DEVICE is 'cuda:0'"):
        devices.best_device()


def test_a_workflow_job_waits_for_a_free_gpu(tmp_path):
    claimed = []
    job = threading.Thread(
        target=lambda: claimed.append(devices.claim_gpu(2, tmp_path, wait=True)), daemon=True
    )
    with FileLock(tmp_path / "gpu-0.lock"):
        with FileLock(tmp_path / "gpu-1.lock"):
            job.start()
            job.join(0.3)
            assert not claimed
        job.join()
    assert claimed == [1]
