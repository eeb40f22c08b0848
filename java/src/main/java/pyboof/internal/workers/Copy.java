package pyboof.internal.workers;

import pyboof.internal.memory.Changes;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.PrimitiveArrays;
import pyboof.internal.memory.View;

/** Elements that a worker cannot see, and that are copied to the scratch file and back. */
sealed interface Copy {
    /** So much stays in the processor's cache between the first copy and the second. */
    int PIECE_BYTES = 128 << 10;

    long bytes();

    /** Makes the copy for Python, and a second to compare it with afterwards. */
    void fill(Memory scratch, long at, long beforeAt);

    /** The second copy is made from the first and not from the original, which other threads may be changing. */
    private static void duplicate(Memory scratch, long at, long beforeAt, long bytes) {
        for (long done = 0; done < bytes; done += PIECE_BYTES) {
            int count = (int) Math.min(PIECE_BYTES, bytes - done);
            scratch.slice(beforeAt + done, count).put(scratch.slice(at + done, count));
        }
    }

    void takeChanges(Memory scratch, long at, long beforeAt);

    /** A range of a primitive array. */
    record OfArray(Object array, int start, int length, int width) implements Copy {
        @Override
        public long bytes() {
            return (long) length * width;
        }

        @Override
        public void fill(Memory scratch, long at, long beforeAt) {
            for (long done = 0; done < bytes(); done += PIECE_BYTES) {
                int count = (int) Math.min(PIECE_BYTES, bytes() - done);
                PrimitiveArrays.put(array, start + (int) (done / width), count / width,
                        scratch.slice(at + done, count));
                duplicate(scratch, at + done, beforeAt + done, count);
            }
        }

        @Override
        public void takeChanges(Memory scratch, long at, long beforeAt) {
            new Changes(scratch, at, scratch, beforeAt, width).writeTo(array, start, length);
        }
    }

    /** The elements of an ArrowTensor, in row-major order. */
    record OfView(View view) implements Copy {
        @Override
        public long bytes() {
            return view.byteSize();
        }

        @Override
        public void fill(Memory scratch, long at, long beforeAt) {
            Layout layout = Layout.rowMajor(view.layout().shape(), at / view.type().byteSize());
            view.copyInto(new View(scratch, view.type(), layout, false));
            duplicate(scratch, at, beforeAt, view.readOnly() ? 0 : bytes());
        }

        @Override
        public void takeChanges(Memory scratch, long at, long beforeAt) {
            if (!view.readOnly()) {
                new Changes(scratch, at, scratch, beforeAt, view.type().byteSize()).writeTo(view);
            }
        }
    }
}
