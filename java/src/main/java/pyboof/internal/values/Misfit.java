package pyboof.internal.values;

import java.util.Map;

/** A part of a result that cannot have its declared type. It learns its place on its way out. */
final class Misfit extends RuntimeException {
    private static final long serialVersionUID = 1L;
    private static final int SHOWN_CHARACTERS = 60;
    private static final String PYTHON = "a Python ";
    /** The usual ways to make plain data of Python's classes. */
    private static final Map<String, String> CONVERSIONS = Map.of(
            "DataFrame", "to_dict() or to_numpy()",
            "Series", "to_dict() or to_numpy()",
            "MultiIndex", "to_frame(index=False)",
            "ndarray", "astype(), ravel() or item()",
            "coroutine", "asyncio.run()",
            "generator", "list()",
            "csr_matrix", "toarray()",
            "csr_array", "toarray()");

    private final String found;
    private final String wanted;
    private String place = "";

    Misfit(String found, Declared wanted) {
        super(null, null, false, false);
        this.found = found;
        this.wanted = wanted.toString();
    }

    static Misfit of(Object value, Declared wanted) {
        return new Misfit(describe(value), wanted);
    }

    static String describe(Object value) {
        if (value instanceof Decoder.Unfit unfit) {
            return unfit.description();
        }
        if (value instanceof String text) {
            return '"' + (text.length() > SHOWN_CHARACTERS ? text.substring(0, SHOWN_CHARACTERS) + "..." : text) + '"';
        }
        boolean speaksForItself = value == null || value instanceof Number || value instanceof Boolean
                || Conversions.isPython(value);
        return speaksForItself ? String.valueOf(value) : "a " + value.getClass().getTypeName();
    }

    Misfit within(String step) {
        place = step + place;
        return this;
    }

    ClassCastException from(Object source, String name) {
        return new ClassCastException(source + " gave " + found + " as " + name + place + ", which " + wanted
                + " cannot hold. Ask for another type, or " + fix() + ".");
    }

    private String fix() {
        if ("NaN".equals(found)) {
            return "return None for a missing value and ask for a type that can be null";
        }
        if (Tables.READER.equals(wanted)) {
            return "return a table or a pyarrow.RecordBatchReader. Series.reset_index() makes a table";
        }
        String kind = found.startsWith(PYTHON) ? found.substring(PYTHON.length()).split(" ")[0] : "";
        return "convert it in Python" + (CONVERSIONS.containsKey(kind) ? ", as with " + CONVERSIONS.get(kind) : "");
    }
}
