"""What tests/java/Values.java calls."""

import asyncio
import collections
import contextlib
import dataclasses
import datetime
import decimal
import enum
import itertools
import threading
import time

import numpy as np
import pandas as pd
import pyarrow as pa

Mood = enum.IntEnum("Mood", "GLAD SAD")
Named = collections.namedtuple("Named", "top_word score mood")
Data = dataclasses.make_dataclass("Data", ["top_word", "score", "mood"])
MODULES = (asyncio, datetime, decimal, itertools, pa, pd)


def echo(value):
    return value


def evaluate(source):
    return eval(source)


class Evaluator:
    def __getattr__(self, name):
        return evaluate


def masked(values, mask):
    return np.array(values)[mask].tolist()


def flip(arrays):
    arrays[0][:] = np.flip(arrays[0]).copy()


def top_words(texts):
    return np.array([collections.Counter(text.split()).most_common(1)[0][0] for text in texts])


def apply(function):
    verdict = function(2, ("x", "y"))
    return [type(verdict).__name__, verdict["score"], verdict["topWord"]]


def scale(shape, factor=1):
    return {"area": shape["area"] * factor}


def shift(*tensors):
    for tensor in tensors:
        tensor += 1


class Keeper:
    def __init__(self, tensor):
        self.tensor = tensor

    def last(self):
        return float(self.tensor[-1])


def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


def stubborn(attempts):
    for _ in range(attempts):
        with contextlib.suppress(BaseException):
            spin(1000)


def start_threads():
    while True:
        threading.Thread(target=int).start()
        time.sleep(0)
