"""What the Java programs in tests/java call."""

import atexit
import ctypes
import functools
import io
import json
import math
import multiprocessing
import os
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import jpype
import numpy as np

import pyboof as pb

own = threading.local()
dropped = []


def leave_pools_open():
    import joblib

    ThreadPoolExecutor(1).submit(time.sleep, 600)
    atexit.register(lambda: ThreadPoolExecutor(1).submit(print, "atexit").result())
    return sum(joblib.Parallel(2)(joblib.delayed(abs)(-n) for n in range(4)))


def _interrupt():
    raise KeyboardInterrupt


def statuses_of_forks():
    statuses = []
    for ending in (lambda: sys.exit(5), lambda: 1 / 0, lambda: None, _interrupt):
        if (child := os.fork()) == 0:
            return ending()
        statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    return str(statuses)


def fill(tensor, value=3):
    tensor[...] = value
    return tensor


def mark(tensor, index, barrier):
    barrier.await_()  # Every thread has its copy by now, where tensors are copied.
    tensor[index] = index + 1


def total(tensor, *, axis=None, scale=1):
    return np.sum(tensor, axis=axis) * scale


def pair(one, other):
    return [one, one is other or np.shares_memory(one, other)]


def row(tensor):
    return np.asarray(tensor)[1]


class Model:
    size = 2

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        return range(self.size)[index]

    def predict(self, tensor):
        return np.asarray(tensor, "float64") * self.size


def parse(text):
    try:
        return jpype.JClass("java.lang.Integer").parseInt(text)
    except Exception as error:
        raise LookupError("not a number") from error


class Witness:
    def __del__(self):
        dropped.append(None)


def count():
    if not hasattr(own, "calls"):
        own.calls, own.witness = 0, Witness()
    own.calls += 1
    return own.calls


def count_dropped():
    return len(dropped)


def _nested(wrap):
    return functools.reduce(lambda inner, _: wrap(inner), range(500_000), None)


def _through(call):
    def again(*_):
        return call(again)

    return again


RECURSIONS = {
    "plain": _through(lambda again: again()),
    "map": _through(lambda again: list(map(again, [0]))),
    "sorted": _through(lambda again: sorted([0], key=again)),
    "sorted twice": _through(lambda again: sorted([0, 0], key=again)),
    "regex": _through(lambda again: re.sub("a", again, "a")),
    "ufunc": _through(lambda again: np.frompyfunc(again, 1, 1)(0)),
    "json": lambda: json.loads("[" * 100_000),
    "repr": lambda: repr(_nested(lambda inner: [inner])),
}


def recurse(kind):
    RECURSIONS[kind]()


def depth(levels):
    return levels and depth(levels - 1) + 1


def call_back(runnable):
    runnable.run()


def say_at_exit():
    atexit.register(print, "atexit")


def work(tensor):
    np.add(tensor, 1, out=tensor)
    return pb.zeros(4).to_arrow()


def nap(_):
    while True:
        time.sleep(0.001)


def work_on_a_python_thread():
    def work_for_ever():
        while True:
            work(pb.tensor(jpype.JClass("deepboof.tensors.Tensor_F32")(4), copy=True)).to_pylist()
            pb.zeros(4).to_java()

    threading.Thread(target=work_for_ever, daemon=True).start()


def slowly(started):
    started.countDown()
    time.sleep(0.3)
    return "answered"


def hold_the_gil(started):
    started.countDown()
    sum(range(1 << 60))


def prefix():
    return sys.prefix


