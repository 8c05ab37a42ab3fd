"""Hands the shards that are missing to Dask, and keeps each as it comes back."""

from __future__ import annotations

import logging
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from distributed import Client, LocalCluster, as_completed

from viewsmith.cluster.errors import BAD_INPUT, FAILURE, ClusterError
from viewsmith.cluster.shard import Campaign, run_shard
from viewsmith.cluster.store import Store

RETRIES = 2


@contextmanager
def connect(scheduler: str | None, workers: int | None) -> Iterator[Client]:
    """Without a scheduler's address, starts a cluster that only this machine can reach."""
    if scheduler is not None:
        try:
            client = Client(scheduler)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"cannot reach the scheduler {scheduler}: {error}", FAILURE
            ) from None
        with client:
            require_package(client, scheduler)
            yield client
        return
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.ERROR,
    )
    with cluster, Client(cluster) as client:
        yield client


def require_package(client: Client, scheduler: str) -> None:
    """The scheduler unpickles each task too, and Dask reports its failure as the task's."""
    # The probe is a function of the standard library, since they could not load one of ours.
    probe = (pkgutil.resolve_name, f"{run_shard.__module__}:{run_shard.__name__}")
    advice = "install viewsmith there, and start it again"
    try:
        client.run_on_scheduler(*probe)
    except Exception as error:
        cause = f"the scheduler {scheduler} cannot load viewsmith ({error}); {advice}"
        raise ClusterError(cause, FAILURE) from None
    for worker, answer in client.run(*probe, on_error="return").items():
        if isinstance(answer, ImportError):
            cause = f"the worker {worker} cannot load viewsmith ({answer}); {advice}"
            raise ClusterError(cause, FAILURE)


def count_threads(client: Client) -> int:
    if not client.nthreads():
        print("Waiting for a worker", file=sys.stderr)
        client.wait_for_workers(1)
    return sum(client.nthreads().values())


def run_missing_shards(client: Client, campaign: Campaign, store: Store) -> None:
    """Dask runs a shard again if its worker dies."""
    shards = {
        client.submit(run_shard, campaign, shard, pure=False, retries=RETRIES): shard
        for shard in range(campaign.shards)
        if not store.shard_folder(shard).exists()
    }
    for future in as_completed(list(shards)):
        name = f"shard {shards[future]}/{campaign.shards}"
        try:
            result = future.result()
        except Exception as error:
            raise ClusterError(f"{name} failed on its worker: {error!r}", FAILURE) from None
        if not result.files:
            exit_code = BAD_INPUT if result.exit_code == BAD_INPUT else FAILURE
            raise ClusterError(f"{name} did not finish:\n{result.messages.rstrip()}", exit_code)
        store.keep(shards.pop(future), campaign.shards, result.files)
        future.release()
        print(f"Finished {name}; {len(shards)} to go", file=sys.stderr)
