package pyboof;

import java.io.Serializable;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import pyboof.internal.host.Expected;
import pyboof.internal.values.Conversions;
import pyboof.internal.values.Declared;
import pyboof.internal.values.Lambda;
import pyboof.internal.values.Replaced;

/** What stands behind an interface that {@link Python#as} has implemented. */
final class Implementation implements InvocationHandler, Serializable {
    private static final long serialVersionUID = 1L;
    private static final Object[] NO_ARGUMENTS = {};

    private final Python target;
    private final Class<?> type;
    private final transient Map<Method, Binding> bindings = new HashMap<>();
    @SuppressWarnings({"unchecked", "rawtypes"})
    private final transient Map.Entry<Method, Binding>[] recent = new Map.Entry[32];

    /** The lambdas are null if no parameter is a function. */
    private record Binding(Python function, Expected result, Lambda.Signature[] lambdas) {
    }

    /** Is written in place of the proxy. Spark cannot read a proxy back unless its interface is public. */
    private record StandIn(Python target, Class<?> type) implements Serializable {
        private Object readResolve() {
            return target.as(type);
        }
    }

    private Implementation(Python target, Class<?> type) {
        this.target = target;
        this.type = type;
        Declared declared = Declared.of(type);
        boolean isFunctional = declared.isFunctional();
        List<String> problems = new ArrayList<>();
        for (Method method : declared.abstractMethods()) {
            String name = method.getName();
            String snakeName = Conversions.snakeCase(name);
            Python function = target.method(isFunctional, name, snakeName);
            if (function == null) {
                problems.add("It has no function " + name + (name.equals(snakeName) ? "" : " or " + snakeName));
            }
            try {
                Declared resultType = declared.member(method.getGenericReturnType());
                Expected result = Expected.of(resultType, Conversions.Use.INTERFACE);
                bindings.put(method, new Binding(function, result, lambdasOf(declared, method)));
            } catch (IllegalArgumentException unfit) {
                problems.add("In the result of " + name + ", " + unfit.getMessage().replaceFirst("\\.$", ""));
            }
        }
        if (!problems.isEmpty()) {
            throw new IllegalArgumentException(target + " cannot be a " + type.getName() + ". "
                    + String.join(". ", problems.stream().distinct().sorted().toList()) + ".");
        }
    }

    static <T> T of(Python target, Class<T> type) {
        if (!type.isInterface() || type.isSealed()) {
            throw new IllegalArgumentException(type.getName() + " is not an interface that is open to any class. For "
                    + "a result of that type, use callAs.");
        }
        Class<?>[] interfaces = seesPyboof(type) ? new Class<?>[] {type, Replaced.class} : new Class<?>[] {type};
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), interfaces, new Implementation(target, type)));
    }

    private static boolean seesPyboof(Class<?> type) {
        try {
            return Class.forName(Replaced.class.getName(), false, type.getClassLoader()) == Replaced.class;
        } catch (ClassNotFoundException oneOfTheJdks) {
            return false;
        }
    }

    private static Lambda.Signature[] lambdasOf(Declared owner, Method method) {
        Lambda.Signature[] all = Arrays.stream(method.getGenericParameterTypes()).map(owner::member)
                .map(Lambda.Signature::of).toArray(Lambda.Signature[]::new);
        return Arrays.stream(all).anyMatch(Objects::nonNull) ? all : null;
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] given) throws Throwable {
        Object[] arguments = given == null ? NO_ARGUMENTS : given;
        Binding binding = bindingOf(method);
        if (binding != null) {
            return binding.function.invoke(binding.result, arguments, binding.lambdas, "result");
        }
        if (method.isDefault()) {
            return invokeDefault(proxy, method, arguments);
        }
        return switch (method.getName()) {
            case "equals" -> proxy == arguments[0];
            case "writeReplace" -> new StandIn(target, type);
            case "hashCode" -> System.identityHashCode(proxy);
            default -> target + ".as(" + type.getName() + ")";
        };
    }

    /** A proxy passes the same Method every time, and comparing two that are only equal takes longer than a call. */
    private Binding bindingOf(Method method) {
        int place = method.getName().hashCode() & recent.length - 1;
        Map.Entry<Method, Binding> known = recent[place];
        if (known != null && known.getKey() == method) {
            return known.getValue();
        }
        Binding binding = bindings.get(method);
        if (binding != null) {
            recent[place] = Map.entry(method, binding);
        }
        return binding;
    }

    private static Object invokeDefault(Object proxy, Method method, Object[] arguments) throws Throwable {
        Class<?> owner = method.getDeclaringClass();
        if (Modifier.isPublic(owner.getModifiers()) && owner.getModule().isExported(owner.getPackageName())) {
            return InvocationHandler.invokeDefault(proxy, method, arguments);
        }
        Implementation.class.getModule().addReads(owner.getModule());
        return MethodHandles.privateLookupIn(owner, MethodHandles.lookup()).unreflectSpecial(method, owner)
                .asFixedArity().bindTo(proxy).invokeWithArguments(arguments);
    }

    private Object readResolve() {
        return new Implementation(target, type);
    }
}
