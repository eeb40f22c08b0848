package pyboof;

import java.util.Objects;
import pyboof.internal.host.Host;

/**
 * A Python function, which any Java thread can call in a JVM that Python hosts.
 *
 * <pre>{@code
 * Object result = Python.function("mymodule:normalise").call(tensor, 0.5);
 * }</pre>
 */
public final class Python {
    private final String name;
    private final Host.Callee callee;

    private Python(String name, Host.Callee callee) {
        this.name = name;
        this.callee = callee;
    }

    /**
     * Imports a Python function.
     *
     * @param name {@code "module:name"}; both parts may have dots
     * @return the function
     * @throws IllegalStateException if Python does not host this JVM
     * @throws PythonException if the import fails
     */
    public static Python function(String name) {
        Objects.requireNonNull(name, "the function's name is null");
        Host.Services python = Host.services();
        if (python == null) {
            throw new IllegalStateException("cannot call " + name + ": Python does not host this JVM. Launch the "
                    + "program with: pyboof run --classpath CP MainClass, or call pyboof.start_jvm() in Python.");
        }
        return new Python(name, python.function(name));
    }

    /**
     * Calls the function.
     *
     * @param args stock tensors and ArrowTensors arrive as shared {@code pyboof.Tensor}s; strings,
     *     numbers, booleans and null as Python's own; anything else as a Java object
     * @return a tensor or ndarray as a Java tensor on the same memory; a String, Long, Double,
     *     Boolean or null; or a List or Map of these
     * @throws PythonException if the function raises
     */
    public Object call(Object... args) {
        return callee.call(args == null ? new Object[] {null} : args);
    }

    @Override
    public String toString() {
        return "Python.function(" + name + ")";
    }
}
