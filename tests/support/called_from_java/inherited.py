"""What Python and its children get from their process, to compare with and without a JVM."""

import ctypes
import datetime
import json
import locale
import multiprocessing
import os
import signal
import subprocess
import sys
import time
import warnings

ENDINGS = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2)


def masks(status):
    """The signals that a process blocks, ignores and catches, less the C library's own."""
    lines = (line.split() for line in status.splitlines())
    wanted = ("SigBlk:", "SigIgn:", "SigCgt:")
    return {words[0]: int(words[1], 16) & 0x7FFFFFFF for words in lines if words[0] in wanted}


def in_a_fork():
    context = multiprocessing.get_context("fork")
    with context.Pool(1) as pool:
        status = pool.apply(own_status)
        pool.apply_async(time.sleep, (100,))  # Leaving the block has to end a busy worker.
    return {"masks": masks(status), "codes": [code_after(number) for number in ENDINGS]}


def own_status():
    with open("/proc/self/status") as status:
        return status.read()


def code_after(number):
    if (child := os.fork()) == 0:
        time.sleep(20)
        os._exit(0)
    os.kill(child, number)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def stream(name):
    text = getattr(sys, name)
    kinds = [type(part).__name__ for part in (text, text.buffer)]
    is_original = text is getattr(sys, f"__{name}__")
    return [*kinds, is_original, text.name, text.mode, text.encoding, text.errors, text.fileno()]


def report():
    warnings.simplefilter("ignore", DeprecationWarning)
    atof = ctypes.CDLL(None).atof
    atof.restype = ctypes.c_double
    facts = {
        "locale": [locale.setlocale(locale.LC_ALL), atof(b"2.75"), os.strerror(2)],
        "month": f"{datetime.date(2001, 12, 1):%b}",
        "encodings": [sys.getfilesystemencoding(), locale.getpreferredencoding()],
        "streams": [stream(name) for name in ("stdin", "stdout", "stderr")],
        "libraries": [sys.getdlopenflags(), os.environ.get("LD_LIBRARY_PATH")],
        "recursion": sys.getrecursionlimit(),
        "program": masks(subprocess.check_output(["cat", "/proc/self/status"], text=True)),
        "fork": in_a_fork(),
    }
    return json.dumps(facts)
