package pauses;

import deepboof.tensors.Tensor_F32;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.Float4Vector;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.Python;
import pyboof.arrow.TensorBatches;
import pyboof.arrow.TensorFiles;
import pyboof.arrow.TensorVectors;

/**
 * Makes and drops frames of 6 MB beside a live heap. Its arguments are the kind of work, the number of frames and the
 * live MiB. It marks the work's start and end in its output, and prints its seconds and its peak growth in MiB.
 */
public final class Frames {
    private static final int LENGTH = 1_500_000;
    private static final int FILE_ROWS = 20;
    private static final int OBJECTS_IN_A_MIB = 1024;

    private static Object[] live;

    private interface Work {
        void run() throws IOException;
    }

    private Frames() {
    }

    public static void main(String[] args) throws IOException {
        Work work = work(args[0]);
        work.run();
        live = new Object[Integer.parseInt(args[2]) * OBJECTS_IN_A_MIB];
        for (int i = 0; i < live.length; i++) {
            live[i] = new byte[1000];
        }
        System.gc(); // The peer: what one full collection costs with this much live.
        System.out.println("start");
        long before = residentMib();
        long peak = before;
        long start = System.nanoTime();
        int frames = Integer.parseInt(args[1]);
        for (int done = 0; done < frames; done += "batches".equals(args[0]) ? FILE_ROWS : 1) {
            work.run();
            peak = Math.max(peak, residentMib());
        }
        System.out.println("end " + (System.nanoTime() - start) / 1e9 + " " + (peak - before));
    }

    private static Work work(String kind) throws IOException {
        return switch (kind) {
            case "wrap" -> () -> ArrowTensor.wrap(new Tensor_F32(LENGTH)).setDouble(1, 0);
            case "batches" -> batches();
            case "vectors" -> vectors();
            case "views" -> {
                Python crop = Python.function("benchmarks.callees:crop");
                yield () -> crop.call(new Tensor_F32(LENGTH));
            }
            case "tiny" -> {
                Python frame = Python.function("benchmarks.callees:frame");
                yield () -> Collections.nCopies(250, 10).forEach(frame::call);
            }
            default -> {
                Python make = Python.function("benchmarks.callees:" + kind);
                yield () -> make.call(LENGTH);
            }
        };
    }

    private static Work batches() throws IOException {
        Path file = Files.createTempFile("frames", ".arrow");
        file.toFile().deleteOnExit();
        TensorFiles.write(file, ArrowTensor.allocate(ElementType.FLOAT32, FILE_ROWS, LENGTH));
        return () -> {
            try (TensorBatches batches = TensorFiles.batches(file, null, 1)) {
                batches.forEach(batch -> batch.setDouble(1, 0, 0));
            }
        };
    }

    private static Work vectors() {
        RootAllocator allocator = new RootAllocator();
        return () -> {
            try (Float4Vector vector = new Float4Vector("x", allocator)) {
                vector.allocateNew(LENGTH);
                vector.getValidityBuffer().setOne(0L, vector.getValidityBuffer().capacity());
                vector.setValueCount(LENGTH);
                TensorVectors.toTensor(vector).setDouble(1, 0);
            }
        };
    }

    private static long residentMib() throws IOException {
        String[] pages = Files.readString(Path.of("/proc/self/statm")).split(" ");
        return (Long.parseLong(pages[1]) - Long.parseLong(pages[2])) / 256;
    }
}
