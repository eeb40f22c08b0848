import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import javax.management.ObjectName;
import pyboof.Python;
import pyboof.PythonException;
import pyboof.PythonWorkers;

/** What a production JVM goes through while it hosts Python. The first argument names the case. */
public final class Hosting {
    private static volatile Object[] hog;

    private Hosting() {
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "monitor" -> monitor();
            case "callback" -> callBack(3);
            case "exhaust" -> exhaust();
            case "hoard" -> hoard();
            case "lock" -> callUnderLock();
            case "print" -> System.out.println(Python.function(args[1]).call());
            case "printInWorker" -> {
                try (PythonWorkers workers = PythonWorkers.start(1)) {
                    System.out.println(workers.function(args[1]).call());
                }
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    public static void callPython() {
        Python.function("hosted:small_array").call();
    }

    public static synchronized void lock() {
        hog = null;
    }

    /** Each result needs this lock in order to be freed. */
    private static synchronized void callUnderLock() {
        Python make = Python.function("hosted:Locking");
        for (int i = 0; i < 80; i++) {
            make.call();
        }
        System.out.println("ended");
    }

    /** Keeps results until the heap is full, several times, and prints the number of full collections. */
    private static void hoard() {
        Python make = Python.function("hosted:small_array");
        GarbageCollectorMXBean old = ManagementFactory.getGarbageCollectorMXBeans().stream()
                .filter(bean -> bean.getName().contains("Old")).findFirst().orElseThrow();
        for (int round = 0; round < 6; round++) {
            try {
                while (true) {
                    hog = new Object[] {hog, make.call(), new byte[200]};
                }
            } catch (OutOfMemoryError | PythonException full) {
                hog = null;
            }
        }
        System.out.println(old.getCollectionCount() + " " + make.call());
    }

    static long digits(int a, int b, int c, int d, int e, int f, int g, int h, int i) {
        return Long.parseLong("" + a + b + c + d + e + f + g + h + i);
    }

    /** Goes back and forth, and then works where Java's own stack would be too small. */
    private static synchronized void callBack(int levels) {
        Thread caller = Thread.currentThread();
        Python.function("hosted:call_back").call((Runnable) () -> {
            System.gc();
            System.out.println(Thread.currentThread() == caller && Thread.holdsLock(Hosting.class));
            if (levels > 1) {
                callBack(levels - 1);
            } else {
                System.out.println(Python.function("hosted:everyday_numerics").call());
            }
        });
    }

    /** The heap runs out during a virtual thread's call, and is still full when that call ends. */
    private static void exhaust() throws Exception {
        Python callBack = Python.function("hosted:call_back");
        AtomicBoolean fills = new AtomicBoolean();
        Runnable action = () -> {
            for (int size = 1 << 16; size > 0 && fills.get(); size /= 2) {
                try {
                    while (true) {
                        Object[] next = new Object[size];
                        next[0] = hog;
                        hog = next;
                    }
                } catch (OutOfMemoryError full) {
                    // Smaller arrays may still fit.
                }
            }
        };
        Runnable calls = () -> {
            for (int call = 0; call < 3; call++) {
                fills.set(call == 1);
                try {
                    callBack.call(action);
                } catch (OutOfMemoryError | PythonException expected) {
                    hog = null;
                }
                hog = null;
            }
            System.out.println("ended");
        };
        Thread caller = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, calls);
        for (int waits = 0; waits < 1500 && caller.isAlive(); waits++) {
            LockSupport.parkNanos(20_000_000);
            if (waits % 100 == 99) {
                hog = null;
            }
        }
    }

    private static void monitor() throws Exception {
        Python.function("hosted:use_java_on_threads").call();
        // A pool comes and goes, so that the C library unmaps the stacks of threads that have ended.
        Thread[] pool = new Thread[64];
        Phaser all = new Phaser(pool.length);
        for (int i = 0; i < pool.length; i++) {
            pool[i] = new Thread(all::arriveAndAwaitAdvance);
            pool[i].start();
        }
        for (Thread thread : pool) {
            thread.join();
        }
        Thread.sleep(500);
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        for (long id : threads.getAllThreadIds()) {
            threads.getThreadCpuTime(id);
        }
        System.out.println(ManagementFactory.getPlatformMBeanServer().invoke(
                new ObjectName("com.sun.management:type=DiagnosticCommand"), "threadPrint",
                new Object[] {new String[0]}, new String[] {String[].class.getName()}));
    }
}
