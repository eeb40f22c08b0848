package pyboof;

/** A Python exception that reached Java. Its message is the Python traceback. */
public final class PythonException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /**
     * Creates the exception.
     *
     * @param traceback the traceback, as Python prints it
     */
    public PythonException(String traceback) {
        super(traceback);
    }
}
