package pyboof.internal.host;

import pyboof.internal.handoff.Native;

/** Ends a wait of Python's main thread in Java at Ctrl-C. signals.c calls the instance methods. */
public final class Interrupter {
    private final Thread main = Thread.currentThread();

    private Interrupter() {
    }

    /** Call this on Python's main thread. */
    public static void install() {
        Native.watchCtrlC(new Interrupter());
    }

    /** To interrupt a thread that is not waiting would leave a stray InterruptedException for its next wait. */
    boolean isWaiting() {
        Thread.State state = main.getState();
        return state == Thread.State.WAITING || state == Thread.State.TIMED_WAITING;
    }

    void interrupt() {
        if (isWaiting()) {
            main.interrupt();
        }
    }

    /** A wait that cannot be interrupted, such as CompletableFuture.join, keeps the interrupt for the next one. */
    void forget() {
        Thread.interrupted();
    }
}
