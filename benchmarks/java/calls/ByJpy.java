package calls;

import org.jpy.PyLib;
import org.jpy.PyModule;

/** jpy shows NumPy a copy of the array. It is spared the copy back, and writes just the one element. */
public final class ByJpy {
    private ByJpy() {
    }

    public static void main(String[] sizes) {
        PyLib.startPython(System.getenv("PYTHONPATH").split(":"));
        PyModule callees = PyModule.importModule("benchmarks.callees");
        Timer.report(sizes, () -> callees.call("nothing").close(),
                array -> () -> callees.call("write_through_a_buffer", (Object) array).close());
        Runtime.getRuntime().halt(0);
    }
}
