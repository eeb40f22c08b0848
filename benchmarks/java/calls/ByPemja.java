package calls;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import pemja.core.PythonInterpreter;
import pemja.core.PythonInterpreterConfig;

/** pemja at its best: a float[] would become a tuple, so the floats travel as bytes. */
public final class ByPemja {
    private ByPemja() {
    }

    static PythonInterpreter start() {
        PythonInterpreterConfig config = PythonInterpreterConfig.newBuilder()
                .setPythonExec(System.getenv("PYBOOF_PYTHON")).addPythonPaths(System.getenv("PYTHONPATH")).build();
        return new PythonInterpreter(config);
    }

    public static void main(String[] sizes) {
        PythonInterpreter python = start();
        python.exec("from benchmarks.callees import nothing, write_bytes");
        Timer.report(sizes, () -> python.invoke("nothing"), array -> {
            ByteBuffer bytes = ByteBuffer.allocate(array.length * Float.BYTES).order(ByteOrder.nativeOrder());
            return () -> {
                bytes.asFloatBuffer().put(array);
                byte[] back = (byte[]) python.invoke("write_bytes", (Object) bytes.array());
                ByteBuffer.wrap(back).order(ByteOrder.nativeOrder()).asFloatBuffer().get(array);
            };
        });
        Runtime.getRuntime().halt(0);
    }
}
