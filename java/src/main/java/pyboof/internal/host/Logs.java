package pyboof.internal.host;

/** Where Python's log records arrive. System.getLogger looks at its caller, and so needs one that is Java. */
public final class Logs {
    private Logs() {
    }

    public static void log(String name, String level, String text) {
        System.getLogger(name).log(System.Logger.Level.valueOf(level), text);
    }
}
