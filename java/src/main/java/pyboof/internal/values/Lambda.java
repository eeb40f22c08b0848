package pyboof.internal.values;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;

/**
 * A Java function that Python is to call.
 *
 * @param target the lambda
 * @param method its one method
 * @param parameters the types of that method's parameters, as far as they are known
 */
public record Lambda(Object target, Method method, List<Declared> parameters) {
    /** For the class of a lambda or an anonymous class, the method of its functional interface, if it has one. */
    private static final ClassValue<Signature> OWN = new ClassValue<>() {
        @Override
        protected Signature computeValue(Class<?> type) {
            boolean isNameless = type.isHidden() || type.isAnonymousClass() && type.getSuperclass() == Object.class;
            return !isNameless || type.getInterfaces().length == 0 ? null
                    : Signature.of(Declared.of(type).member(type.getGenericInterfaces()[0]));
        }
    };

    /**
     * The method of a functional interface.
     *
     * @param method the method
     * @param parameters the types of its parameters
     */
    public record Signature(Method method, List<Declared> parameters) {
        /** Null unless the type is a functional interface. */
        public static Signature of(Declared type) {
            // These have one method too, but what implements them is data.
            boolean isData = List.of(Iterable.class, Comparable.class, AutoCloseable.class).contains(type.raw());
            if (isData || type.raw().isSealed() || !type.isFunctional()) {
                return null;
            }
            Method method = type.abstractMethods().get(0);
            return new Signature(method, Arrays.stream(method.getGenericParameterTypes()).map(type::member).toList());
        }

        /** A record is data, even if its interface happens to have one method. */
        boolean takes(Object value) {
            return value instanceof Record ? method.getDeclaringClass().isAnnotationPresent(FunctionalInterface.class)
                    : value != null;
        }
    }

    /** Null unless the value is a lambda, or is given where a functional interface is declared. */
    static Lambda of(Object value, Signature declared) {
        Signature signature = value == null ? null : declared != null ? declared : OWN.get(value.getClass());
        return signature == null ? null : new Lambda(value, signature.method, signature.parameters);
    }

    public Object invoke(Object[] arguments) {
        try {
            return Records.opened(method, method.getDeclaringClass()).invoke(target, arguments);
        } catch (ReflectiveOperationException error) {
            throw Records.thrownIn(error);
        }
    }
}
