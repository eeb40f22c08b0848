import signal
import subprocess
import sys

import numpy as np
import pytest
from support import (
    PYBOOF,
    collect,
    environment,
    fixture_classpath,
    java,
    java_17,
    run,
    run_script,
    stock_class,
)
from support.systems import needs_signals, only_on_linux

import pyboof as pb

kept = []


def increment(*tensors):
    for tensor in tensors:
        np.add(tensor, 1, out=tensor)


def keep(tensor):
    kept.append(tensor)
    return tensor


def describe(*values):
    return [f"{type(value).__name__} {value}" for value in values]


def various():
    return {"values": (None, True, 3, np.float32(0.5), "a"), "array": np.arange(3), 7: kept[-1][1:]}


def fail():
    raise KeyError("no such key")


def call(name, *arguments):
    return java("pyboof.Python").function(f"{__name__}:{name}").call(list(arguments))


def test_tensors_arrive_shared_and_come_back_the_same():
    stock = stock_class("float64")(3)
    assert java("java.lang.System").identityHashCode(call("keep", stock)) == stock.hashCode()
    kept[-1][1] = 4
    collect()
    result = call("various")
    result[7].d[2] = 5
    assert (list(stock.d), result[7].startIndex) == ([0, 4, 5], 1)
    assert str(result["values"].toString()) == "[null, true, 3, 0.5, a]"
    assert [type(item).__name__ for item in result["values"]][2:4] == [
        "java.lang.Long",
        "java.lang.Double",
    ]
    assert pb.tensor(result["array"]).tolist() == [0, 1, 2]


def test_a_lone_python_tensor_is_one_argument():
    tensor = pb.zeros((2, 2))
    java("pyboof.Python").function(f"{__name__}:keep").call(tensor)
    kept[-1][1, 1] = 3
    assert tensor.tolist() == [[0, 0], [0, 3]]


def test_plain_values_arrive_as_pythons_own():
    described = list(call("describe", 1, 2.5, "a", False, None))
    assert described == ["int 1", "float 2.5", "str a", "bool False", "NoneType None"]


def test_any_java_thread_can_call():
    assert list(java("Fixtures").incrementOnThreads(f"{__name__}:increment", 4, 50)) == [50] * 4


def test_failures_are_java_exceptions_with_the_traceback():
    failure = java("pyboof.PythonException")
    with pytest.raises(failure, match=r"(?s)Traceback.*in fail.*KeyError: 'no such key'"):
        call("fail")
    for name, message in [("math", "module:name"), ("absent:f", "absent"), ("math:pi", "float")]:
        with pytest.raises(failure, match=message):
            java("pyboof.Python").function(name)


def test_a_result_of_any_other_kind_is_a_handle():
    result = java("pyboof.Python").function("builtins:object").call()
    assert str(result) == "a Python object"
    assert call("describe", result)[0].startsWith("object <object")


def program(*arguments):
    return [*PYBOOF, "run", "--classpath", fixture_classpath(), "Program", *arguments]


def test_run_passes_on_arguments_output_and_exit_code():
    done = run(program("echo", "-h", "--", "--classpath", "a b"))
    assert (done.stdout, done.stderr) == ("[echo, -h, --, --classpath, a b]\n", "")
    assert run(program("exit", "42"), code=42).stdout == "from Python\n"
    assert "thrown by main" in run(program("throw"), code=1).stderr
    assert run(program("late")).stdout == "4.0\n"
    assert "Check --classpath" in run([*PYBOOF, "run", "Absent"], code=1).stderr


@pytest.mark.parametrize("can_pin", [True, False])
def test_run_finds_modules_in_the_working_folder(tmp_path, can_pin):
    (tmp_path / "mine.py").write_text("def fill(t):\n    t[:] = 3\n")
    home = "" if can_pin else java_17()
    done = run(program("call", "mine:fill"), cwd=tmp_path, PYBOOF_JAVA_HOME=home)
    assert (done.stdout, "being copied" in done.stderr) == ("[3.0, 3.0]\n", not can_pin)


