package pyboof;

/**
 * A Python exception that reached Java. Its message is the Python traceback. If a Java exception
 * passed through Python on the way, that is the cause.
 */
public final class PythonException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** The name of the Python exception's class. */
    private final String pythonType;

    /**
     * Creates the exception.
     *
     * @param traceback the traceback, as Python prints it
     */
    public PythonException(String traceback) {
        this(traceback, "Exception");
    }

    /** Only pyboof's own code names a type, through pyboof.internal.access. */
    private PythonException(String traceback, String pythonType) {
        super(traceback);
        this.pythonType = pythonType;
    }

    /** {@return the name of the Python exception's class, without its module, such as "ValueError"} */
    public String pythonType() {
        return pythonType;
    }
}
