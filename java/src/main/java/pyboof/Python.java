package pyboof;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import pyboof.internal.handoff.Handle;
import pyboof.internal.host.Embedding;
import pyboof.internal.host.Host;

/**
 * A Python function or other object, which any Java thread can use. It is immutable, and keeps the
 * object alive. If the process has no Python yet, the first use starts one in it.
 *
 * <pre>{@code
 * Object result = Python.function("mymodule:normalise").call(tensor, 0.5);
 * }</pre>
 */
public final class Python {
    private final Handle object;
    private final String description;
    private final Map<String, Object> keywords;
    /** What is called: the object, or a wrapper that takes the keywords' values as its last arguments. */
    private final Handle callee;
    private final Map<Class<?>, Handle> typedCallees = new ConcurrentHashMap<>();

    private Python(Handle object, String description) {
        this(object, description, Map.of(), object);
    }

    private Python(Handle object, String description, Map<String, Object> keywords, Handle callee) {
        this.object = object;
        this.description = description;
        this.keywords = keywords;
        this.callee = callee;
    }

    /**
     * Starts Python in this process now. Without this call, the first use takes the interpreter from
     * the property {@code pyboof.python}, {@code PYBOOF_PYTHON}, {@code VIRTUAL_ENV} or the path.
     *
     * @param interpreter a Python executable, or the folder of an environment, that has pyboof
     * @throws IllegalStateException if it cannot be used, or another Python is running already
     */
    public static void start(Path interpreter) {
        Embedding.start(Objects.requireNonNull(interpreter, "the interpreter's path is null"));
    }

    /**
     * Imports a Python function.
     *
     * @param name {@code "module:name"}; both parts may have dots
     * @return the function
     * @throws IllegalStateException if no Python can be started; the message gives the fix
     * @throws PythonException if the import fails
     */
    public static Python function(String name) {
        Objects.requireNonNull(name, "the function's name is null");
        Embedding.ensureStarted();
        return new Python(handleFrom("function", name), "Python.function(" + name + ")");
    }

    /**
     * Looks up an attribute, such as a method.
     *
     * @param name the attribute's name
     * @return the attribute, of whatever kind it is
     * @throws PythonException if there is none
     */
    public Python attribute(String name) {
        Objects.requireNonNull(name, "the attribute's name is null");
        return new Python(handleFrom("attribute", object, name), description + "." + name);
    }

    /**
     * Binds a keyword argument.
     *
     * @param name the keyword; binding it again replaces its value
     * @param value its value, which is converted at each call as any argument is
     * @return the same function with the keyword bound; this one stays as it is
     */
    public Python keyword(String name, Object value) {
        Map<String, Object> all = new LinkedHashMap<>(keywords);
        all.put(Objects.requireNonNull(name, "the keyword is null"), value);
        Handle wrapper = handleFrom("with_keywords", joined(new Object[] {object}, all.keySet().toArray()));
        return new Python(object, description, all, wrapper);
    }

    /**
     * Calls the function.
     *
     * @param args stock tensors and ArrowTensors arrive as shared {@code pyboof.Tensor}s; strings,
     *     numbers, booleans, null and {@code Python} objects as Python's own; anything else as a Java
     *     object
     * @return a tensor or ndarray as a Java tensor on the same memory; a String, Long, Double,
     *     Boolean or null; a List or Map of results; or, for anything else, a {@code Python}
     * @throws PythonException if the function raises
     */
    public Object call(Object... args) {
        return invoke(callee, args);
    }

    /**
     * Calls the function, and gives its result a type. A tensor is shared where it has that type
     * already, and otherwise copied and cast. A number is converted unless its value would not fit.
     *
     * @param <T> the result's type
     * @param type a stock tensor class, {@code ArrowTensor}, a primitive array, a number's class,
     *     {@code Python} for the object itself, or any class that {@link #call} can give
     * @param args as for {@link #call}
     * @return the result, which is null for None unless the type is primitive
     * @throws ClassCastException if the result is not of a kind that can have this type
     * @throws PythonException if the function raises
     */
    public <T> T callAs(Class<T> type, Object... args) {
        Handle typed = typedCallees.get(Objects.requireNonNull(type, "the result's type is null"));
        if (typed == null) {
            typed = handleFrom("with_result_type", callee, type.getTypeName());
            typedCallees.put(type, typed);
        }
        return Results.as(type, invoke(typed, args), this);
    }

    private Object invoke(Handle target, Object[] given) {
        Object[] positional = given == null ? new Object[] {null} : given;
        Object[] originals = joined(positional, keywords.values().toArray());
        Object[] arguments = originals.clone();
        for (int i = 0; i < arguments.length; i++) {
            if (arguments[i] instanceof Python python) {
                arguments[i] = python.keywords.isEmpty() ? python.object : python.withKeywordsBound();
            }
        }
        return Host.call(target, arguments, originals, true);
    }

    /** This function as Python code sees it when it is passed as an argument. */
    private Handle withKeywordsBound() {
        Python partial = function("functools:partial");
        for (Map.Entry<String, Object> entry : keywords.entrySet()) {
            partial = partial.keyword(entry.getKey(), entry.getValue());
        }
        return partial.callAs(Python.class, object).object;
    }

    private static Handle handleFrom(String service, Object... arguments) {
        return (Handle) Host.serve(service, arguments);
    }

    private static Object[] joined(Object[] first, Object[] second) {
        Object[] all = Arrays.copyOf(first, first.length + second.length, Object[].class);
        System.arraycopy(second, 0, all, first.length, second.length);
        return all;
    }

    @Override
    public String toString() {
        return description;
    }
}
