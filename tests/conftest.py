import signal

import pytest
from hypothesis import settings
from support import fixture_classpath

import pyboof as pb

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _jvm():
    # A shell ignores Ctrl-C in background jobs, and the processes under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    pb.start_jvm(classpath=fixture_classpath())
