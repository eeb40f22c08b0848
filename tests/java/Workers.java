import deepboof.tensors.Tensor_F32;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.Python;
import pyboof.PythonException;
import pyboof.PythonWorkers;
import pyboof.internal.pacing.Mappings;

/** What only workers do. The first argument names the method to run, in a folder of its own. */
public final class Workers extends Expect {
    private static final Path SHARED = Path.of(System.getProperty("pyboof.shm"));
    private static final ExecutorService THREADS = Executors.newCachedThreadPool();
    private static PythonWorkers pool;
    private static Python module;
    private static volatile Object hog;

    private interface Runner {
        List<byte[]> run(String source);
    }

    private Workers() {
    }

    public static void main(String[] args) throws Exception {
        try (PythonWorkers started = PythonWorkers.start(Integer.parseInt(args[1]), Path.of(args[2]))) {
            pool = started;
            module = pool.module("in_workers");
            Workers.class.getDeclaredMethod(args[0]).invoke(null);
        } finally {
            THREADS.shutdownNow();
        }
        same(0L, ProcessHandle.current().children().count());
        if (File.separatorChar == '/') { // On Windows a name stays until its mapping has been collected.
            same(0L, files(""));
        }
        refused(IllegalStateException.class, () -> call("pid"), "closed");
        System.out.println("passed");
    }

    private static void dies(Runnable action, String... naming) {
        failsWith("ChildProcessError", action, naming);
    }

    private static Object call(String name, Object... arguments) {
        return module.attribute(name).call(arguments);
    }

    private static long files(String prefix) {
        return Stream.of(SHARED.toFile().listFiles()).flatMap(folder -> Stream.of(folder.list()))
                .filter(name -> name.startsWith(prefix)).count();
    }

