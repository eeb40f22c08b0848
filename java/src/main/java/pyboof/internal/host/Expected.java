package pyboof.internal.host;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import pyboof.internal.handoff.Handle;
import pyboof.internal.values.Conversion;
import pyboof.internal.values.Conversions;
import pyboof.internal.values.Declared;

/**
 * The type that a result is to have.
 *
 * @param form Python's part of the work
 * @param conversion Java's part
 */
public record Expected(Handle form, Conversion conversion) {
    /** The types that have been asked for. Each is kept on its class, and so keeps no application's loader alive. */
    private static final ClassValue<Map<Conversions.Use, Expected>> CLASSES = new ClassValue<>() {
        @Override
        protected Map<Conversions.Use, Expected> computeValue(Class<?> type) {
            return new ConcurrentHashMap<>();
        }
    };

    /** Throws IllegalArgumentException if no result could ever have this type. */
    public static Expected of(Declared type, Conversions.Use use) {
        return type.equals(Declared.of(type.raw())) ? of(type.raw(), use) : make(type, use);
    }

    public static Expected of(Class<?> type, Conversions.Use use) {
        Map<Conversions.Use, Expected> known = CLASSES.get(type);
        Expected expected = known.get(use);
        if (expected == null) {
            expected = make(Declared.of(type), use); // It calls Python, so it must not be made under the map's lock.
            known.put(use, expected);
        }
        return expected;
    }

    private static Expected make(Declared type, Conversions.Use use) {
        Conversion conversion = Conversions.to(type, use);
        return new Expected(Host.formOf(conversion), conversion);
    }
}
