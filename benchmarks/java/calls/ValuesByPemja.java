package calls;

import pemja.core.PythonInterpreter;

/** pemja converts lists and maps by itself. */
public final class ValuesByPemja {
    private ValuesByPemja() {
    }

    public static void main(String[] unused) {
        PythonInterpreter python = ByPemja.start();
        python.exec("from benchmarks.callees import numbers, strings, records, map, take");
        Payloads.report((kind, value) -> python.invoke("take", Payloads.toMaps(kind, value)),
                kind -> Payloads.fromMaps(kind, python.invoke(kind)));
        Runtime.getRuntime().halt(0);
    }
}
