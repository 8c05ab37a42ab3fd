"""The command line of `python -m viewsmith.cluster`."""

from __future__ import annotations

import argparse
import importlib.util
import subprocess
import sys
from pathlib import Path

from viewsmith.binary import find_binary
from viewsmith.cluster.errors import FAILURE, ClusterError
from viewsmith.cluster.shard import Campaign
from viewsmith.cluster.store import Store

MOST_SHARDS = 10_000

# A dead worker costs its shard's progress, and the last shard keeps the others waiting.
SHARDS_PER_THREAD = 4


def count(word: str) -> int:
    if not (word.isdecimal() and 1 <= int(word) <= MOST_SHARDS):
        raise argparse.ArgumentTypeError(f"{word!r} is not a number from 1 to {MOST_SHARDS}")
    return int(word)


def parse_arguments(words: list[str] | None) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="python -m viewsmith.cluster",
        description="Run a campaign's shards on Dask, and merge them by cause. Options that "
        "are not listed here go to `viewsmith fuzz`; its --time is for each shard.",
        epilog="Example: python -m viewsmith.cluster --workers 4 --runs 1000000 --out results",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--out", metavar="DIR", type=Path, required=True, help="a new folder on this machine")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--scheduler", metavar="ADDRESS", help="default: start a local cluster")
    where.add_argument("--workers", metavar="N", type=count, help="default: one for each processor")
    add(
        "--shards",
        metavar="N",
        type=count,
        help=f"default: {SHARDS_PER_THREAD} for each worker thread with --runs, and else 1",
    )
    add("-j", "--jobs", metavar="J", type=count, default=1, help="for each shard (default: 1)")
    add("--known", metavar="FILE", type=Path, action="append", default=[], help="sent to workers")
    add("--resume", action="store_true", help="run only the shards that DIR does not have yet")
    arguments, options = parser.parse_known_args(words)
    for name in {"--shard", "--move-aside"} & option_names(options):
        parser.error(f"{name} does not apply to a cluster")
    return arguments, options


def option_names(options: list[str]) -> set[str]:
    return {word.split("=")[0] for word in options}


def floor_in(options: list[str]) -> list[str]:
    """The --min-passed among them, which holds for the merger: one shard alone may fall short."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--min-passed")
    floor = parser.parse_known_args(options)[0].min_passed
    return [] if floor is None else [f"--min-passed={floor}"]


def run_campaign(arguments: argparse.Namespace, options: list[str]) -> int:
    if importlib.util.find_spec("distributed") is None:
        raise ClusterError("this needs Dask: pip install 'dask[distributed]'", FAILURE)
    from viewsmith.cluster import schedule

    binary = find_binary()
    try:
        known_files = [path.read_bytes() for path in arguments.known]
        store = Store(arguments.out, options, known_files, arguments.resume)
    except OSError as error:
        raise ClusterError(str(error)) from None
    if store.shards is not None and arguments.shards not in (None, store.shards):
        raise ClusterError(f"{store.folder} holds a campaign of {store.shards} shards")
    if (store.folder / "summary.json").exists():
        raise ClusterError(f"the campaign in {store.folder} has finished already")

    with schedule.connect(arguments.scheduler, arguments.workers) as client:
        each = (
            SHARDS_PER_THREAD if option_names(options) & {"--runs", "--time"} == {"--runs"} else 1
        )
        shards = store.shards or arguments.shards or each * schedule.count_threads(client)
        campaign = Campaign([*options, f"--jobs={arguments.jobs}"], known_files, shards)
        schedule.run_missing_shards(client, campaign, store)

    store.clear_unfinished_merger()
    store.unlock()
    folders = [str(store.shard_folder(shard).absolute()) for shard in range(shards)]
    words = ["merge", *folders, "--require-all", *floor_in(options), f"--out={store.folder}"]
    merged = subprocess.run([binary, *words], check=False)
    return merged.returncode if merged.returncode >= 0 else FAILURE


def main(words: list[str] | None = None) -> int:
    """Gives the exit code that `viewsmith fuzz` would."""
    try:
        return run_campaign(*parse_arguments(words))
    except (ClusterError, OSError) as error:
        print(f"viewsmith: {error}", file=sys.stderr)
        return error.exit_code if isinstance(error, ClusterError) else FAILURE
    except KeyboardInterrupt:
        print("viewsmith: interrupted; --resume keeps the finished shards", file=sys.stderr)
        return FAILURE
