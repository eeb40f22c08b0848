"""What tests/java/ServiceSoak.java calls."""

import numpy as np
import pyarrow as pa
import scipy.linalg
from sklearn.linear_model import LogisticRegression

from pyboof._jvm.native import _native


def train():
    return LogisticRegression().fit(np.tile(np.eye(4), (20, 1)), np.tile(np.arange(4), 20))


def solve(matrix, vector):
    vector[...] = scipy.linalg.lu_solve(scipy.linalg.lu_factor(matrix), vector)


def brighten(frame):
    return frame + 1


def crop(frame):
    return np.asarray(frame)[1:]


def allocated_mib():
    """Unlike the size of the process, this leaves out freed memory that malloc has kept."""
    return (_native.malloc_bytes() + pa.total_allocated_bytes()) >> 20


class Report:
    def __init__(self, value):
        self.values = np.full(500_000, value)

    def tell(self, listener):
        listener.accept(int(self.values[-1]))
