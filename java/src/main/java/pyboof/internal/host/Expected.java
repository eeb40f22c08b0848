package pyboof.internal.host;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import pyboof.internal.handoff.Handle;
import pyboof.internal.values.Conversion;
import pyboof.internal.values.Conversions;
import pyboof.internal.values.Declared;
import pyboof.internal.values.Encoder;

/** The type that a result is to have. Python brings it into a form, and Java's conversion does the rest. */
public final class Expected {
    /** The types that have been asked for. Each is kept on its class, and so keeps no application's loader alive. */
    private static final ClassValue<Map<Conversions.Use, Expected>> CLASSES = new ClassValue<>() {
        @Override
        protected Map<Conversions.Use, Expected> computeValue(Class<?> type) {
            return new ConcurrentHashMap<>();
        }
    };

    private final Conversion conversion;
    private final byte[] description;
    private volatile Handle localForm;

    private Expected(Declared type, Conversions.Use use) {
        conversion = Conversions.to(type, use);
        description = Encoder.plain(conversion.describe().toArray());
    }

    /** Throws IllegalArgumentException if no result could ever have this type. */
    public static Expected of(Declared type, Conversions.Use use) {
        return type.equals(Declared.of(type.raw())) ? of(type.raw(), use) : new Expected(type, use);
    }

    public static Expected of(Class<?> type, Conversions.Use use) {
        Map<Conversions.Use, Expected> known = CLASSES.get(type);
        Expected expected = known.get(use);
        return expected != null ? expected : known.computeIfAbsent(use, absent -> new Expected(Declared.of(type), use));
    }

    public Conversion conversion() {
        return conversion;
    }

    /** What Python needs in order to make the form, encoded. */
    public byte[] description() {
        return description;
    }

    /** The form, as the Python in this process has made it. */
    Handle localForm() {
        if (localForm == null) {
            localForm = (Handle) Host.serve("form", new Handle.Unconverted(description));
        }
        return localForm;
    }
}
