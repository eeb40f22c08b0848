package pyboof.internal.access;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** Finds private members of pyboof's own classes. */
public final class Private {
    private Private() {
    }

    public static MethodHandle constructor(Class<?> owner, Class<?>... parameters) {
        try {
            return lookup(owner).findConstructor(owner, MethodType.methodType(void.class, parameters));
        } catch (ReflectiveOperationException error) {
            throw new LinkageError(error.toString(), error);
        }
    }

    public static MethodHandle getter(Class<?> owner, String name, Class<?> type) {
        try {
            return lookup(owner).findGetter(owner, name, type);
        } catch (ReflectiveOperationException error) {
            throw new LinkageError(error.toString(), error);
        }
    }

    private static MethodHandles.Lookup lookup(Class<?> owner) throws IllegalAccessException {
        return MethodHandles.privateLookupIn(owner, MethodHandles.lookup());
    }

    /** A method handle is declared to throw anything, though none of these members throws a checked exception. */
    public static RuntimeException unchecked(Throwable thrown) {
        if (thrown instanceof Error error) {
            throw error;
        }
        return (RuntimeException) thrown;
    }
}
