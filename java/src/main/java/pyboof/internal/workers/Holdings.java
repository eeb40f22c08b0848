package pyboof.internal.workers;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import pyboof.internal.pacing.Gauge;
import pyboof.internal.pacing.Releases;
import pyboof.internal.values.Encoder;

/** What one worker keeps for Java's sake. It is told what to let go of with its next request. */
final class Holdings {
    private final Runnable wakeKeeper;
    private final Queue<Long> droppedObjects = new ConcurrentLinkedQueue<>();
    private final Queue<Allocation> droppedAllocations = new ConcurrentLinkedQueue<>();
    /** Only the thread that has the worker uses these. */
    private final Map<String, Allocation> allocations = new HashMap<>();
    private long reportedBytes;

    Holdings(Runnable wakeKeeper) {
        this.wakeKeeper = wakeKeeper;
    }

    Releases.Claim claimOn(long object) {
        return new Releases.Claim(() -> {
            droppedObjects.add(object);
            wakeKeeper.run();
        });
    }

    void add(Allocation allocation) {
        if (allocations.put(allocation.file.toString(), allocation) == null) {
            allocation.heldBy(this);
        }
    }

    Allocation allocation(String path) {
        return Objects.requireNonNull(allocations.get(path), "a worker has named memory that it was never given.");
    }

    void offerToForget(Allocation allocation) {
        droppedAllocations.add(allocation);
        wakeKeeper.run();
    }

    boolean hasGarbage() {
        return !droppedObjects.isEmpty() || !droppedAllocations.isEmpty();
    }

    /** The extras of a request: the objects to drop, the files to forget, the scratch file, and the sides. */
    byte[] extras(List<Object> scratch, List<Object> sides) {
        if (sides.isEmpty() && !hasGarbage()) {
            return Channel.NOTHING;
        }
        List<Long> objects = new ArrayList<>();
        while (!droppedObjects.isEmpty()) {
            objects.add(droppedObjects.remove());
        }
        List<String> files = new ArrayList<>();
        while (!droppedAllocations.isEmpty()) {
            Allocation allocation = droppedAllocations.remove();
            if (allocation.leave(this, true)) {
                files.add(allocation.file.toString());
                allocations.remove(allocation.file.toString());
            }
        }
        return Encoder.plain(objects, files, scratch, sides);
    }

    /** Java's handles are tiny, so its collector has to be told how large the worker has grown. */
    void report(long bytes) {
        long growth = bytes - reportedBytes;
        reportedBytes = bytes;
        if (growth > 0) {
            Gauge.WORKERS.add(growth);
        } else {
            Gauge.WORKERS.subtract(-growth);
        }
    }

    void end() {
        allocations.values().forEach(allocation -> allocation.leave(this, false));
        allocations.clear();
        report(0);
    }
}
