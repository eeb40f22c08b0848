package pyboof.internal.workers;

import java.io.IOException;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import pyboof.internal.handoff.Request;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.Overlaps;
import pyboof.internal.memory.View;
import pyboof.internal.values.Encoder;
import pyboof.internal.values.Tables;

/**
 * The sides of one call, as a worker is to get them. pyboof/_worker/arguments.py is the other end.
 *
 * <p>A tensor is described by where it lies, which is the path of an allocation or the number of a copy; its first byte
 * there; its type, shape and strides; whether it is read-only; and its class in Java.
 */
final class Arguments implements AutoCloseable {
    private static final int ALIGNMENT = 64;

    /** The worker that the call must go to, or null for any. */
    Worker home;
    final List<Object> described;

    private final SharedMemory shared;
    private final Object[] sides;
    private final List<Path> tables = new ArrayList<>(0);
    private final List<Allocation> allocations = new ArrayList<>(0);
    private final List<Copy> copies = new ArrayList<>(0);
    /** For each copy, its first byte and its size. What it was filled with lies {@link #copiedBytes} further on. */
    private final List<List<Long>> ranges = new ArrayList<>(0);
    private long copiedBytes;

    Arguments(SharedMemory shared, Worker calleesHome, Request request) {
        this.shared = shared;
        home = calleesHome;
        sides = request.sides();
        described = Arrays.asList(new Object[sides.length]);
        Elements[] tensors = new Elements[sides.length];
        List<Overlaps> toCopy = new ArrayList<>(0);
        for (int i = 0; i < sides.length; i++) {
            if (sides[i] instanceof Remote remote) {
                add(i, remote);
            } else if (!(sides[i] instanceof Encoder.Table)) {
                tensors[i] = Elements.of(sides[i], request.originals()[i]);
                add(i, tensors[i], toCopy);
            }
        }
        Aliases.refuse(tensors);
        Overlaps.joined(toCopy).forEach(group -> addCopy(group, tensors));
    }

    private void add(int place, Remote remote) {
        if (home != null && remote.home != null && remote.home != home) {
            throw new IllegalArgumentException("this call has objects from two workers, and each stays in its own. "
                    + "Pass values, get one object from a method of the other, or use a pool of one worker.");
        }
        home = home == null ? remote.home : home;
        described.set(place, List.of("object", remote.path));
    }

    private void add(int place, Elements tensor, List<Overlaps> toCopy) {
        Layout layout = tensor.layout();
        if (tensor.owner() instanceof Memory memory && memory.sharedFile() instanceof Allocation allocation
                && allocation.file.startsWith(shared.folder)) {
            allocations.add(allocation);
            described.set(place, tensor.at(allocation.file.toString(), layout.offset(), layout.strides()));
        } else if (layout.size() == 0) {
            toCopy.add(Overlaps.of(tensor, 0, 0, place));
        } else {
            toCopy.add(Overlaps.of(tensor.owner(), layout.lowest(), layout.lowest() + layout.extent(), place));
        }
    }

    private void addCopy(Overlaps group, Elements[] tensors) {
        Elements first = tensors[group.places().get(0)];
        long length = group.end() - group.start();
        Copy copy;
        if (first.owner() instanceof Memory memory && group.places().size() == 1) {
            // It may be one column of a large matrix, so only its own elements are copied.
            copy = new Copy.OfView(new View(memory, first.type(), first.layout(), first.readOnly()));
            long[] strides = Layout.rowMajor(first.layout().shape(), 0).strides();
            described.set(group.places().get(0), first.at(copies.size(), 0, strides));
        } else {
            boolean readOnly = group.places().stream().allMatch(place -> tensors[place].readOnly());
            Layout range = Layout.rowMajor(new int[] {Math.toIntExact(length)}, group.start());
            copy = first.owner() instanceof Memory memory
                    ? new Copy.OfView(new View(memory, first.type(), range, readOnly))
                    : new Copy.OfArray(first.owner(), (int) group.start(), (int) length, first.type().byteSize());
            for (int place : group.places()) {
                Layout own = tensors[place].layout();
                described.set(place, tensors[place].at(copies.size(), own.offset() - group.start(), own.strides()));
            }
        }
        copies.add(copy);
        ranges.add(List.of(copiedBytes, copy.bytes()));
        copiedBytes += (copy.bytes() / ALIGNMENT + 1) * ALIGNMENT;
    }

    /** This comes before the wait for a worker, since a reader may itself be a result that needs one. */
    void writeTables(Runnable checkTime) {
        for (int i = 0; i < sides.length; i++) {
            if (sides[i] instanceof Encoder.Table table) {
                Path file = shared.newPath("table");
                tables.add(file);
                try (WritableByteChannel out = shared.create(file)) {
                    boolean isStream = Tables.instance().write(table.table(), out, checkTime);
                    described.set(i, List.of("table", file.toString(), isStream));
                } catch (IOException error) {
                    throw SharedMemory.failure(error);
                }
            }
        }
    }

    boolean hasCopies() {
        return !copies.isEmpty();
    }

    long copiedBytes() {
        return copiedBytes;
    }

    /** Makes the copies, and gives the memory that they are in. */
    Memory fill(Scratch scratch) {
        Memory memory = scratch.take(2 * copiedBytes);
        for (int i = 0; i < copies.size(); i++) {
            copies.get(i).fill(memory, ranges.get(i).get(0), copiedBytes + ranges.get(i).get(0));
        }
        return memory;
    }

    byte[] extrasFor(Worker worker) {
        allocations.forEach(worker.holdings::add);
        List<Object> scratch = copies.isEmpty() ? null : List.of(worker.scratch.file().toString(), ranges);
        return worker.holdings.extras(scratch, described);
    }

    void takeChanges(Memory scratch) {
        for (int i = 0; i < copies.size(); i++) {
            copies.get(i).takeChanges(scratch, ranges.get(i).get(0), copiedBytes + ranges.get(i).get(0));
        }
    }

    @Override
    public void close() {
        tables.forEach(SharedMemory::delete);
    }
}
