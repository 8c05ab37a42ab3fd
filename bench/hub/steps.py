"""What the two scripts share: their options, and the line that they print."""

import argparse
import hashlib
import json
import pkgutil
import time
from collections.abc import Callable, Iterable
from typing import Any

import torch


def parse(steps: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("--backend", type=_backend, default="inductor", help="or MODULE:NAME")
    parser.add_argument("--steps", type=int, default=steps)
    return parser.parse_args()


def _backend(name: str) -> Any:
    return pkgutil.resolve_name(name) if ":" in name else name


def run(step: Callable[[], Iterable[torch.Tensor]], count: int) -> None:
    """Prints each step's CPU seconds, and a digest of their results and of the generator."""
    digest, seconds = hashlib.sha256(), []
    for _ in range(count):
        start = time.process_time()
        results = step()
        seconds.append(time.process_time() - start)
        for tensor in (*results, torch.get_rng_state()):
            digest.update(tensor.detach().numpy().tobytes())
    print(json.dumps({"digest": digest.hexdigest(), "seconds": seconds}))
