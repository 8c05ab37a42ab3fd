"""A script for `viewsmith watch`: watched.py BACKEND ENDING."""

import os
import signal
import sys
import time

os.environ["SET_BEFORE_TORCH"] = str("torch" not in sys.modules)

import torch


def right(graph, _examples):
    return lambda *args: graph(*args)


def loses_writes(graph, _examples):
    return lambda *args: graph(*[arg.clone() for arg in args])


def step(cache, x):
    hidden = torch.nn.functional.layer_norm(x, [3]).softmax(-1)
    cache.add_(hidden)
    return hidden @ hidden.T


def inputs():
    return torch.full((2, 3), 0.8125), torch.arange(6.0).view(2, 3) * 1.0625


forward = step

if __name__ == "__main__":
    backend, ending = sys.argv[1:]
    torch.compile(step, backend=globals()[backend])(*inputs())
    print(os.environ["SET_BEFORE_TORCH"])
    os.chdir("/")
    if ending == "terminated":
        os.kill(os.getppid(), signal.SIGTERM)
        time.sleep(3600)
    if ending == "killed":
        signal.raise_signal(signal.SIGKILL)
    os._exit(int(ending))
