package pyboof.internal.workers;

import pyboof.internal.memory.Changes;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.PrimitiveArrays;
import pyboof.internal.memory.View;

/** Elements that a worker cannot see, and that are copied to the scratch file and back. */
sealed interface Copy {
    long bytes();

    void fill(Memory scratch, long at);

    void takeChanges(Memory scratch, long at, long beforeAt);

    /** A range of a primitive array. */
    record OfArray(Object array, int start, int length, int width) implements Copy {
        @Override
        public long bytes() {
            return (long) length * width;
        }

        @Override
        public void fill(Memory scratch, long at) {
            PrimitiveArrays.put(array, start, length, width, scratch, at);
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
        public void fill(Memory scratch, long at) {
            Layout layout = Layout.rowMajor(view.layout().shape(), at / view.type().byteSize());
            view.copyInto(new View(scratch, view.type(), layout, false));
        }

        @Override
        public void takeChanges(Memory scratch, long at, long beforeAt) {
            if (!view.readOnly()) {
                new Changes(scratch, at, scratch, beforeAt, view.type().byteSize()).writeTo(view);
            }
        }
    }
}
