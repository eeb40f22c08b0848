"""Ordinary use of a JVM that hosts Python neither ends it nor hangs it."""

import re

import pytest
from support import run
from test_plain_java import OWN, classpath, java


def host(release, *arguments, options=(), **settings):
    command = [*java(release), "-XX:-CreateCoredumpOnCrash", *options, *classpath(), "Hosting"]
    return run([*command, *arguments], **{**OWN, **settings})


@pytest.mark.parametrize("release", [17, 25])
def test_a_thread_dump_works_and_lists_no_thread_that_has_ended(release):
    names = re.findall(r'^"(.*?)"', host(release, "monitor").stdout, re.MULTILINE)
    assert "main" in names
    assert [name for name in names if name.startswith("Thread-")] == []


def test_flushing_files_at_exit_leaves_other_threads_alone():
    done = host(25, "print", "hosted:fill_a_tuple_through_the_exit")
    assert (done.stdout, done.stderr) == ("null\n([],)\n", "")


@pytest.mark.parametrize(("release", "options"), [(17, []), (25, ["-Xss512k"])])
def test_numerics_work_on_a_small_stack_and_java_is_called_back_on_its_own_thread(release, options):
    done = host(release, "callback", options=options, OPENBLAS_NUM_THREADS="2")
    assert done.stdout.splitlines() == [*["true"] * 3, str([0.5] * 5)]


def test_a_native_library_can_pass_java_many_arguments():
    done = host(17, "print", "hosted:call_java_with_a_variadic_jni_function")
    assert done.stdout == "123456789\n"


def test_a_virtual_thread_goes_on_after_the_heap_has_run_out():
    assert host(25, "exhaust", options=["-Xmx32m"]).stdout == "ended\n"
