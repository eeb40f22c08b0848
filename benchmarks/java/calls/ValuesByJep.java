package calls;

import jep.SharedInterpreter;

/** jep passes a view of a Java collection, so Python makes its own list or dict of that. */
public final class ValuesByJep {
    private ValuesByJep() {
    }

    public static void main(String[] unused) {
        try (SharedInterpreter python = new SharedInterpreter()) {
            python.exec("from benchmarks.callees import numbers, strings, records, map, take_views");
            Payloads.report((kind, value) -> python.invoke("take_views", kind, Payloads.toMaps(kind, value)),
                    kind -> Payloads.fromMaps(kind, python.invoke(kind)));
        }
    }
}
