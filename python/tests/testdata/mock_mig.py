"""A sitecustomize. It gives PyTorch a driver that, like the real one, is lost in a fork."""

import os
import sys

import torch

started_in = None


def ask_driver():
    global started_in
    started_in = started_in or os.getpid()
    return 1 if started_in == os.getpid() else 0


def get_device_name(device=None):
    """The worker's first use of the device. There is none, so the test ends here."""
    sys.exit(f"the fork {'can' if started_in in (None, os.getpid()) else 'cannot'} use the driver")


torch._C._cuda_getDeviceCount = ask_driver
torch.cuda.get_device_name = get_device_name
torch._C._cuda_getCurrentRawStream = None  # Dynamo imports it