def use_java_on_threads():
    threads = [threading.Thread(target=pb.zeros(1).to_java) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def fill_a_tuple_through_the_exit():
    """Keeps a tuple half made until the exit flushes a file, and finishes it during that flush."""
    is_flushing = threading.Event()

    class Slow(io.RawIOBase):
        def writable(self):
            return True

        def write(self, data):
            is_flushing.set()
            filler.join()
            return len(data)

    def items():
        yield []
        is_flushing.wait()

    filler = threading.Thread(target=lambda: print(tuple(items())))
    filler.start()
    dropped.append(io.BufferedWriter(Slow()))
    dropped[-1].write(b"pending")


def everyday_numerics():
    import pandas
    import scipy.linalg
    from sklearn.linear_model import Ridge

    matrix, ones = np.eye(600) * 2, np.ones(600)
    return [
        np.linalg.solve(matrix, ones)[0],
        np.linalg.inv(matrix)[0, 0],
        scipy.linalg.lu_solve(scipy.linalg.lu_factor(matrix), ones)[0],
        round(Ridge(alpha=0, fit_intercept=False).fit(matrix, ones).coef_[0], 9),
        pandas.DataFrame({"a": ones, "b": ones / 2}).groupby("a").mean().iloc[0, 0],
    ]


def call_java_with_a_variadic_jni_function():
    """As a C library would, with more arguments than fit in registers."""
    pointer, vm, env = ctypes.c_void_p, ctypes.c_void_p(), ctypes.c_void_p()

    def call(owner, slot, result, *arguments):
        table = ctypes.cast(owner, ctypes.POINTER(ctypes.POINTER(pointer)))[0]
        return ctypes.CFUNCTYPE(result)(table[slot])(owner, *arguments)

    ctypes.CDLL("libjvm.so").JNI_GetCreatedJavaVMs(ctypes.byref(vm), 1, None)
    call(vm, 6, ctypes.c_int, ctypes.byref(env), 0x10008)  # GetEnv
    owner = pointer(call(env, 6, pointer, b"Hosting"))  # FindClass
    method = pointer(call(env, 113, pointer, owner, b"digits", b"(IIIIIIIII)J"))
    return call(env, 132, ctypes.c_int64, owner, method, *range(1, 10))  # CallStaticLongMethod


def add_at_steps(*tensors, step):
    for number, tensor in enumerate(tensors, 1):
        np.asarray(tensor)[::step] += number


def pass_back(tensor, java_code):
    tensor[1, 0] = 3
    seen = [java_code.doubleFirst(tensor[1]), tensor.get((1, 0))]
    tensor[1, 0] += 1
    return [*seen, tensor.to_java("Tensor_F32").get(1, 0), tensor.copy().get((1, 0))]


def negate_and_fail(tensor):
    np.negative(tensor, out=tensor)
    raise ValueError


def pass_back_from_threads(tensor, java_code):
    def work(row):
        for _ in range(100):
            row += 1
            java_code.look(row)

    threads = [threading.Thread(target=work, args=(row,)) for row in tensor]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def look_while_java_works(tensor, java_code, consumer):
    java_code.addOneAfter(tensor.tolist, tensor)
    tensor += 10
    consumer.accept(tensor)
    return tensor.tolist()


def through_a_proxy():
    def on_a_thread(action):
        task = jpype.JClass("java.util.concurrent.FutureTask")(
            jpype.JProxy(callable_, {"call": action})
        )
        jpype.JClass("java.lang.Thread")(task).start()
        return task.get()

    def recursion():
        try:
            RECURSIONS["sorted twice"]()
        except RecursionError:
            return "RecursionError"

    callable_, matrix = "java.util.concurrent.Callable", np.eye(600) * 2
    return [on_a_thread(recursion), on_a_thread(lambda: np.linalg.inv(matrix)[0, 0].item())]


def call_java_at_every_depth():
    def deeper():
        jpype.JClass("Hosting").callPython()
        deeper()

    try:
        deeper()
    except (RecursionError, jpype.JClass("java.lang.StackOverflowError")):
        return "refused"


def small_array():
    return np.zeros(3)


class Locking:
    def __init__(self):
        self.values = np.ones(1 << 20)

    def __del__(self):
        jpype.JClass("Hosting").lock()


def own_programs():
    """Python knows its environment, and can start more of itself, though its program is java."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return [sys.prefix, pool.apply(math.sqrt, (16,))]
