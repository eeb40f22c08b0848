package pyboof.internal.values;

import java.lang.reflect.GenericArrayType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * A declared type, with its variables and wildcards resolved.
 *
 * @param raw its class
 * @param arguments its type arguments, or an array's component; none for a raw type
 */
public record Declared(Class<?> raw, List<Declared> arguments) {
    private static final Declared ANY = new Declared(Object.class, List.of());

    public static Declared of(Class<?> raw) {
        return new Declared(raw, raw.isArray() ? List.of(of(raw.getComponentType())) : List.of());
    }

    /** A type as it stands in a member of this one, or of one of its interfaces. */
    public Declared member(Type type) {
        Map<Type, Declared> variables = new HashMap<>();
        bind(variables);
        return resolve(type, variables);
    }

    private void bind(Map<Type, Declared> variables) {
        for (int i = 0; i < arguments.size() && !raw.isArray(); i++) {
            variables.put(raw.getTypeParameters()[i], arguments.get(i));
        }
        for (Type parent : raw.getGenericInterfaces()) {
            resolve(parent, variables).bind(variables);
        }
    }

    private static Declared resolve(Type type, Map<Type, Declared> variables) {
        if (type instanceof ParameterizedType generic) {
            return new Declared((Class<?>) generic.getRawType(),
                    Arrays.stream(generic.getActualTypeArguments()).map(each -> resolve(each, variables)).toList());
        }
        if (type instanceof GenericArrayType array) {
            Declared item = resolve(array.getGenericComponentType(), variables);
            return new Declared(item.raw.arrayType(), List.of(item));
        }
        if (type instanceof WildcardType wildcard) {
            Type[] lower = wildcard.getLowerBounds();
            return resolve(lower.length > 0 ? lower[0] : wildcard.getUpperBounds()[0], variables);
        }
        if (type instanceof TypeVariable<?> variable) {
            // Only the bound's class, since a bound may mention its own variable.
            Type bound = variable.getBounds()[0];
            return variables.containsKey(variable) ? variables.get(variable)
                    : resolve(bound instanceof ParameterizedType generic ? generic.getRawType() : bound, variables);
        }
        return of((Class<?>) type);
    }

    Declared argument(int index) {
        return index < arguments.size() ? arguments.get(index) : ANY;
    }

    /** The methods that a class has to write in order to implement this interface. */
    public List<Method> abstractMethods() {
        List<Method> methods = new ArrayList<>();
        for (Method method : raw.getMethods()) {
            boolean isObjects = Arrays.stream(Object.class.getMethods()).anyMatch(own ->
                    own.getName().equals(method.getName())
                    && Arrays.equals(own.getParameterTypes(), method.getParameterTypes()));
            if (Modifier.isAbstract(method.getModifiers()) && !isObjects) {
                methods.add(method);
            }
        }
        return methods;
    }

    /** Whether it has one abstract method, which several of the interfaces that it extends may declare. */
    public boolean isFunctional() {
        return raw.isInterface() && abstractMethods().stream().map(method -> List.of(method.getName(),
                Arrays.stream(method.getGenericParameterTypes()).map(type -> member(type).raw).toList()))
                .distinct().count() == 1;
    }

    @Override
    public String toString() {
        if (raw.isArray()) {
            return arguments.get(0) + "[]";
        }
        return raw.getTypeName() + (arguments.isEmpty() ? ""
                : arguments.stream().map(Declared::toString).collect(Collectors.joining(", ", "<", ">")));
    }
}
