package pyboof.internal.workers;

import java.lang.ref.WeakReference;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import pyboof.internal.memory.Memory;
import pyboof.internal.pacing.Mappings;

/**
 * The file behind a tensor from PythonWorkers.allocate. It lasts until Java has dropped its views, and the workers that
 * were given it have been told so. Until then, one of them may return a view.
 */
final class Allocation {
    final Path file;
    private final long bytes;
    private final Set<Holdings> holders = new HashSet<>();
    private WeakReference<Memory> memory = new WeakReference<>(null);
    private int mappings;

    Allocation(SharedMemory shared, long size) {
        file = shared.newPath("tensor");
        bytes = Math.max(size, 1); // An empty file cannot be mapped.
        shared.reserve(file, bytes);
    }

    long bytes() {
        return bytes;
    }

    /** Mapping may wait for the releases of others, which take this lock. So it is done outside. */
    Memory memory() {
        synchronized (this) {
            Memory known = memory.get();
            if (known != null) {
                return known;
            }
            mappings++;
        }
        Memory mapped;
        try {
            Mappings.requireRoom();
            mapped = SharedMemory.map(file, bytes, this::unmapped);
        } catch (RuntimeException error) {
            unmapped();
            throw error;
        }
        mapped.setSharedFile(this);
        synchronized (this) {
            Memory winner = Objects.requireNonNullElse(memory.get(), mapped);
            memory = new WeakReference<>(winner);
            return winner;
        }
    }

    private synchronized void unmapped() {
        if (--mappings == 0) {
            holders.forEach(holder -> holder.offerToForget(this));
            deleteIfUnused();
        }
    }

    synchronized void heldBy(Holdings holder) {
        holders.add(holder);
    }

    /** False if Java has a view again, so that the holder is to keep it after all. */
    synchronized boolean leave(Holdings holder, boolean onlyIfUnused) {
        if (onlyIfUnused && mappings > 0) {
            return false;
        }
        holders.remove(holder);
        deleteIfUnused();
        return true;
    }

    private void deleteIfUnused() {
        if (mappings == 0 && holders.isEmpty()) {
            SharedMemory.delete(file);
        }
    }
}
