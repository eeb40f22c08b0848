package pyboof.internal.handoff;

import pyboof.internal.pacing.Releases;

/** Java's references to Python's objects. They are dropped in batches, which takes the GIL once for many. */
final class PythonReferences {
    /** Only collected claims come here, and they are released under one lock. */
    private static final long[] BATCH = new long[4096];
    private static int count;

    static {
        Releases.afterEachBatch(PythonReferences::flush);
    }

    private PythonReferences() {
    }

    /** A claim on one reference, whose handle is as Native.release takes it. It must be left to the collector. */
    static Releases.Claim claim(long handle, Runnable afterwards) {
        return new Releases.Claim(() -> {
            if (count == BATCH.length) {
                Releases.endBatch();
            }
            BATCH[count++] = handle;
            if (afterwards != null) {
                afterwards.run();
            }
        });
    }

    private static void flush() {
        int full = count;
        count = 0;
        if (full > 0) {
            Native.release(BATCH, full);
        }
    }
}
