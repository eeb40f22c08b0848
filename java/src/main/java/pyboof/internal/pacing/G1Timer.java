package pyboof.internal.pacing;

import com.sun.management.GarbageCollectionNotificationInfo;
import com.sun.management.GcInfo;
import java.lang.management.GarbageCollectorMXBean;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import javax.management.ListenerNotFoundException;
import javax.management.NotificationEmitter;
import javax.management.NotificationListener;
import javax.management.openmbean.CompositeData;
import pyboof.internal.VmOptions;

/**
 * Gets a concurrent collection from G1, by turning on its timer for idle JVMs for a while. Each tick of that is a
 * young collection, which starts a concurrent cycle through the whole heap.
 */
final class G1Timer {
    private static final String INTERVAL = "G1PeriodicGCInterval";
    /** The host may have set this, so that the timer only ticks on an idle machine. */
    private static final String LOAD = "G1PeriodicGCSystemLoadThreshold";
    private static final long LONGEST_NANOS = TimeUnit.SECONDS.toNanos(20);
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(2);
    private static final long HURRIED_MILLIS = 6;
    private static final long LEAST_INTERVAL_MILLIS = 20;
    private static int waiting;

    private G1Timer() {
    }

    /** G1 looks at the option only when the present interval ends, so a long one of the host's can't be cut short. */
    static boolean isUsable() {
        return Long.parseLong(VmOptions.hosts(INTERVAL)) <= 1000 && VmOptions.isOn("G1PeriodicGCInvokesConcurrent");
    }

    /** Waits for any collection or, if it is to be whole, for the end of a cycle. Call {@link #stop} later. */
    static void collect(GarbageCollectorMXBean young, boolean isWhole, long gapMillis) {
        long earlier = young.getCollectionCount();
        AtomicInteger ticks = new AtomicInteger();
        NotificationListener listener = counter(earlier, ticks);
        ((NotificationEmitter) young).addNotificationListener(listener, null, null);
        try {
            hurry();
            // G1 does not announce the end of a cycle, but the timer ticks again only after that.
            long end = System.nanoTime() + LONGEST_NANOS;
            while ((isWhole ? ticks.get() < 2 : young.getCollectionCount() == earlier) && System.nanoTime() < end) {
                Thread.interrupted();
                LockSupport.parkNanos(PAUSE_NANOS);
            }
        } finally {
            linger(gapMillis);
            remove(young, listener);
        }
    }

    private static synchronized void hurry() {
        waiting++;
        if (Double.parseDouble(VmOptions.get(LOAD)) != 0) {
            VmOptions.change(LOAD, "0");
        }
        VmOptions.change(INTERVAL, Long.toString(HURRIED_MILLIS));
    }

    /**
     * While the timer is off, G1 looks at it only once a second. So this leaves it on, and set for just after the time
     * when the next collection is likely to be wanted.
     */
    private static synchronized void linger(long gapMillis) {
        if (--waiting == 0) {
            VmOptions.change(INTERVAL, Long.toString(Math.max(LEAST_INTERVAL_MILLIS, gapMillis * 3 / 2)));
        }
    }

    static synchronized void stop() {
        if (waiting == 0) {
            VmOptions.restore(INTERVAL);
            VmOptions.restore(LOAD);
        }
    }

    /**
     * News of a collection comes a little late, so this leaves out those that are over already. One tick can take
     * several collections in a row, if G1 has first to finish the work of its last cycle.
     */
    private static NotificationListener counter(long earlier, AtomicInteger ticks) {
        AtomicLong lastEnd = new AtomicLong(-HURRIED_MILLIS);
        return (notification, unused) -> {
            var news = GarbageCollectionNotificationInfo.from((CompositeData) notification.getUserData());
            GcInfo pause = news.getGcInfo();
            if (pause.getId() > earlier && news.getGcCause().contains("Periodic")
                    && pause.getStartTime() - lastEnd.getAndSet(pause.getEndTime()) >= HURRIED_MILLIS - 1) {
                ticks.incrementAndGet();
            }
        };
    }

    private static void remove(GarbageCollectorMXBean young, NotificationListener listener) {
        try {
            ((NotificationEmitter) young).removeNotificationListener(listener);
        } catch (ListenerNotFoundException impossible) {
            throw new AssertionError(impossible);
        }
    }
}
