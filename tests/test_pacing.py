"""Memory that waits for Java's collector stays bounded, with no full collection."""

import pytest
from support import compiled, run_script
from support.plain_java import JVMS

from benchmarks import pauses

FRAMES = 250  # 1,430 MiB in all.


def outcome_of(jvm, kind, *options):
    classes = compiled([pauses.SOURCE], pauses.jars())
    return pauses.measure([*JVMS[jvm], *options], classes, kind, FRAMES, 20)


@pytest.mark.parametrize(
    ("jvm", "kind"),
    [
        *(("25-G1", kind) for kind in ("frame", "tiny", "views", "wrap", "batches", "vectors")),
        *(("17-G1", kind) for kind in ("arrow_slice", "holder", "views", "wrap")),
        ("17-Shenandoah", "frame"),
    ],
)
@pytest.mark.stress
def test_steady_work_is_bounded_with_no_full_collection(jvm, kind):
    outcome = outcome_of(jvm, kind, "-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch")
    assert (outcome.full_collections, outcome.peak_mib < 600) == (0, True), outcome


@pytest.mark.stress
def test_a_slice_of_what_another_allocator_holds_is_freed_too():
    outcome = outcome_of("17-G1", "polars_slice", "-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch")
    assert outcome.peak_mib < 1000, outcome


@pytest.mark.parametrize(
    ("jvm", "options"),
    [
        ("17-G1", ["-Xms2g", "-Xmn1g"]),  # Eden is too large to fill, so this takes G1's timer.
        ("25-G1", ["-Xms2g", "-Xmn1g"]),
        ("17-Shenandoah", ["-Xms64m"]),
        ("25-Shenandoah", ["-Xms64m"]),
    ],
)
@pytest.mark.stress
def test_memory_is_bounded_where_requests_to_collect_are_ignored(jvm, options):
    outcome = outcome_of(jvm, "frame", "-XX:+DisableExplicitGC", *options)
    assert (outcome.full_collections, outcome.peak_mib < 700) == (0, True), outcome


@pytest.mark.slow
@pytest.mark.parametrize(("collector", "interval"), [("G1", 0), ("G1", 900_000), ("Serial", 0)])
def test_what_has_grown_old_is_freed_and_the_hosts_options_come_back(collector, interval):
    source = f"""
        import weakref
        options = ["-XX:+DisableExplicitGC", "-XX:MaxTenuringThreshold=0"]
        pb.start_jvm("-XX:+Use{collector}GC", "-XX:G1PeriodicGCInterval={interval}", *options)
        pacer = java("pyboof.internal.pacing.Pacer")
        young = java("pyboof.internal.pacing.Effort").YOUNG
        array = np.ones(10)
        witness, lent = weakref.ref(array), pb.tensor(array).to_java()
        pacer.collect(young)
        del array, lent
        pacer.collect(young)
        assert witness() is not None
        kept = [pb.tensor(np.ones(2_000_000)).to_java() for _ in range(24)]
        while witness() is not None:
            time.sleep(0.01)
        while java("pyboof.internal.VmOptions").get("G1PeriodicGCInterval") != "{interval}":
            time.sleep(0.01)
    """
    run_script(source, timeout=60)
