package calls;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import jep.DirectNDArray;
import jep.SharedInterpreter;
import jep.python.PyCallable;

/** jep at its best: a direct buffer that is reused, with a copy each way. */
public final class ByJep {
    private ByJep() {
    }

    public static void main(String[] sizes) {
        try (SharedInterpreter python = new SharedInterpreter()) {
            python.exec("from benchmarks import callees");
            PyCallable nothing = python.getValue("callees.nothing", PyCallable.class);
            PyCallable write = python.getValue("callees.write_in_place", PyCallable.class);
            Timer.report(sizes, nothing::call, array -> {
                FloatBuffer direct = ByteBuffer.allocateDirect(array.length * Float.BYTES)
                        .order(ByteOrder.nativeOrder()).asFloatBuffer();
                DirectNDArray<FloatBuffer> shared = new DirectNDArray<>(direct, array.length);
                return () -> {
                    direct.put(0, array);
                    write.call(shared);
                    direct.get(0, array);
                };
            });
        }
    }
}
