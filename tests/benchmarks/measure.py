"""Timing in a fresh process, so that each figure has its own peak memory."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

ONE_THREAD = {"OMP_NUM_THREADS": "1"}
RAYTRAIN = ("-c", "from raytrain.cli import main; main()")


class Timing(NamedTuple):
    seconds: float
    megabytes: int  # the peak of the largest process


def timed(*arguments, **variables):
    with TemporaryFile() as log:
        started = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *map(str, arguments)], env=os.environ | variables, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        log.seek(0)
        assert child.returncode in (0, int(variables.get("STATUS", 0))), log.read().decode()
    return Timing(seconds, usage.ru_maxrss // 1024)


def _use_one_thread():
    os.environ.update(ONE_THREAD)  # before torch is imported


def apart(function, *arguments):
    """The function's result, from a new process with one thread."""
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, _use_one_thread) as pool:
        return pool.submit(function, *arguments).result()


def _write_reviews(path, rows):
    from raytrain.data.sources.generate import generate
    from tests.support import AMAZON_2014

    table = generate(rows).rename(columns=AMAZON_2014)
    for start in range(0, rows, 100_000):
        table[start : start + 100_000].to_json(path, orient="records", lines=True, mode="a")


@dataclass
class Bench:
    folder: Path
    small: str
    rows: list[int]
    device: str
    yardstick: str | None

    def generated(self, rows):
        """A file of generated reviews, in the layout of Amazon's."""
        if not (path := self.folder / f"generated-{rows}.json").exists():
            apart(_write_reviews, path, rows)
        return path


def show(title, rows):
    def cell(value):
        if isinstance(value, float):
            return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        return f"{value:,}" if isinstance(value, int) else value or ""

    lines = [rows[0], ["---"] * len(rows[0]), *(map(cell, row.values()) for row in rows)]
    print(f"\n## {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
