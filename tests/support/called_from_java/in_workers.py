"""What tests/java/Workers.java calls."""

import contextlib
import ctypes
import faulthandler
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
import psutil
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
    faulthandler._read_null()


def fork_and_die():
    if os.fork() == 0:
        time.sleep(600)
        os._exit(0)
    os._exit(3)


def doubled_in_children(values=None):
    """Each child starts from the parent's values, which then rise by one."""
    kept.extend([] if values is None else [values])
    statuses = []
    for _ in range(2):
        if (child := os.fork()) == 0:
            kept[-1] *= 2
            os._exit(int(kept[-1][-1]))
        statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        kept[-1] += 1
    return statuses


def start_child():
    return subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid


def hold_the_gil():
    """It has a child, and cannot be stopped by anything that needs the GIL."""
    start_child()
    Path("holding").touch()
    sum(range(1 << 60))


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


def endless_categories():
    batch = pa.record_batch({"x": pa.array(["a", "b"]).dictionary_encode()})
    return pa.RecordBatchReader.from_batches(batch.schema, iter(lambda: batch, None))


def batches(count, rows):
    def each():
        for number in range(count):
            kept.append(number)
            yield pa.record_batch({"x": np.full(rows, number)})

    return pa.RecordBatchReader.from_batches(pa.schema({"x": "int64"}), each())


def is_running(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def has_ended(pid):
    end = time.monotonic() + 30
    while is_running(pid) and time.monotonic() < end:
        time.sleep(0.01)
    return not is_running(pid)


def exit_slowly():
    """The C library then sleeps at exit, long after Python has freed all that it had."""
    if sys.platform != "win32":
        library = ctypes.CDLL(None)
        library.__cxa_atexit(library.usleep, ctypes.c_void_p(300_000), None)
    return Counter()


def sum_in_a_child(values):
    ours, theirs = multiprocessing.Pipe()
    if os.fork() == 0:
        theirs.recv()
        theirs.send(float(values.sum()))
        os._exit(0)
    values[1] = 5  # After the fork, so the child must not see it.
    return lambda: ours.send("now") or ours.recv()


class Stuck:
    def __del__(self):
        hold("stuck", 600)


def chatter():
    logging.basicConfig(filename=os.devnull)
    while True:
        logging.warning("still here")


def can_log_on_a_thread():
    logging.basicConfig(filename=os.devnull)
    thread = threading.Thread(target=logging.warning, args=["here too"], daemon=True)
    thread.start()
    thread.join(20)
    return not thread.is_alive()