@needs_signals
def test_run_stops_at_ctrl_c():
    with subprocess.Popen(program("sleep"), env=environment(), stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"asleep\n"
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()


@pytest.mark.parametrize(
    "members",
    [
        'void main() { System.out.println("ran"); }',
        "static void main() { } void main(String[] words) { System.out.println(words[0]); }",
    ],
)
def test_run_starts_an_instance_main_as_java_25_does(tmp_path, members):
    (tmp_path / "Hello.java").write_text(f"class Hello {{ {members} }}")
    run([f"{java_17()}/bin/javac", "Hello.java"], cwd=tmp_path)
    assert run([*PYBOOF, "run", "Hello", "ran"], cwd=tmp_path).stdout == "ran\n"


def test_java_threads_end_while_others_start():
    run_script(
        """
        def increment(*tensors):
            for tensor in tensors:
                np.add(tensor, 1, out=tensor)

        def come_and_go():
            for _ in range(60):
                results.extend(java("Fixtures").incrementOnThreads("__main__:increment", 3, 1))

        pb.start_jvm(classpath=sys.argv[1])
        results, threads = [], [threading.Thread(target=come_and_go) for _ in range(3)]
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            (brief := threading.Thread(target=np.ones, args=[3])).start()
            brief.join()
        assert results == [1] * 540
        """,
        fixture_classpath(),
        timeout=60,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "work", ["log", "share_a_queue", "share_a_lock", "loop_in_asyncio", "try_imports"]
)
def test_timeouts_leave_the_standard_library_usable(work):
    run_script(
        """
        import asyncio, logging, queue

        def log():
            while True:
                logging.warning("still here")

        def share_a_queue(shared=queue.Queue()):
            while True:
                shared.put(1)
                shared.qsize()

        def share_a_lock(shared=threading.Lock()):
            while True:
                with shared:
                    pass

        def try_imports():
            while True:
                try:
                    import not_installed
                except ImportError:
                    pass

        def loop_in_asyncio():
            async def yield_for_ever():
                while True:
                    await asyncio.sleep(0)

            asyncio.run(yield_for_ever())

        def time_out():
            for _ in range(15):
                with pytest.raises(java("pyboof.PythonException"), match="TimeoutError"):
                    limited.call()
                ended.append(None)

        pb.start_jvm()
        logging.basicConfig(filename=os.devnull, force=True)
        limited = java("pyboof.Python").function(f"__main__:{sys.argv[1]}")
        limited = limited.timeout(java("java.time.Duration").ofMillis(5))
        ended, threads = [], [threading.Thread(target=time_out) for _ in range(3)]
        for thread in threads:
            thread.start()
        time_out()
        for thread in threads:
            thread.join()
        assert len(ended) == 60
        """,
        work,
        timeout=60,
    )


@pytest.mark.parametrize("place", ["here", "worker"])
def test_a_timeout_lets_each_kind_of_loop_tidy_up(place):
    run_script(
        """
        import loops

        pb.start_jvm()
        is_here, limit = sys.argv[1] == "here", java("java.time.Duration").ofMillis(100)
        home = java("pyboof.Python") if is_here else java("pyboof.PythonWorkers").start(1)
        is_known_to_fail = is_here and sys.version_info < (3, 13)  # The manual says so.
        for loop in loops.ALL + loops.MISHANDLED_BY_OLD_PYTHONS * (not is_known_to_fail):
            limited = home.function(f"loops:{loop.__name__}").timeout(limit)
            with pytest.raises(java("pyboof.PythonException"), match="TimeoutError"):
                limited.call()
            assert not home.function("loops:is_locked").call(), loop
        if not is_here:
            pid = home.function("os:getpid").call()
            for name in ["generating"] + ["trying"] * (sys.version_info < (3, 13)):
                with pytest.raises(java("pyboof.PythonException"), match="TimeoutError"):
                    home.function(f"loops:{name}").timeout(limit).call()
            assert home.function("os:getpid").call() == pid
            home.close()
        """,
        place,
        timeout=60,
    )


def test_a_timeout_in_a_reader_is_not_lost_and_leaks_no_batch(repeats):
    done = run_script(
        """
        import itertools, java_build, pyarrow as pa

        def endless():
            schema = pa.schema({"x": pa.int64()})
            batches = (pa.record_batch([[i] * 99], schema) for i in itertools.count())
            return pa.RecordBatchReader.from_batches(schema, batches)

        def read(reader, count=None):
            for batch in itertools.islice(reader, count):
                pass

        def share(segment):
            while True:
                pb.tensor(segment)

        def time_out(name, argument):
            limit = java("java.time.Duration").ofMillis(5)
            with pytest.raises(java("pyboof.PythonException"), match="TimeoutError"):
                module.attribute(name).timeout(limit).byValue().call([argument])

        pb.start_jvm(*java_build.ARROW_FLAGS, classpath=java_build.resolve("arrow"))
        module = java("pyboof.Python").module("__main__")
        kind = java("org.apache.arrow.vector.ipc.ArrowReader")
        # A timeout that strikes as JPype makes a class leaves its frames to Java's collector.
        pb.tensor(java("java.lang.foreign.Arena").ofShared().allocate(8))
        with module.attribute("endless").callAs(kind) as reader:
            module.attribute("read").byValue().call([reader, 1])
        for _ in range(int(sys.argv[1])):
            with module.attribute("endless").callAs(kind) as reader:
                allocator = reader.getVectorSchemaRoot().getVector(0).getAllocator()
                time_out("read", reader)
            with java("java.lang.foreign.Arena").ofShared() as arena:  # It closes only if free.
                time_out("share", arena.allocate(8))
        gc.collect()
        assert allocator.getAllocatedMemory() == 0
        """,
        30 + repeats(300),
    )
    assert "Exception ignored" not in done.stderr


def test_a_timeout_leaves_no_module_of_a_worker_half_imported(tmp_path):
    (tmp_path / "slow.py").write_text("import time\ntime.sleep(0.15)")
    (tmp_path / "lazy.py").write_text(
        "import sys\ndef load(): import slow\ndef is_loaded(): return 'slow' in sys.modules"
    )
    run_script(
        """
        pb.start_jvm()
        with java("pyboof.PythonWorkers").start(1) as workers:
            is_loaded = workers.function("lazy:is_loaded")
            load, limit = workers.function("lazy:load"), java("java.time.Duration").ofMillis(50)
            with pytest.raises(java("pyboof.PythonException"), match="TimeoutError") as caught:
                load.timeout(limit).call()
            # A busy machine may kill the worker, or not begin the call at all.
            assert is_loaded.call() or "slow.py" not in str(caught.value)
        """,
        cwd=tmp_path,
    )


@pytest.mark.slow
@only_on_linux("/proc/self/fd")
def test_timeouts_leak_no_sockets():
    run_script(
        """
        import socket
        from pathlib import Path

        def open_pairs():
            while True:
                for end in socket.socketpair():
                    end.close()  # Python would drop a timeout that struck in its finalizer.

        sys.setswitchinterval(1e-6)  # So that the alarm can get the GIL at any step.
        pb.start_jvm()
        limited = java("pyboof.Python").function("__main__:open_pairs")
        limited = limited.timeout(java("java.time.Duration").ofMillis(2))
        def sockets():
            gc.collect()
            return sum(each.is_socket() for each in Path("/proc/self/fd").iterdir())

        before = sockets()
        for _ in range(500):
            with pytest.raises(java("pyboof.PythonException"), match="TimeoutError"):
                limited.call()
        assert sockets() == before
        """
    )


def test_a_timeout_says_so_if_it_has_no_way_to_watch():
    said = run_script(
        """
        def spin():
            end = time.monotonic() + 0.5
            while time.monotonic() < end:
                pass

        for tool in range(6) if sys.version_info >= (3, 13) else ():
            sys.monitoring.use_tool_id(tool, "another")
        pb.start_jvm()
        limited = java("pyboof.Python").function("__main__:spin")
        with pytest.raises(java("pyboof.PythonException"), match="TimeoutError"):
            limited.timeout(java("java.time.Duration").ofMillis(20)).call()
        """
    ).stderr
    assert ("Free one, or use PythonWorkers" in said) == (sys.version_info >= (3, 13))


@pytest.mark.slow
def test_a_timeout_stops_only_its_own_call_and_stops_watching():
    run_script(
        """
        def count(go_on=lambda: True):
            while go_on():
                pass
            ended.append(None)

        pb.start_jvm()
        limited = java("pyboof.Python").function("__main__:count")
        limited = limited.timeout(java("java.time.Duration").ofMillis(100))
        ended, stop = [], threading.Event()
        (other := threading.Thread(target=count, args=[lambda: not stop.is_set()])).start()
        for _ in range(10):
            with pytest.raises(java("pyboof.PythonException"), match="TimeoutError"):
                limited.call()
        stop.set()
        other.join()
        assert ended == [None]
        count([False, True].pop)
        if sys.version_info >= (3, 13):
            assert sys.monitoring.get_tool(4) == "pyboof"
            assert sys.monitoring.get_local_events(4, count.__code__) == 0
        """,
        timeout=60,
    )
