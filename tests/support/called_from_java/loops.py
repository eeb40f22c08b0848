"""Loops that only a timeout ends. Each compiles differently, and must let go of the lock."""

import itertools
import threading
import time

lock = threading.Lock()


def is_locked():
    return lock.locked()


def counting():
    with lock:
        for _ in itertools.count():
            pass


def filtering():
    with lock:
        for number in itertools.count():
            if number < 0:
                break


def idling():
    with lock:
        while True:
            pass


def comparing(number=0):
    with lock:
        while number >= 0:
            number += 1


def retrying():
    with lock:
        while True:
            try:
                return {}["answer"]
            except KeyError:
                pass


def recovering():
    while True:
        with lock:
            try:
                return {}["answer"]
            except KeyError:
                pass


def sleeping():
    lock.acquire()
    try:
        while True:
            time.sleep(0.04)
    finally:
        lock.release()


def continuing():
    lock.acquire()
    try:
        while True:
            if lock:
                continue
            return
    finally:
        lock.release()


def nesting(number=0):
    with lock:
        for _ in range(3):
            while number >= 0:
                try:  # noqa: SIM105
                    number += 1
                except ValueError:
                    pass


def generating():
    return sum(number for number in itertools.count() if number < 0)


def trying(number=0):
    while True:
        try:  # noqa: SIM105
            number += 1
        except ValueError:
            pass


# Its jumps need two bytes.
exec("def long(n=0):\n with lock:\n  for _ in itertools.count():\n" + "   n += 1\n" * 100)
# Its bytecode takes longer to read than a worker waits between signals.
exec(
    "def huge(n=0):\n" + " n += 1\n" * 5000 + " lock.acquire()\n try:\n  while True:\n"
    "   if n: continue\n   return\n finally:\n  lock.release()"
)
# Its jump leads to itself.
exec("def brief():\n with lock:\n  while True: pass")

ALL = [counting, filtering, idling, comparing, retrying, recovering, sleeping]
ALL += [globals()["long"], globals()["brief"]]
MISHANDLED_BY_OLD_PYTHONS = [continuing, nesting, globals()["huge"]]
