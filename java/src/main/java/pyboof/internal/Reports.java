package pyboof.internal;

/** Reports from pyboof's own threads. They run the application's log handlers and streams, which must not end them. */
public final class Reports {
    private Reports() {
    }

    public static void warn(String what, Throwable cause) {
        send(() -> System.getLogger("pyboof").log(System.Logger.Level.WARNING, what, cause));
    }

    public static void debug(String what, Throwable cause) {
        send(() -> System.getLogger("pyboof").log(System.Logger.Level.DEBUG, what, cause));
    }

    /** If the report fails, that goes to the thread's handler of uncaught exceptions, and the thread goes on. */
    public static void send(Runnable report) {
        try {
            report.run();
        } catch (Throwable failure) { // Other languages of the JVM throw checked exceptions undeclared.
            uncaught(failure);
        }
    }

    /** Tells the thread's handler of uncaught exceptions, and lets the thread go on. */
    public static void uncaught(Throwable failure) {
        try {
            Thread.currentThread().getUncaughtExceptionHandler().uncaughtException(Thread.currentThread(), failure);
        } catch (Throwable again) {
            return; // The JVM also ignores what such a handler throws. Nothing is left to tell it to.
        }
    }
}
