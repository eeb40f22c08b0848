package calls;

import pemja.core.PythonInterpreter;

/** pemja converts results by itself, and passes views of lists and maps. */
public final class ValuesByPemja {
    private ValuesByPemja() {
    }

    public static void main(String[] unused) {
        PythonInterpreter python = ByPemja.start();
        python.exec("from benchmarks.callees import serve_pemja");
        // One function does all, since pemja 0.6 crashes when calls go back and forth between several.
        Payloads.report((kind, value) -> python.invoke("serve_pemja", kind, Payloads.toMaps(kind, value)),
                kind -> Payloads.fromMaps(kind, python.invoke("serve_pemja", kind, null)));
        Runtime.getRuntime().halt(0);
    }
}