    /** The test's own deadline ends a wait that never does. */
    private static void await(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) {
            System.gc();
            LockSupport.parkNanos(20_000_000);
        }
    }

    /** A call that has begun, and takes this long. */
    private static Future<Object> held(String marker, double seconds) {
        Future<Object> call = THREADS.submit(() -> call("hold", marker, seconds));
        await(() -> Files.exists(Path.of(marker)));
        return call;
    }

    static void isolation() throws IOException {
        same(false, call("run", "jpype.isJVMStarted()"));
        if (Files.exists(Path.of("/proc/self/maps"))) {
            same(false, Files.readString(Path.of("/proc/self/maps")).matches("(?s).*(libpython|_native|libpyboof).*"));
            Path folder = SHARED.toFile().listFiles()[0].toPath();
            same("rwx------", PosixFilePermissions.toString(Files.getPosixFilePermissions(folder)));
        }
        List<String> logged = new CopyOnWriteArrayList<>();
        Logger shop = Logger.getLogger("shop");
        shop.setFilter(record -> !logged.add(record.getLevel() + " " + record.getMessage()));
        same("", call("make_noise"));
        same(List.of("WARNING first\nsecond \u00e9"), logged);
        Reference.reachabilityFence(shop);
        try (PythonWorkers other = PythonWorkers.start(1)) {
            refused(IllegalArgumentException.class, () -> other.function("builtins:id").call(module), "another Python");
        }
    }

    static void objects() throws Exception {
        Future<Object> busy = held("busy", 1);
        Python counter = (Python) call("Counter");
        Python add = counter.attribute("add");
        Object home = ((List<?>) add.call()).get(1);
        same(false, home.equals(busy.get()));
        for (long i = 2; i < 20; i++) {
            same(List.of(i, home), add.call());
        }
        Future<Object> blocker = THREADS.submit(() -> call("run", "hold('home', 1)", counter));
        await(() -> Files.exists(Path.of("home")));
        Python elsewhere = (Python) call("Counter");
        refused(IllegalArgumentException.class, () -> call("run", "0", counter, elsewhere), "two workers");
        same(home, blocker.get());
        call("run", "Counter()", counter);
        await(() -> call("run", "len(alive)", counter).equals(1L));
        dies(() -> call("run", "os._exit(0)", counter), "exited with code 0");
        dies(add::call, "lived in a worker that is gone", "exited with code 0");
        same(1L, ((List<?>) elsewhere.attribute("add").call()).get(0));
    }

    static void droppedObjectsAreFreedUnasked() {
        Python make = module.attribute("Counter");
        for (int i = 0; i < 150; i++) {
            make.call(20 << 20);
            same(true, (Long) call("run", "len(alive)") < 60);
        }
    }

    static void aFullHeapCostsNoWorker() throws Exception {
        Python sleep = pool.function("time:sleep");
        sleep.call(0);
        Future<Object> call = held("begun", 2);
        try {
            for (int bytes = 1 << 18; bytes > 0; bytes /= 8) {
                fillHeap(bytes);
            }
            while (!call.isDone()) {
                Thread.sleep(10);
            }
        } finally {
            hog = null;
        }
        sleep.call(0);
    }

    static void aFullHeapCancelsNoTimeout() throws Exception {
        Python endless = module.attribute("run").timeout(Duration.ofSeconds(3));
        Future<?> call = THREADS.submit(() -> failsWith("TimeoutError",
                () -> endless.call("open('begun', 'w').close() or sum(range(1 << 60))")));
        await(() -> Files.exists(Path.of("begun")));
        Thread.sleep(1); // Linking the call takes memory.
        try {
            for (int bytes = 1 << 18; bytes > 0; bytes /= 8) {
                fillHeap(bytes);
            }
            Thread.sleep(4000);
        } finally {
            hog = null;
        }
        call.get();
    }

    static void aResultIsUnmappedInAFullHeap() throws Exception {
        Object[] result = {call("run", "np.zeros(100_000)")};
        System.gc();
        Thread.sleep(300);
        try {
            for (int bytes = 1 << 18; bytes > 0; bytes /= 8) {
                fillHeap(bytes);
            }
            for (int i = 0; i < 5; i++) {
                result[0] = null;
                fillHeap(0);
                Thread.sleep(50);
            }
        } finally {
            hog = null;
        }
        same(true, Thread.getAllStackTraces().keySet().stream().anyMatch(t -> "Reference Handler".equals(t.getName())));
    }

    private static void fillHeap(int bytes) {
        try {
            while (true) {
                hog = new Object[] {hog, new byte[bytes]};
            }
        } catch (OutOfMemoryError full) {
            return;
        }
    }

    static void aReaderStaysFailedAfterAnError() throws IOException {
        String source = "pa.table({'x': pa.chunked_array([[1], range(2000), [2]])}).to_reader()";
        try (ArrowReader reader = module.attribute("run").callAs(ArrowReader.class, source)) {
            same(true, reader.loadNextBatch());
            List<ByteBuffer> buffers = new ArrayList<>();
            for (int bytes : new int[] {1 << 16, 64}) {
                refused(OutOfMemoryError.class, () -> {
                    while (true) {
                        buffers.add(ByteBuffer.allocateDirect(bytes));
                    }
                });
            }
            refused(OutOfMemoryError.class, () -> hasBatch(reader));
            buffers.clear();
            refused(OutOfMemoryError.class, () -> hasBatch(reader));
        }
    }

    private static boolean hasBatch(ArrowReader reader) {
        try {
            return reader.loadNextBatch();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static void aResultThatFailsLeavesNoFiles() {
        String source = "[np.zeros(80 << 20, 'i1')] + [np.zeros(1 << 16, 'i1')] * 3";
        refused(OutOfMemoryError.class, () -> module.as(Runner.class).run(source));
        File[] workers = SHARED.toFile().listFiles()[0].listFiles(File::isDirectory);
        await(() -> Stream.of(workers[0].list()).noneMatch(name -> name.startsWith("result-")));
    }

    static void timeoutsLeaveLoggingUsable() {
        Object pid = call("pid");
        for (int i = 0; i < 20; i++) {
            failsWith("TimeoutError", () -> module.attribute("chatter").timeout(Duration.ofMillis(30)).call());
            same(true, call("can_log_on_a_thread"));
        }
        same(pid, call("pid"));
    }

    static void order() throws Exception {
        Python run = module.attribute("run");
        Future<Object> busy = held("busy", 1000);
        refused(PythonException.class, () -> run.timeout(Duration.ofMillis(50)).call("0"), "waiting for a worker");
        List<Thread> callers = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            Thread caller = new Thread(() -> run.call("kept.append(a[0])", Thread.currentThread().getName()), "" + i);
            caller.start();
            await(() -> LockSupport.getBlocker(caller) instanceof Condition);
            callers.add(caller);
        }
        busy.cancel(true);
        for (Thread caller : callers) {
            caller.join();
        }
        same("01234567", run.call("''.join(kept)"));
    }

    /** An endless deadline would harm Java 21's virtual threads, and a ForkJoinPool would grow if there were none. */
    static void waitsHaveADeadlineThatCannotOverflow() throws Exception {
        Path parks = Path.of("parks.jfr");
        try (Recording recording = new Recording()) {
            recording.enable("jdk.ThreadPark");
            recording.start();
            Future<Object> busy = held("busy", 1000);
            Thread caller = new Thread(() -> call("pid"), "caller");
            caller.start();
            await(() -> LockSupport.getBlocker(caller) instanceof Condition);
            busy.cancel(true);
            caller.join();
            recording.dump(parks);
        }
        long longest = RecordingFile.readAllEvents(parks).stream()
                .filter(park -> park.getThread() != null && "caller".equals(park.getThread().getJavaName()))
                .mapToLong(park -> park.getLong("timeout")).max().orElseThrow();
        same(true, longest > Duration.ofDays(365).toNanos() && longest < Long.MAX_VALUE / 2);
    }

    static void memory() {
        ArrowTensor matrix = pool.allocate(ElementType.FLOAT32, 3, 4);
        Python keeper = (Python) call("run", "kept.append(a[0]) or object()", matrix.select(1, 2));
        matrix.setDouble(7, 1, 2);
        System.gc();
        same(7.0, call("run", "float(kept[0][1])", keeper));
        ArrowTensor back = (ArrowTensor) call("run", "np.asarray(kept[0])[::-1]", keeper);
        back.setDouble(5, 0);
        same(5.0, matrix.getDouble(2, 2));
        pool.restart();
        call("add_and_sum", matrix, 1, 0);
        same(6.0, back.getDouble(0));
        same(1L, files("tensor"));
        matrix = null;
        back = null;
        await(() -> files("tensor") == 0);
        same(0L, call("run", "len(a[0])", pool.allocate(ElementType.BOOL, 0)));
    }

    static void separateWraps() {
        ByteBuffer bytes = ByteBuffer.allocateDirect(16).order(ByteOrder.nativeOrder());
        ArrowTensor floats = ArrowTensor.wrap(bytes, ElementType.FLOAT32, 4);
        ArrowTensor lastBytes = ArrowTensor.wrap(bytes.slice(11, 5), ElementType.UINT8, 5);
        ArrowTensor allocated = pool.allocate(ElementType.UINT8, 4);
        Tensor_F32 stock = new Tensor_F32(3 << 20);
        Object[][] aliases = {
            {floats, lastBytes}, {lastBytes, floats.slice(0, 2, 3)}, {stock, ArrowTensor.wrap(stock)},
            {ArrowTensor.wrap(stock), stock.d}, {ArrowTensor.wrap(stock), ArrowTensor.wrap(stock)},
            {allocated, ArrowTensor.wrap(allocated.byteBuffer(), ElementType.UINT8, 4)},
        };
        for (Object[] pair : aliases) {
            refused(IllegalArgumentException.class, () -> call("run", "0", List.of(pair)), "Wrap the memory once");
        }
        call("run", "[np.copyto(np.asarray(x), 1) for x in a]", floats.slice(0, 0, 2), lastBytes);
        same(List.of(1f, 0, 1), List.of(bytes.getFloat(4), (int) bytes.get(10), (int) bytes.get(11)));
        ByteBuffer readOnly = bytes.asReadOnlyBuffer();
        same(2L, call("run", "len(a)", ArrowTensor.wrap(readOnly, ElementType.UINT8, 16),
                ArrowTensor.wrap(readOnly, ElementType.INT8, 16)));
    }

    static void tables() throws IOException {
        try (ArrowReader reader = module.attribute("batches").callAs(ArrowReader.class, 5, 100_000)) {
            same(true, reader.loadNextBatch() && reader.loadNextBatch());
            System.gc();
            same(1L, reader.getVectorSchemaRoot().getVector(0).getObject(99_999));
            same(2L, call("run", "len(kept)"));
            same(100_000L, call("run", "a[0]['x'].sum().as_py()", reader.getVectorSchemaRoot()));
            var root = reader.getVectorSchemaRoot();
            root.getVector(0).clear();
            refused(IllegalArgumentException.class, () -> call("run", "0", root), "setRowCount");
            same(300_000L, call("run", "a[0].read_all().num_rows", reader));
        }
        Python limited = module.attribute("run").timeout(Duration.ofMillis(50));
        BufferAllocator allocator;
        try (ArrowReader endless = module.attribute("endless_categories").callAs(ArrowReader.class)) {
            allocator = endless.getVectorSchemaRoot().getVector(0).getAllocator();
            failsWith("TimeoutError", () -> limited.call("0", endless), "still reading");
            Thread caller = Thread.currentThread();
            THREADS.submit(() -> {
                long before = endless.bytesRead();
                await(() -> files("table") > 0 && endless.bytesRead() > before + 10_000);
                caller.interrupt();
            });
            failsWith("KeyboardInterrupt", () -> call("run", "0", endless));
            same(true, Thread.interrupted());
        }
        same(0L, allocator.getAllocatedMemory());
        same(0L, files("table"));
    }

    /** No file may exceed 8 MiB. */
    static void noRoom() {
        String[] fix = {"no room", "--shm-size", "pyboof.shm"};
        Object worker = call("pid");
        refused(IllegalStateException.class, () -> pool.allocate(ElementType.UINT8, 20 << 20), fix);
        refused(IllegalStateException.class, () -> call("run", "0", new float[5 << 20]), fix);
        failsWith("OSError", () -> call("run", "[Counter(), np.ones(1 << 16), np.ones(5 << 20)]"), fix);
        same(0L, call("run", "len(alive)"));
        for (int i = 0; i < 20; i++) {
            same(1.0, ((ArrowTensor) call("run", "np.ones(5 << 17)")).getDouble(9));
            pool.allocate(ElementType.UINT8, 5 << 20);
        }
        same(worker, call("pid"));
    }

    static void tooManyMappingsAreRefused() throws IOException {
        List<ArrowTensor> kept = new ArrayList<>();
        refused(IllegalStateException.class, () -> {
            while (true) {
                kept.add(pool.allocate(ElementType.UINT8, 1));
            }
        }, "vm.max_map_count");
        same((long) kept.size(), files("tensor"));
        pool.restart();
        same(2L, call("run", "len(a[0])", new float[2]));
        // A pool's own pile up too, when Python keeps its arguments.
        List<Object> own = new ArrayList<>();
        try (FileChannel file = FileChannel.open(Files.write(Path.of("byte"), new byte[1]))) {
            while (true) {
                own.add(Mappings.map(file, FileChannel.MapMode.READ_ONLY, 0, 1));
            }
        } catch (IllegalStateException refusal) {
            same(true, refusal.getMessage().contains("vm.max_map_count"));
        }
        own.clear();
        kept.clear();
        same(1L, call("run", "len(a[0])", pool.allocate(ElementType.UINT8, 1)));
    }

    static void aDeletedFolderIsNamed() {
        call("run", "__import__('shutil').rmtree(next(Path('shm').iterdir()))");
        refused(IllegalStateException.class, () -> call("run", "0", new float[5]), "has deleted");
        failsWith("FileNotFoundError", () -> call("run", "np.ones(1 << 16)"), "has deleted");
    }

    static void deaths() throws Exception {
        dies(() -> call("crash", "log"), "in crash");
        same("called", Files.readString(Path.of("log")));
        failsWith("SystemExit", () -> call("run", "sys.exit(2)"));
        Object child = call("start_child");
        dies(() -> call("run", "os._exit(3)"), "exited with code 3");
        same(true, call("has_ended", child));
        Python pid = module.attribute("pid");
        ProcessHandle worker = ProcessHandle.of((Long) pid.call()).orElseThrow();
        worker.destroyForcibly();
        pid.call();
    }

    static void signalsAndForks() {
        dies(() -> call("crash", "log"), "signal 11 (SIGSEGV)");
        dies(() -> call("run", "os.kill(os.getpid(), 9)"), "SIGKILL");
        dies(() -> call("fork_and_die"), "exited with code 3");
        for (int size : new int[] {1, 28, 5000}) {
            dies(() -> call("write_to_channel", (Object) new byte[size]), "damaged message");
        }
    }

    static void stopping() throws Exception {
        Object worker = call("pid");
        Python pid = module.attribute("pid");
        failsWith("TimeoutError", () -> pid.timeout(Duration.ofMillis(100)).call(1000), "in pid");
        Thread main = Thread.currentThread();
        THREADS.submit(() -> {
            await(() -> Files.exists(Path.of("held")));
            main.interrupt();
        });
        failsWith("KeyboardInterrupt", () -> call("hold", "held", 1000), "interrupted");
        failsWith("KeyboardInterrupt", pid::call, "not made");
        same(true, Thread.interrupted());
        same(worker, pid.call());
        Python endless = module.attribute("run").timeout(Duration.ofMillis(100));
        failsWith("TimeoutError", () -> endless.call("sum(range(1 << 60))"), "was killed");
        same(false, worker.equals(pid.call()));
    }

    static void anIdlePoolKeepsTheThreadThatStopsCalls() throws Exception {
        BooleanSupplier hasTimer = () -> Thread.getAllStackTraces().keySet().stream()
                .anyMatch(thread -> "pyboof worker timer".equals(thread.getName()));
        Thread.sleep(7000); // An idle timer's thread ends after five seconds.
        same(true, hasTimer.getAsBoolean());
        pool.close();
        await(() -> !hasTimer.getAsBoolean());
    }

    static void aKillNeedsNoFreeFile() throws Exception {
        Python endless = module.attribute("run").timeout(Duration.ofMillis(100));
        Runnable stuck = () -> failsWith("TimeoutError", () -> endless.call("sum(range(1 << 60))"), "was killed");
        stuck.run(); // Its classes are loaded while there are files.
        ProcessHandle worker = ProcessHandle.of((Long) call("pid")).orElseThrow();
        List<FileChannel> files = new ArrayList<>();
        try {
            while (true) {
                files.add(FileChannel.open(Path.of("/dev/null")));
            }
        } catch (IOException none) {
            stuck.run();
        }
        for (FileChannel file : files) {
            file.close();
        }
        await(() -> !worker.isAlive());
    }

    @SuppressWarnings("unchecked")
    private static <T extends Exception> void throwUndeclared(Exception failure) throws T {
        throw (T) failure;
    }

    static void brokenLoggingCostsNoWorker() throws IOException {
        Logger own = Logger.getLogger("pyboof");
        own.setFilter(record -> {
            throw new NoClassDefFoundError("an appender");
        });
        PrintStream err = System.err;
        System.setErr(new PrintStream(err) {
            @Override
            public void write(byte[] bytes, int start, int count) {
                Workers.<RuntimeException>throwUndeclared(new IOException("an appender"));
            }
        });
        Files.writeString(Path.of("touchy.py"), "import os\nassert not os.path.exists('poison')");
        pool.module("touchy");
        Files.createFile(Path.of("poison"));
        dies(() -> call("run", "os._exit(1)"));
        same(List.of("", ""), List.of(call("make_noise"), call("make_noise")));
        System.setErr(err);
        Reference.reachabilityFence(own);
    }

    static void restarting() throws Exception {
        Path source = Files.writeString(Path.of("edited.py"), "def version(): return 1");
        FileTime written = Files.getLastModifiedTime(source);
        Python version = pool.function("edited:version");
        Python add = ((Python) call("Counter")).attribute("add");
        Files.setLastModifiedTime(Files.writeString(source, "def version(): return 2"), written);
        Future<Object> busy = held("busy", 2);
        Future<Object> steady = THREADS.submit(() -> {
            while (true) {
                if (version.call().equals(2L)) {
                    return true;
                }
            }
        });
        pool.restart();
        same(List.of(2L, true, false), List.of(version.call(), steady.get(), busy.get().equals(call("pid"))));
        dies(add::call, "restart");
    }

    static void badRestarts() throws Exception {
        Path source = Files.writeString(Path.of("edited.py"), "def version(): return 1");
        Python version = pool.function("edited:version");
        for (String code : List.of("import absent", "import os; os._exit(3)", "import os; os.kill(os.getpid(), 9)")) {
            Files.writeString(source, code);
            refused(IllegalStateException.class, pool::restart, "a module cannot be imported");
            same(1L, version.call());
        }
        Files.writeString(source, "def version(): return 2");
        Python stuck = ((Python) call("exit_slowly")).attribute("add");
        pool.restart();
        dies(stuck::call, "was ended by restart");
    }

    static void aForkKeepsItsArguments() {
        double[] values = new double[100_000];
        values[0] = 7;
        Python child = (Python) call("sum_in_a_child", (Object) values);
        values[0] = 99;
        call("run", "0", values);
        same(7.0, child.call());
        values[values.length - 1] = 1;
        same(List.of(2L, 4L), call("doubled_in_children", (Object) values));
        same(3.0, values[values.length - 1]);
        call("run", "kept.append(a[0])", values);
        same(List.of(6L, 8L), call("doubled_in_children"));
    }

    static void aStuckFinalizerCostsOnlyItsWorker() {
        Object worker = call("pid");
        call("Stuck");
        Python pid = module.attribute("pid");
        while (!Files.exists(Path.of("stuck"))) {
            System.gc();
            LockSupport.parkNanos(50_000_000);
        }
        same(false, worker.equals(pid.call()));
    }

    /** The interpreter is a script that counts its starts, and fails while there is a file called "broken". */
    static void startFailures() throws Exception {
        Python pid = module.attribute("pid");
        Object worker = pid.call();
        Files.createFile(Path.of("broken"));
        refused(IllegalStateException.class, pool::restart, "cannot start a worker", "it is broken");
        same(worker, pid.call());
        dies(() -> call("run", "os._exit(1)"));
        long start = System.nanoTime();
        while (System.nanoTime() - start < 1_500_000_000) {
            dies(pid::call, "no worker can be started", "it is broken");
        }
        same(true, Files.readAllLines(Path.of("starts")).size() < 12);
        Files.delete(Path.of("broken"));
        pool.restart();
        Files.createFile(Path.of("doomed")); // The next start is killed, which says nothing about the one after it.
        dies(() -> call("run", "os._exit(1)"));
        pid.call();
        same(false, Files.exists(Path.of("doomed")));
    }

    static void aModuleThatCrashedIsTriedAgain() throws IOException {
        Files.writeString(Path.of("touchy.py"), "import os\nif os.path.exists('poison'): os._exit(3)");
        pool.module("touchy");
        Files.createFile(Path.of("poison"));
        dies(() -> call("run", "os._exit(1)"));
        same(false, call("run", "'touchy' in sys.modules"));
        Files.delete(Path.of("poison"));
        dies(() -> call("run", "os._exit(1)"));
        same(true, call("run", "'touchy' in sys.modules"));
    }

    static void aModuleThatGetsItsWorkersKilledCostsLaterOnesOneTry() throws IOException {
        Files.writeString(Path.of("heavy.py"), """
                import os
                if os.path.exists('tries'):
                    print(file=open('tries', 'a'), flush=True)
                    if os.path.getsize('tries') <= 3:
                        open('doomed', 'w').close()  # Three starts are killed too, but not in a row.
                    os.kill(os.getpid(), 9)""");
        pool.module("heavy");
        pool.module("json");
        Path tries = Files.createFile(Path.of("tries"));
        for (int expected = 3; expected <= 4; expected++) {
            dies(() -> call("run", "os._exit(1)"));
            same(false, call("run", "'heavy' in sys.modules"));
            same(expected, Files.readAllLines(tries).size());
        }
    }

    static void randomKills() throws Exception {
        long end = System.nanoTime() + Long.getLong("seconds") * 1_000_000_000;
        Python work = module.attribute("add_and_sum");
        AtomicIntegerArray counts = new AtomicIntegerArray(2);
        // A kill may miss every call for a while, so this goes on until it has seen both an answer and a death.
        BooleanSupplier goesOn = () -> System.nanoTime() < end || counts.get(0) == 0 || counts.get(1) == 0;
        List<Future<Object>> callers = IntStream.range(0, 6)
                .mapToObj(seed -> THREADS.submit(() -> callWhile(goesOn, work, new Random(seed), counts))).toList();
        Random random = new Random(0);
        while (goesOn.getAsBoolean() && callers.stream().noneMatch(Future::isDone)) {
            ProcessHandle.current().children().skip(random.nextInt(3)).findFirst().map(ProcessHandle::destroyForcibly);
            Thread.sleep(random.nextInt(700 * Integer.getInteger("slowness")));
        }
        for (Future<Object> caller : callers) {
            caller.get();
        }
    }

    /** Counts the right answers, and the deaths. */
    private static Object callWhile(BooleanSupplier goesOn, Python work, Random random, AtomicIntegerArray counts)
            throws InterruptedException {
        while (goesOn.getAsBoolean()) {
            int size = 1 << random.nextInt(18);
            int amount = random.nextInt(1000);
            ArrowTensor tensor = random.nextBoolean() ? pool.allocate(ElementType.INT32, size)
                    : ArrowTensor.allocate(ElementType.INT32, size);
            try {
                ArrowTensor doubled = (ArrowTensor) work.call(tensor, amount, random.nextInt(3) / 1000.0);
                same(List.of(amount * 1.0, amount * 2.0), List.of(tensor.getDouble(size - 1),
                        doubled.getDouble(size - 1)));
                counts.incrementAndGet(0);
            } catch (PythonException error) {
                same("ChildProcessError", error.pythonType());
                counts.incrementAndGet(1);
                Thread.sleep(10);
            }
        }
        return null;
    }

    static void outlive() {
        ArrowTensor tensor = pool.allocate(ElementType.UINT8, 1 << 20);
        THREADS.submit(() -> call("hold_the_gil"));
        await(() -> Files.exists(Path.of("holding")));
        System.out.println(call("start_child")); // This worker is then idle.
        LockSupport.parkNanos(Long.MAX_VALUE);
        Reference.reachabilityFence(tensor);
    }

    static void drain() throws Exception {
        Future<Object> busy = held("busy", 2);
        Callable<Object> finish = () -> {
            System.out.println(busy.get() instanceof Long && call("pid") instanceof Long ? "drained" : "wrong");
            return null;
        };
        Runtime.getRuntime().addShutdownHook(new Thread(new FutureTask<>(finish)));
        System.out.println("up");
        Thread.sleep(600_000);
    }
}
