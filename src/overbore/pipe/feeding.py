"""Hands each branch its measurements on a thread of its own, so that one recording keeps several cores busy."""

from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

from overbore.findings import Sensor
from overbore.pipe.branch import Branch, Run

BACKLOG = 12  # measurements that may wait for one branch, which bounds the memory


def feed(run: Run, branches: Mapping[Sensor, Branch]) -> None:
    """Give every branch its sensor's measurements, in order. The first error in any of them ends the run."""
    waiting: dict[Sensor, deque[Future[None]]] = {sensor: deque() for sensor in branches}
    with ExitStack() as stack:
        workers = {sensor: stack.enter_context(ThreadPoolExecutor(1)) for sensor in branches}
        for sensor, measurement in run.measurements({sensor: branch.step_m for sensor, branch in branches.items()}):
            waiting[sensor].append(workers[sensor].submit(branches[sensor].add, measurement))
            if len(waiting[sensor]) > BACKLOG:
                waiting[sensor].popleft().result()
        for queue in waiting.values():
            for added in queue:
                added.result()
