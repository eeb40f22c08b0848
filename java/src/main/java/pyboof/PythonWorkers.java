package pyboof;

import java.nio.file.Path;
import java.util.Objects;
import pyboof.internal.workers.Pool;

/**
 * A pool of Python processes, which any thread can use. A crash there cannot end the JVM, a runaway call can be killed,
 * and pure Python runs on several cores. It loads no native code, and needs no flag.
 *
 * <pre>{@code
 * try (PythonWorkers workers = PythonWorkers.start(4)) {
 *     Scorer scorer = workers.module("scoring").timeout(Duration.ofSeconds(2)).as(Scorer.class);
 * }
 * }</pre>
 *
 * <p>Its {@link Python} objects always take their arguments {@linkplain Python#byValue by value}. A call goes to a free
 * worker. An object that a call returns stays in its worker, and its calls go there. If a worker dies, its call is a
 * {@link PythonException} of type {@code ChildProcessError}, and it is replaced.
 */
public final class PythonWorkers implements AutoCloseable {
    private static final int MOST_WORKERS = 1024;

    private final Pool pool;

    private PythonWorkers(int count, Path interpreter) {
        if (count < 1 || count > MOST_WORKERS) {
            throw new IllegalArgumentException("a pool cannot have " + count + " workers. Use 1 to " + MOST_WORKERS
                    + ".");
        }
        pool = Pool.start(count, interpreter);
    }

    /**
     * Starts workers with the interpreter from the property {@code pyboof.python}, {@code PYBOOF_PYTHON},
     * {@code VIRTUAL_ENV} or the path.
     *
     * @param count the number of processes
     * @return the pool, once all of them run
     * @throws IllegalStateException if they cannot be started; the message gives the fix
     */
    public static PythonWorkers start(int count) {
        return new PythonWorkers(count, null);
    }

    /**
     * Starts workers with a given interpreter.
     *
     * @param count the number of processes
     * @param interpreter a Python executable, or the folder of an environment, that has pyboof
     * @return the pool, once all of them run
     * @throws IllegalStateException if they cannot be started; the message gives the fix
     */
    public static PythonWorkers start(int count, Path interpreter) {
        return new PythonWorkers(count, Objects.requireNonNull(interpreter, "the interpreter's path is null"));
    }

    /**
     * Imports a module in every worker, as {@link Python#module} does in this process.
     *
     * @param name the module's name, which may have dots
     * @return the module
     * @throws PythonException if the import fails
     */
    public Python module(String name) {
        return pool.imported("module", Objects.requireNonNull(name, "the module's name is null"));
    }

    /**
     * Imports a function in every worker, as {@link Python#function} does in this process.
     *
     * @param name {@code "module:name"}; both parts may have dots
     * @return the function
     * @throws PythonException if the import fails
     */
    public Python function(String name) {
        return pool.imported("function", Objects.requireNonNull(name, "the function's name is null"));
    }

    /**
     * Allocates zeros that Java and every worker of this pool see with no copy, through any view. The memory is freed
     * when nothing uses it, and Java can still use it after {@link #close}.
     *
     * @param type the type of the elements
     * @param shape the length of each axis
     * @return the tensor
     * @throws IllegalStateException if shared memory has no room; the message gives the fix
     */
    public ArrowTensor allocate(ElementType type, int... shape) {
        return pool.allocate(Objects.requireNonNull(type, "the element type is null"), shape);
    }

    /**
     * Replaces every worker, so that changed code is imported afresh. No call is dropped: this returns once the calls
     * in the old workers have ended. Modules, functions and tensors stay usable, and objects that calls returned do
     * not.
     *
     * @throws IllegalStateException if the new workers cannot start or import a module, in which case the old ones
     *     go on
     */
    public void restart() {
        pool.restart();
    }

    /** Refuses new calls, gives those that were made ten seconds to end, and then ends every worker. */
    @Override
    public void close() {
        pool.close();
    }
}
