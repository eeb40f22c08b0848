"""What tests/java/Values.java calls."""

import collections
import dataclasses
import datetime
import enum
import itertools

import numpy as np
import pandas as pd
import pyarrow as pa

Mood = enum.IntEnum("Mood", "GLAD SAD")
Named = collections.namedtuple("Named", "top_word score mood")
Data = dataclasses.make_dataclass("Data", ["top_word", "score", "mood"])
MODULES = (datetime, itertools, pa, pd)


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
