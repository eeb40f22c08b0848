package pyboof.internal.workers;

import java.nio.ByteBuffer;

/**
 * A few words that Java and one worker can both see, even while the worker is busy or after it has died. Calls are
 * numbered from 1.
 *
 * @param words the mapped file
 */
record Status(ByteBuffer words) {
    static final int BYTES = 64;

    /** The last call that the worker has begun. The next word is the last that it has ended. */
    private static final int BEGUN = 0;
    private static final int TO_STOP = 2 * Long.BYTES;
    /** How many log records the worker has written. */
    private static final int LOGGED = 3 * Long.BYTES;
    private static final int TO_DIE = 4 * Long.BYTES;

    boolean hasBegun(long call) {
        return words.getLong(BEGUN) == call;
    }

    boolean hasBegunAny() {
        return words.getLong(BEGUN) > 0;
    }

    void askToStop(long call) {
        words.putLong(TO_STOP, call);
    }

    /** Has the worker's watcher kill it, with its process group. */
    void askToDie() {
        words.putLong(TO_DIE, 1);
    }

    long logged() {
        return words.getLong(LOGGED);
    }
}
