package pyboof.internal.values;

import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;

/** Takes the records of one class apart, and makes them. */
final class Records {
    private static final ClassValue<Records> ALL = new ClassValue<>() {
        @Override
        protected Records computeValue(Class<?> type) {
            return new Records(type);
        }
    };

    final String[] names;
    private final Method[] accessors;
    private final Constructor<?> constructor;

    private Records(Class<?> type) {
        RecordComponent[] components = type.getRecordComponents();
        names = Arrays.stream(components).map(RecordComponent::getName).toArray(String[]::new);
        accessors = Arrays.stream(components).map(each -> opened(each.getAccessor(), type)).toArray(Method[]::new);
        try {
            Class<?>[] types = Arrays.stream(components).map(RecordComponent::getType).toArray(Class<?>[]::new);
            constructor = opened(type.getDeclaredConstructor(types), type);
        } catch (NoSuchMethodException impossible) {
            throw new AssertionError(impossible);
        }
    }

    static Records of(Class<?> type) {
        return ALL.get(type);
    }

    static <T extends AccessibleObject> T opened(T member, Class<?> owner) {
        if (!member.trySetAccessible()) {
            throw new IllegalArgumentException("pyboof may not use " + owner.getName() + ". Add \"opens "
                    + owner.getPackageName() + ";\" to " + owner.getModule() + ", or make it public and export it.");
        }
        return member;
    }

    Object component(Object value, int index) {
        try {
            return accessors[index].invoke(value);
        } catch (ReflectiveOperationException error) {
            throw thrownIn(error);
        }
    }

    Object make(Object[] components) {
        try {
            return constructor.newInstance(components);
        } catch (ReflectiveOperationException error) {
            throw thrownIn(error);
        }
    }

    /** What the user's own code threw, such as a record's check of its components. */
    static RuntimeException thrownIn(ReflectiveOperationException error) {
        Throwable cause = error instanceof InvocationTargetException ? error.getCause() : error;
        if (cause instanceof Error fatal) {
            throw fatal;
        }
        return cause instanceof RuntimeException unchecked ? unchecked : new IllegalStateException(cause);
    }
}
