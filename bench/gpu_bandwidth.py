"""Prints the bandwidth of the CUDA kernels beside PyTorch's. Exits 1 if a ratio is below 0.9.

With `--target cuda-emulated` both sides run on the host. That only tries this script out, and no
ratio is judged.
"""

import argparse
import statistics
import subprocess
import sys
import time

import torch

LEAST_RATIO = 0.9
ROUNDS = 3


def ours(binary: str, target: str, side: int, calls: int) -> dict[str, float]:
    command = [binary, "bandwidth", "--target", target, "--side", str(side), "--calls", str(calls)]
    run = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True)
    if run.returncode != 0:
        sys.exit(run.returncode)
    rows = (line.rsplit(maxsplit=1) for line in run.stdout.splitlines())
    return {name: float(rate) for name, rate in rows}


def pytorch(name: str, device: str, side: int, calls: int) -> float:
    """GB/s, timed and counted as `viewsmith bandwidth` does."""
    layout, method = name.split()
    grid = (torch.arange(side * side, device=device) % 113).view(side, side).float()
    source = grid.t() if layout == "transposed" else grid
    work = getattr(torch.zeros(side, side, device=device), method)

    def run(times: int) -> float:
        start = time.perf_counter()
        for _ in range(times):
            work(source)
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    run(1)
    passes = 3 if method == "add_" else 2
    return float(1e-9 * passes * grid.nbytes * calls / run(calls))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="viewsmith")
    parser.add_argument("--target", choices=["cuda", "cuda-emulated"], default="cuda")
    options = parser.parse_args()
    on_gpu = options.target == "cuda"
    if on_gpu and not torch.cuda.is_available():
        print(f"PyTorch {torch.__version__} sees no GPU", file=sys.stderr)
        return 3
    device, side, calls = ("cuda", 8192, 200) if on_gpu else ("cpu", 128, 2)
    place = torch.cuda.get_device_name() if on_gpu else "the host, in emulation"

    # The sides take turns, so that neither alone meets a cold or a throttled GPU.
    our_rounds, their_rounds = [], []
    for _ in range(ROUNDS):
        rates = ours(options.binary, options.target, side, calls)
        our_rounds.append(rates)
        their_rounds.append({name: pytorch(name, device, side, calls) for name in rates})
    print(f"GB/s for float32[{side}, {side}] on {place}, beside PyTorch {torch.__version__}\n")
    print("| Case | Ours | PyTorch | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for name in rates:
        rate = statistics.median(each[name] for each in our_rounds)
        theirs = statistics.median(each[name] for each in their_rounds)
        ratios.append(rate / theirs)
        print(f"| {name} | {rate:.4g} | {theirs:.4g} | {ratios[-1]:.2f} |")
    return 1 if on_gpu and min(ratios) < LEAST_RATIO else 0


if __name__ == "__main__":
    sys.exit(main())
