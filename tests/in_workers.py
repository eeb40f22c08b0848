"""What tests/java/Workers.java calls."""

import contextlib
import ctypes
import logging
import multiprocessing
import os
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path

import jpype
import numpy as np
import pyarrow as pa

alive = weakref.WeakSet()
kept = []
MODULES = (ctypes, jpype, np, pa, subprocess, threading)


def run(source, *arguments):
    return eval(source, globals() | {"a": arguments})


def pid(seconds=0):
    time.sleep(seconds)
    return os.getpid()


def hold(marker, seconds):
    Path(marker).touch()
    return pid(seconds)


class Counter:
    def __init__(self, size=0):
        self.count, self.ballast = 0, np.ones(size, "uint8")
        alive.add(self)

    def add(self):
        self.count += 1
        return [self.count, os.getpid()]


def crash(log):
    with open(log, "a") as file:
        file.write("called")
    ctypes.string_at(0)


def fork_and_die():
    if os.fork() == 0:
        time.sleep(600)
        os._exit(0)
    os._exit(3)


def hold_the_gil():
    """Prints itself and a child, and then cannot be stopped by anything that needs the GIL."""
    child = subprocess.Popen(["sleep", "600"])
    print("holding", os.getpid(), child.pid, flush=True)
    while True:
        ctypes.PyDLL(None).system(b"sleep 600")


def write_to_channel(noise):
    for name in os.listdir("/proc/self/fd"):
        path = Path("/proc/self/fd", name)
        is_pipe = path.exists() and path.is_fifo() and not path.samefile("/proc/self/fd/2")
        if is_pipe and os.lstat(path).st_mode & 0o200:
            os.write(int(name), noise)


def make_noise():
    print("printed \0 and more")
    os.write(1, b"x" * 200_000 + b"\n")
    logging.getLogger("shop").warning("first\nsecond é")
    return sys.stdin.read()


def add_and_sum(tensor, amount, pause):
    time.sleep(pause)
    tensor += amount
    return np.asarray(tensor) * 2


def batches(count, rows):
    def each():
        for number in range(count):
            kept.append(number)
            yield pa.record_batch({"x": np.full(rows, number)})

    return pa.RecordBatchReader.from_batches(pa.schema({"x": "int64"}), each())


def has_ended(pid):
    for _ in range(500):
        stat = Path(f"/proc/{pid}/stat")
        with contextlib.suppress(OSError):
            if ") Z" not in stat.read_text():
                time.sleep(0.01)
                continue
        return True
    return False


def exit_slowly():
    """The C library then sleeps at exit, long after Python has freed all that it had."""
    library = ctypes.CDLL(None)
    library.__cxa_atexit(library.usleep, ctypes.c_void_p(300_000), None)
    return Counter()


def sum_in_a_child(values):
    ours, theirs = multiprocessing.Pipe()
    if os.fork() == 0:
        theirs.recv()
        theirs.send(float(values.sum()))
        os._exit(0)
    return lambda: ours.send("now") or ours.recv()


class Stuck:
    def __del__(self):
        hold("stuck", 600)
