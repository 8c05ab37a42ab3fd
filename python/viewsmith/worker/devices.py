"""Keeps CUDA from starting in a process that will fork, since no fork could use it then."""

from __future__ import annotations

import os

import torch

_VISIBLE = "CUDA_VISIBLE_DEVICES"


def count_gpus_in_a_fork() -> None:
    """Gives PyTorch the driver's count, so that it need not ask.

    Even a mere import may count the GPUs. PyTorch tries NVML first, but starts the driver where
    that cannot tell, as for a MIG device.
    """
    ask_driver = getattr(torch._C, "_cuda_getDeviceCount", None)
    visible = os.environ.get(_VISIBLE)
    if ask_driver is None or visible == "":
        return
    child = os.fork()
    if child == 0:
        count = 0
        try:
            count = ask_driver()
        finally:
            os._exit(count)
    count = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    def count_gpus() -> int:
        # A backend may choose other devices when it is imported.
        return count if count >= 0 and os.environ.get(_VISIBLE) == visible else int(ask_driver())

    torch._C._cuda_getDeviceCount = count_gpus
