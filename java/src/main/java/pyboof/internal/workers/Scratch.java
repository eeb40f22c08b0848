package pyboof.internal.workers;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import pyboof.internal.Reports;
import pyboof.internal.memory.Memory;

/** The file that one worker's copies of arguments are made in. Fresh pages are slow, so it is reused. */
final class Scratch {
    private static final long LEAST_BYTES = 64 << 10;

    private final SharedMemory shared;
    private Path file;
    private Memory memory;
    private long bytes;
    private boolean isInUse;
    private long idleSince;

    Scratch(SharedMemory shared) {
        this.shared = shared;
    }

    /** Memory of at least this size, which the caller has until it calls {@link #giveBack}. */
    Memory take(long needed) {
        synchronized (this) {
            isInUse = true;
        }
        if (memory == null || bytes < needed) {
            cutTo(0);
            // In steps of an eighth, so that arguments that keep growing do not each need a new file.
            long step = Math.max(LEAST_BYTES, Long.highestOneBit(needed) / 8);
            bytes = Math.max(1, (needed + step - 1) / step) * step;
            file = shared.newPath("copies");
            shared.reserve(file, bytes);
            memory = SharedMemory.map(file, bytes, () -> { });
        }
        return memory;
    }

    Path file() {
        return file;
    }

    /** If Python may still see the first so many bytes, they are left to it, and the next call gets a new file. */
    synchronized void giveBack(long keptBytes) {
        if (keptBytes > 0) {
            cutTo(keptBytes);
        }
        isInUse = false;
        idleSince = System.nanoTime();
    }

    synchronized void dropIfIdleFor(long nanos) {
        if (!isInUse && System.nanoTime() - idleSince >= nanos) {
            cutTo(0);
        }
    }

    /** Cutting the file frees its pages now. Deleting it does so only when nobody has it mapped. */
    private void cutTo(long length) {
        if (file != null) {
            try (RandomAccessFile open = new RandomAccessFile(file.toFile(), "rw")) {
                open.setLength(length);
            } catch (IOException error) {
                Reports.debug("could not cut " + file + " short.", error);
            }
            SharedMemory.delete(file);
        }
        file = null;
        memory = null;
    }
}
