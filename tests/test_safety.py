"""Hazards that corrupt, hang or leak. Each runs in a process of its own, with a hard kill."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT, fixture_classpath, java_17, run, run_script

COLLECTORS = ["G1", "Shenandoah"]


def in_small_heap(source, collector="G1", **options):
    start = f"pb.start_jvm('-Xmx512m', '-XX:+Use{collector}GC', classpath=sys.argv[1])"
    return run_script(f"        {start}{source}", fixture_classpath(), **options)


@pytest.mark.parametrize("collector", COLLECTORS)
def test_ten_thousand_small_tensors_among_garbage_work(collector):
    source = """
        tensors = []
        for i in range(10_000):
            tensors.append(pb.zeros((2, 8), "int32", backend="jvm")[1])
            np.asarray(tensors[-1])[3] = i
            java("Fixtures").garbage(300)
        collect()
        assert [t.get(3) for t in tensors] == list(range(10_000))
        assert [t.to_java().getDouble(3) for t in tensors[::97]] == list(range(0, 10_000, 97))
        assert pb.zeros(200 << 20, "uint8", backend="jvm").get(-1) == 0
    """
    in_small_heap(source, collector)


@pytest.mark.parametrize("collector", COLLECTORS)
def test_too_many_scattered_views_are_a_memory_error_and_work_goes_on(collector):
    source = """
        views = []
        with pytest.raises(MemoryError, match="drop their views"):
            for i in range(10_000):
                views.append(pb.tensor(jpype.JInt[:]([i])).to_numpy())
                java("Fixtures").garbage(1100)
        collect()
        assert [view[0] for view in views] == list(range(len(views)))
        views.clear()
        assert pb.tensor([1], backend="jvm").to_java().getDouble(0) == 1
    """
    in_small_heap(source, collector)


@pytest.mark.slow
@pytest.mark.parametrize(("count", "sizes"), [(100_000, 1), (20_000, 20)])
def test_new_small_tensors_among_garbage_can_all_have_views(count, sizes):
    source = f"""
        pb.start_jvm("-Xmx1g", classpath=sys.argv[1])
        garbage, views = java("Fixtures").garbage, []
        for i in range({count}):
            views.append(pb.zeros(64 + i % {sizes}, backend="jvm").to_numpy())
            views[-1][:] = i
            garbage(32)
        collect()
        assert all(view[0] == view[-1] == i for i, view in enumerate(views))
        assert pb.zeros(64, backend="jvm").to_java().d.length == 64
    """
    run_script(source, fixture_classpath())


def test_a_list_of_more_small_tensors_than_can_have_views_is_one_tensor():
    source = """
        pb.start_jvm("-Xmx64m")
        rows = [pb.tensor(jpype.JFloat[784]) for _ in range(7000)]
        rows[-1][-1] = 3
        assert pb.tensor([rows]).get((0, 6999, 783)) == 3
    """
    run_script(source)


def test_a_consumer_of_the_array_interface_keeps_the_pin():
    source = """
        tensor = pb.zeros(4, backend="jvm")
        address = tensor.__array_interface__["data"][0]
        others = []
        for _ in range(200):
            others.append(pb.zeros(4, backend="jvm"))
            java("Fixtures").garbage(1100)
        collect()
        assert tensor.__array_interface__["data"][0] == address
    """
    in_small_heap(source)


@pytest.mark.slow
@pytest.mark.parametrize("made", ["pb.zeros(16_000_000)", "pb.tensor(np.ones(8_000_000))[:9]"])
def test_sixty_64_mb_tensors_that_java_drops_peak_under_1_gb(made):
    source = f"""
        for _ in range(60):
            assert {made}.to_java().getDouble(5) in (0, 1)
        assert memory_mib("VmHWM") < 950, memory_mib("VmHWM")
    """
    run_script(source)


@pytest.mark.slow
def test_python_cycles_cause_no_false_out_of_memory():
    source = """
        gc.disable()
        for make in (lambda: pb.zeros(16_000_000, backend="jvm"),
                     lambda: pb.tensor(stock_class("float32")(16_000_000))):
            for _ in range(20):
                cycle = [make()]
                cycle.append(cycle)
        for _ in range(3000):
            cycle = [pb.zeros(100_000, backend="jvm")]
            cycle.append(cycle)
    """
    in_small_heap(source)


@pytest.mark.slow
def test_a_real_out_of_memory_is_a_memory_error_and_work_goes_on():
    source = """
        from pyboof import nn
        kept = []
        with pytest.raises(MemoryError, match="-Xmx"):
            while True:
                kept.append(pb.zeros(16_000_000, backend="jvm"))
        assert len(kept) >= 5
        kept.clear()
        ones = np.ones((100_000, 1))
        wide = nn.sequential(1, [nn.linear(ones), nn.linear(ones.T)])
        with pytest.raises(MemoryError, match="smaller batches"):
            wide(np.ones((10_000, 1)))
        assert wide([[1]]).get(0) == 100_000
        assert pb.zeros(16_000_000, backend="jvm").get(-1) == 0
    """
    in_small_heap(source)


@pytest.mark.slow
def test_a_million_hand_offs_leave_memory_flat():
    source = """
        pb.start_jvm("-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch")
        stock, native = stock_class("float32")(16), pb.zeros(16)
        def hand_off(count):
            for _ in range(count // 4):
                pb.tensor(stock).to_java()
                pb.tensor(native[1:].to_java())
            return memory_mib()
        warm, after = hand_off(200_000), hand_off(1_000_000)
        assert after - warm < 25, (warm, after)
    """
    run_script(source, timeout=280)


@pytest.mark.slow
def test_java_keeps_only_a_slice_of_a_read_only_mapped_tensor(tmp_path):
    source = """
        pb.save(sys.argv[1], pb.tensor(np.arange(1e6)))
        part = pb.load(sys.argv[1]).to_java().byteBuffer().slice(8 * 999_999, 8)
        part = part.order(java("java.nio.ByteOrder").nativeOrder()).asDoubleBuffer()
        os.remove(sys.argv[1])
        for _ in range(10):
            gc.collect()
            collect()
            time.sleep(0.02)
        assert part.get(0) == 999_999 and part.isReadOnly()
    """
    run_script(source, tmp_path / "t.arrow")


def test_what_is_dropped_on_a_thread_that_java_does_not_know_is_freed():
    source = """
        threads = java("java.lang.management.ManagementFactory").getThreadMXBean()
        before, witnesses = threads.getThreadCount(), []
        for backend in ["jvm", "arrow"] * 10:
            held = [pb.zeros(4, backend=backend)]
            witnesses.append(java("java.lang.ref.WeakReference")(held[0].to_java()))
            dropper = threading.Thread(target=held.clear)  # Its only contact with the JVM.
            dropper.start()
            dropper.join()
        collect()
        assert all(witness.refersTo(None) for witness in witnesses)
        while threads.getThreadCount() > before + 5:  # A thread detaches just after its join.
            time.sleep(0.01)
    """
    in_small_heap(source)


@pytest.mark.parametrize(
    ("collector", "release", "options"),
    [("G1", 25, []), ("Shenandoah", 25, ["--hosted"]), ("Shenandoah", 17, [])],
)
@pytest.mark.stress
def test_a_short_soak_on_python_and_java_threads(collector, release, options):
    home = java_17() if release == 17 else ""
    command = [sys.executable, ROOT / "tests/soak.py", "--seconds", "3", "--collector", collector]
    assert f"{collector}: passed" in run(command + options, PYBOOF_JAVA_HOME=home).stdout


EXIT_WITH_LIVE_THREADS = """
import threading, time, jpype, pyboof as pb
views = [pb.zeros(8, backend="jvm").to_numpy(), pb.zeros(8).to_java(), pb.zeros(8, backend="jvm")]
def work():
    while True:
        pb.tensor(pb.zeros(8, backend="jvm").to_java()).to_arrow()
        pb.tensor(pb.zeros(8).to_java())
for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)
"""


def test_exit_with_live_views_and_daemon_threads_is_clean(repeats):
    def attempt(_):
        return run_script(EXIT_WITH_LIVE_THREADS, prelude="", timeout=60).stderr

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(attempt, range(repeats(100)))) == {""}


def test_a_daemon_thread_that_is_amid_a_hand_off_at_exit_ends_silently():
    source = """
        import atexit, sys, threading, time
        is_inside, is_down = threading.Event(), threading.Event()
        atexit.register(lambda: (is_down.set(), thread.join(10)))  # Runs after JPype's.
        import jpype, pyboof as pb
        pb.start_jvm()
        rows = jpype.JFloat[2, 2]
        def pause(frame, event, _):
            if event == "call" and frame.f_globals["__name__"].startswith("jpype"):
                is_inside.set()
                is_down.wait()
        def work():
            sys.setprofile(pause)
            pb.tensor(rows)
        (thread := threading.Thread(target=work, daemon=True)).start()
        assert is_inside.wait(10)
    """
    assert run_script(source, prelude="", timeout=60).stderr == ""


def test_after_the_jvm_is_shut_down():
    source = """
        tensor = pb.tensor([1.0], backend="jvm")
        jpype.shutdownJVM()
        assert tensor.tolist() == [1] and pb.backends() == ("arrow",)
        with pytest.raises(RuntimeError, match="shut down"):
            tensor.to_java()
        del tensor
    """
    assert "Traceback" not in run_script(source).stderr


def test_multiprocessing_with_spawn():
    source = """
        import multiprocessing
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            result = pool.apply(pb.Tensor.resized, (pb.tensor([1, 2], backend="jvm"), 3))
        assert (result.tolist(), result.backend) == ([1, 2, 0], "jvm")
    """
    run_script(source)


def test_a_forked_child_reads_its_views_and_never_calls_the_jvm(repeats):
    source = """
        warnings.simplefilter("ignore", DeprecationWarning)
        def collect_for_ever():
            while True:
                pb.zeros(1, backend="jvm")
                java("java.lang.System").gc()
        pb.backends()
        threading.Thread(target=collect_for_ever, daemon=True).start()
        for _ in range(int(sys.argv[1])):
            tensor, native = pb.tensor([4.0], backend="jvm"), pb.zeros(1)
            held = [tensor.to_numpy(), tensor.to_java(), native.to_java(), tensor.to_java().d]
            if (child := os.fork()) == 0:
                __import__("signal").alarm(30)
                assert held[0][0] == tensor.get(0) == 4 and pb.backends() == ("arrow",)
                take = lambda: pb.tensor(held[1])
                for use in (tensor.to_java, native.to_java, tensor.copy, take):
                    with pytest.raises(RuntimeError, match="spawn"):
                        use()
                with pytest.raises(jpype.JVMNotRunning):
                    held[1].length()
                del tensor, native, held, use
                gc.collect()
                sys.exit(0)
            assert os.waitpid(child, 0)[1] == 0
    """
    run_script(source, repeats(25))


def test_a_child_of_a_jvm_that_pyboof_has_not_used_yet_raises_too():
    source = """
        warnings.simplefilter("ignore", DeprecationWarning)
        jpype.startJVM()
        if (child := os.fork()) == 0:
            with pytest.raises(RuntimeError, match="spawn"):
                pb.zeros(1).to_java()
            sys.exit(0)
        assert os.waitpid(child, 0)[1] == 0
    """
    run_script(source, JAVA_HOME=java_17())


@pytest.mark.stress
def test_a_tensor_past_4_gib_and_2_to_the_31_elements():
    source = """
        shape = (4100, 1 << 20)
        tensor = pb.tensor(np.zeros(shape, "uint8"))
        tensor[0, 0], tensor[-1, -1] = 7, 200
        for theirs in (tensor.to_java(), tensor[::-1, ::-1].to_java()):
            ends = {theirs.getLong(0, 0), theirs.getLong(4099, shape[1] - 1)}
            assert ends == {7, 200} and theirs.size() == 4100 << 20
        tensor.to_java().setLong(9, 4098, 1)
        tensor.to_java().select(0, 2048).byteBuffer().put(0, 5)
        collect()
        assert (tensor[4098, 1], tensor[2048, 0]) == (9, 5)
        assert pb.tensor(tensor.to_java())[-1, -1] == 200

        made = java("pyboof.ArrowTensor").allocate(java("pyboof.ElementType").INT16, 1100, 1 << 20)
        pb.tensor(made, copy=False)[-1, -1] = -3
        assert made.getLong(1099, shape[1] - 1) == -3
    """
    run_script(source)
