import deepboof.tensors.Tensor_F32;
import deepboof.tensors.Tensor_S32;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.NotSerializableException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.Python;
import pyboof.PythonException;
import pyboof.PythonWorkers;

/** Calls by_value.py through interfaces: in this process, or with -Dworkers=true in a worker. */
public final class Values extends Expect {
    private static final PythonWorkers WORKERS = Boolean.getBoolean("workers") ? PythonWorkers.start(1) : null;
    private static final Python MODULE = module("by_value");
    private static final Python ECHO = MODULE.attribute("echo").byValue();
    private static final Python EVAL = MODULE.attribute("evaluate");

    enum Mood { GLAD, SAD }

    record Verdict(String topWord, int score, Mood mood) {
    }

    record Tree<T>(T value, List<Tree<T>> children) {
    }

    record Rare(Optional<LocalDate> day, OptionalInt count, char letter, Set<Short> codes, Map<Mood, float[]> rows) {
    }

    interface Echo<T> {
        T echo(T value);
    }

    interface Trees extends Echo<Tree<Byte>> {
    }

    interface Typed {
        List<Verdict> verdicts(String source);

        Map<String, List<Long>> groups(String source);

        int[] integers(String source);

        float[] floats(String source);

        Tensor_S32 stock(String source);

        List<double[]> rows(String source);

        Instant[] times(String source);

        void nothing(String source);
    }

    interface Text {
        String[] topWords(List<String> texts);

        List<Object> apply(BiFunction<Integer, List<String>, Verdict> function);

        default String first(String... texts) {
            return topWords(List.of(texts))[0];
        }
    }

    interface Shape {
        double area();
    }

    record Square(double area) implements Shape {
    }

    interface Scaler {
        Map<String, Double> scale(Shape shape);
    }

    interface Lacking {
        Thread echo(int value);

        List<java.io.File> topWords();

        void notThere();
    }

    private Values() {
    }

    private static Python module(String name) {
        return WORKERS == null ? Python.module(name) : WORKERS.module(name);
    }

    private static Python function(String name) {
        return WORKERS == null ? Python.function(name) : WORKERS.function(name);
    }

    public static void main(String[] args) throws Exception {
        Random random = new Random(0);
        for (int i = 0; i < 500; i++) {
            Object value = generated(random, 4);
            same(value, ECHO.call(value));
        }
        whatPythonSees();
        arrays();
        typedResults();
        misfits();
        interfaces();
        limits();
        tensors();
        timeLimits();
        if (WORKERS == null) {
            javaObjects();
            serializing();
        } else {
            refused(IllegalArgumentException.class, () -> ECHO.call(List.of(new StringBuilder())), "StringBuilder");
            refused(IllegalArgumentException.class, () -> ECHO.call((Runnable) () -> { }), "a Java function");
            WORKERS.close();
        }
        System.out.println("passed");
    }

    private static String text(Random random) {
        int[] bounds = {1, 0x80, 0x100, 0xd800, 0x10000};
        StringBuilder text = new StringBuilder();
        random.ints(random.nextInt(8), 0, bounds[random.nextInt(bounds.length)]).forEach(c -> text.append((char) c));
        return text + List.of("", "", "\ud83d\ude00", "\udc00", "\ufeff").get(random.nextInt(5));
    }

    private static Object generated(Random random, int depth) {
        Instant time = Instant.ofEpochSecond(random.nextLong(-60_000_000_000L, 250_000_000_000L),
                1000L * random.nextInt(1_000_000));
        int count = random.nextInt(6);
        return switch (random.nextInt(depth == 0 ? 13 : 22)) {
            case 0 -> null;
            case 1 -> random.nextBoolean();
            case 2 -> random.nextLong() >> random.nextInt(64);
            case 3 -> Double.longBitsToDouble(random.nextLong());
            case 4 -> text(random);
            case 5 -> new BigInteger(64 + count, random).setBit(64).multiply(BigInteger.valueOf(count % 2 * 2 - 1));
            case 6 -> BigDecimal.valueOf(random.nextLong(), random.nextInt(-30, 30));
            case 7 -> new UUID(random.nextLong(), random.nextLong());
            case 8 -> Path.of("a b", "c" + count);
            case 9 -> LocalDate.ofInstant(time, ZoneOffset.UTC);
            case 10 -> LocalDateTime.ofInstant(time, ZoneOffset.UTC);
            case 11 -> time;
            case 12 -> Duration.between(Instant.EPOCH.plusSeconds(1L << 36), time.minusNanos(time.getNano()));
            case 13 -> new HashSet<>(IntStream.range(0, count).mapToObj(i -> text(random)).toList());
            case 14, 15, 16 -> {
                Map<Object, Object> map = new HashMap<>();
                IntStream.range(0, count).forEach(i -> map.put(text(random), generated(random, depth - 1)));
                yield map;
            }
            default -> IntStream.range(0, count).mapToObj(i -> generated(random, depth - 1)).toList();
        };
    }

    private static void whatPythonSees() {
        Python repr = function("builtins:repr").byValue();
        same("[{'topWord': 'a', 'score': 1, 'mood': 'SAD'}, None, 'c', b'\\xff', ['x'], {2}]", repr.call(List.of(
                new Verdict("a", 1, Mood.SAD), Optional.empty(), 'c', new byte[] {-1}, new String[] {"x"}, Set.of(2))));
        same("datetime.datetime(1970, 1, 1, 0, 0, 1, tzinfo=datetime.timezone.utc)",
                repr.call(Instant.ofEpochSecond(1)));
        same("[array([1], dtype=int32), None, array([], dtype=int32)]",
                repr.call((Object) new int[][] {{1}, null, {}}));
        same(List.of(1.0, 3.0), MODULE.attribute("masked").byValue().call(List.of(1.0, 2.0, 3.0),
                List.of(true, false, true)));
        same("{'k': [1]}", function("builtins:dict").keyword("k", List.of(1)).byValue().callAs(Python.class)
                .attribute("__repr__").call());
    }

    private static void arrays() {
        Python flip = MODULE.attribute("flip").byValue();
        Object[][] cases = {
            {new float[] {1, 2}, new float[] {2, 1}}, {new double[] {1, 2}, new double[] {2, 1}},
            {new short[] {1, -2}, new short[] {-2, 1}}, {new char[] {'a', 0xffff}, new char[] {0xffff, 'a'}},
            {new int[] {1, 2}, new int[] {2, 1}}, {new long[] {1, 2}, new long[] {2, 1}},
            {new boolean[] {true, false}, new boolean[] {false, true}}};
        for (Object[] pair : cases) {
            flip.call(List.of(pair[0]));
            System.gc();
            same(pair[1], pair[0]);
            same(pair[1], ECHO.callAs(pair[0].getClass(), pair[0]));
            Object[] grid = (Object[]) java.lang.reflect.Array.newInstance(pair[0].getClass(), 3);
            Arrays.fill(grid, pair[0]);
            same(grid, ECHO.callAs(grid.getClass(), (Object) grid));
        }
        same(new byte[] {0, -1}, ECHO.call((Object) new byte[] {0, -1}));
        same(new long[][] {{1}, {2, 3}}, ECHO.callAs(long[][].class, (Object) new long[][] {{1}, {2, 3}}));
        Tensor_F32 tensor = new Tensor_F32(2);
        tensor.d[0] = 5;
        flip.call(List.of(tensor));
        same(true, tensor.d[1] == 5 && ((List<?>) ECHO.call(List.of(tensor))).get(0) == tensor);
    }

    private static void typedResults() {
        Verdict verdict = new Verdict("a", 2, Mood.GLAD);
        Typed typed = ((Python) MODULE.attribute("Evaluator").call()).as(Typed.class);
        same(List.of(verdict, verdict, verdict), typed.verdicts("[dict(top_word='a', score=np.int8(2), mood='GLAD'), "
                + "Data('a', 2.0, Mood.GLAD), Named('a', 2, 'GLAD')]"));
        same(List.of(verdict), typed.verdicts("pd.DataFrame({'topWord': ['a'], 'score': [2], 'mood': ['GLAD']})"));
        same(Map.of("a", List.of(0L, 1L), "b", List.of(3L)), typed.groups("{np.str_('a'): np.arange(2), 'b': {3}}"));
        same(new int[] {1, 2}, typed.integers("np.array([1.0, 2.0])"));
        same(new double[] {0, 1}, typed.rows("np.eye(2)").get(1));
        same(new Instant[] {Instant.ofEpochSecond(0, 1001), null},
                typed.times("[pd.Timestamp(1001, tz='Asia/Tokyo'), pd.NaT]"));
        same(new LocalDateTime[] {LocalDateTime.ofEpochSecond(-1, 999_999_999, ZoneOffset.UTC)},
                EVAL.callAs(LocalDateTime[].class, "np.array([-1], 'datetime64[ns]')"));
        same(new LocalDateTime[] {LocalDateTime.of(2020, 1, 2, 0, 0), null},
                EVAL.callAs(LocalDateTime[].class, "pd.to_datetime(['2020-01-02', None])"));
        same(LocalDateTime.of(1970, 1, 1, 0, 0, 10), EVAL.callAs(LocalDateTime.class, "np.datetime64(10**9, '10ns')"));
        same(new float[][] {{1, 2}}, EVAL.callAs(float[][].class, "pa.array([[1, 2]], pa.list_(pa.int8(), 2))"));
        for (String keys : List.of("[1, 2, 3]", "[1, 2, 4]")) {
            String frame = "pd.DataFrame({'k': " + keys + ", 'v': 0})";
            same(Map.of("k", 1L, "v", 0L), EVAL.callAs(List.class, frame + ".set_index('k')").get(0));
            same(Map.of("v", 0L), EVAL.callAs(List.class, frame + ".set_index('k').rename_axis(None)").get(0));
        }
        same(Map.of("ids", java.util.Arrays.asList((1L << 60) + 1, null)),
                typed.groups("{'ids': pd.array([2**60 + 1, None], 'Int64')}"));
        typed.nothing("object()");
        for (String source : List.of("np.array(['a', 'b'])", "np.array(['a', 'b'], object)", "pd.Series(['a', 'b'])",
                "pa.array(['a', 'b'])", "{'a': 1, 'b': 2}.keys()")) {
            same(new String[] {"a", "b"}, EVAL.callAs(String[].class, source));
        }
        Tree<Byte> tree = new Tree<>((byte) 1, List.of(new Tree<>((byte) -2, List.of())));
        same(tree, MODULE.as(Trees.class).echo(tree));
        Rare rare = new Rare(Optional.of(LocalDate.EPOCH), OptionalInt.empty(), 'x', Set.of((short) 3), Map.of());
        same(rare, ECHO.callAs(Rare.class, rare));
        same(Mood.SAD, ECHO.callAs(Mood.class, Mood.SAD));
        same(3, EVAL.callAs(int.class, "np.array(3)"));
    }

    private static void misfits() {
        Typed typed = ((Python) MODULE.attribute("Evaluator").call()).as(Typed.class);
        String good = "dict(topWord='a', score=1, mood='SAD')";
        Map<String, Runnable> cases = Map.of(
                "2.5 as result[2].score", () -> typed.verdicts("[" + good + "] * 2 + [" + good + " | {'score': 2.5}]"),
                "\"MAD\" as result[0].mood", () -> typed.verdicts("[" + good + " | {'mood': 'MAD'}]"),
                "null as result[0].score", () -> typed.verdicts("[" + good + " | {'score': None}]"),
                "[topWord, score, mood, more]", () -> typed.verdicts("[" + good + " | {'more': object()}]"),
                "true as result[\"a\"][0]", () -> typed.groups("{'a': [True]}"),
                "1.5 as result[1]", () -> typed.integers("np.array([1, 1.5])"),
                "4294967296 as result[0]", () -> typed.integers("np.array([1 << 32])"),
                "1.0E300 as result[0]", () -> typed.floats("np.array([1e300])"),
                "with shape (2, 2)", () -> typed.floats("np.eye(2)"),
                "not all int32", () -> typed.stock("np.array([0.5])"));
        cases.forEach((naming, action) -> refused(ClassCastException.class, action, naming));
        refused(ClassCastException.class, () -> typed.times("[datetime.datetime.now()]"), "LocalDateTime", "Instant");
        for (String kind : List.of("pd.Series(%s)", "pd.DataFrame({'month': %s})")) {
            String months = kind.formatted("pd.PeriodIndex(['2024-03'], freq='M')");
            failsWith("TypeError", () -> EVAL.callAs(List.class, months), "periods");
        }
        failsWith("ValueError", () -> EVAL.callAs(List.class, "pd.DataFrame({'c': ['a', b'b']})"), "as bytes");
        failsWith("ValueError", () -> EVAL.callAs(List.class, "pd.DataFrame({'c': [{'a': 1}, {'b': 2}]})"), "keys");
        refused(ClassCastException.class, () -> EVAL.callAs(double[][].class, "pd.DataFrame([[1.0]])"), "DataFrame");
        refused(ClassCastException.class, () -> EVAL.callAs(List.class, "pd.MultiIndex.from_arrays([[1]])"),
                "to_frame");
        refused(ClassCastException.class, () -> EVAL.callAs(List.class, "(x for x in [])"), "with list()");
        refused(ClassCastException.class, () -> EVAL.callAs(String[].class, "['a', np.nan]"), "return None");
        refused(ClassCastException.class, () -> EVAL.callAs(String[].class, "'text'"), "\"text\"");
        refused(ClassCastException.class, () -> EVAL.callAs(List.class, "itertools.count()"), "a Python count");
        refused(ClassCastException.class, () -> EVAL.callAs(long.class, "2**63"), "9223372036854775808");
        refused(ClassCastException.class, () -> EVAL.callAs(double.class, "np.ma.masked"), "null");
        refused(ClassCastException.class, () -> typed.floats("pa.array([1, None])"), "null as result[1]");
        refused(ClassCastException.class, () -> EVAL.callAs(short[][].class, "np.array([[40000]])"), "40000");
        failsWith("OverflowError", () -> EVAL.callAs(short[].class, "np.array([60000])"), "60000");
        same(60000, Short.toUnsignedInt(EVAL.callAs(short[].class, "np.array([60000], 'uint16')")[0]));
        refused(PythonException.class, () -> EVAL.byValue().call("[decimal.Decimal('NaN')]"), "NaN");
        refused(PythonException.class, () -> typed.nothing("asyncio.sleep(1)"), "coroutine");
        refused(PythonException.class, () -> typed.verdicts("pa.table([[1], [2]], ['a', 'a'])"), "Rename");
        refused(PythonException.class, () -> ECHO.call(LocalDate.MAX), "9999");
        same(List.of(List.of("a"), List.of(true)),
                ECHO.call(List.of(Map.of(1, "a").values(), new ArrayDeque<>(List.of(true)))));
        refused(PythonException.class, () -> ECHO.call(Map.of(new Square(1), 2)), "List of records");
        refused(PythonException.class, () -> ECHO.call(Set.of(new Square(1))), "Pass a List");
        refused(PythonException.class, () -> ECHO.call(Map.of(1, "a", 1.0, "b")), "two keys");
    }

    private static void interfaces() {
        Text text = MODULE.as(Text.class);
        same(new String[] {"b", "\u00e9"}, text.topWords(List.of("a b b", "\u00e9")));
        same("c", text.first("c d c"));
        same(Map.of("area", 20.0), MODULE.keyword("factor", 10).as(Scaler.class).scale(new Square(2)));
        same(true, text.equals(text) && !text.equals(MODULE.as(Text.class)) && text.toString().contains("by_value"));
        same(System.identityHashCode(text), text.hashCode());
        same(3, function("builtins:abs").as(IntUnaryOperator.class).andThen(n -> n + 1).applyAsInt(-2));
        refused(IllegalArgumentException.class, () -> MODULE.as(Lacking.class),
                "notThere or not_there", "java.lang.Thread", "java.io.File");
        refused(IllegalArgumentException.class, () -> MODULE.as(Supplier.class), "no function get");
        refused(IllegalArgumentException.class, () -> MODULE.as(String.class), "not an interface");
        refused(PythonException.class, () -> module("absent"), "absent");
    }

    private static void javaObjects() {
        Object foreign = new StringBuilder();
        same(true, ((List<?>) ECHO.call(List.of(foreign, MODULE))).get(0) == foreign);
        same(true, function("builtins:repr").callAs(String.class, List.of(1)).contains("java"));
        same(true, EVAL.call("{1}") instanceof Python && EVAL.call("b'a'") instanceof ArrowTensor);
        Text text = MODULE.as(Text.class);
        same(List.of("dict", 3L, "x"), text.apply((count, words) -> new Verdict(words.get(0), count + 1, Mood.SAD)));
        Function<String, Integer> length = String::length;
        same(List.of("c", "bb"), function("builtins:sorted").byValue().keyword("key", length)
                .call(List.of("bb", "c")));
        same(true, ECHO.call(length) == length);
        refused(PythonException.class, () -> function("operator:call").byValue().call(length), "takes 1");
    }

    private static void tensors() {
        Python shift = MODULE.attribute("shift").byValue();
        for (int size : new int[] {8, 100_000}) {
            Tensor_F32 stock = new Tensor_F32(size);
            Arrays.setAll(new int[size], i -> (int) (stock.d[i] = i));
            shift.call(stock.subtensor(0, new int[] {4}), stock);
            same(new float[] {2, 3, 4, 5, 5}, Arrays.copyOf(stock.d, 5)); // The two overlap.
            ArrowTensor matrix = ArrowTensor.allocate(ElementType.INT16, size, 3);
            shift.call(matrix.select(1, 1));
            shift.call(matrix.slice(0, 0, 2), matrix.select(1, 2));
            refused(PythonException.class, () -> shift.call(matrix.select(1, 0), null), "TypeError");
            System.gc();
            same(List.of(2.0, 2.0, 2.0, 1.0), List.of(matrix.getDouble(1, 0), matrix.getDouble(1, 1),
                    matrix.getDouble(1, 2), matrix.getDouble(size - 1, 1)));
            Python kept = (Python) MODULE.attribute("Keeper").call(stock);
            shift.call(new Tensor_F32(size));
            same((double) size, kept.attribute("last").call());
            String source = "np.arange(" + 2 * size + ").reshape(-1, 2).T";
            same(3.0, ((ArrowTensor) EVAL.call(source)).getDouble(1, 1));
            same(3f, EVAL.callAs(Tensor_F32.class, source).get(1, 1));
            same(2.0, EVAL.callAs(double[].class, source)[1]);
        }
        same(new int[] {0, 3}, ((ArrowTensor) EVAL.call("np.zeros((0, 3))")).getShape());
        same(0, ECHO.callAs(float[].class, (Object) new float[0]).length);
        Python round = function("builtins:round").keyword("ndigits", 1);
        same(0.3, function("operator:call").call(round, 0.26));
    }

    private static void timeLimits() {
        Python spin = MODULE.attribute("spin");
        failsWith("TimeoutError", () -> spin.timeout(Duration.ofMillis(200)).call(1000), "0.2 s", "in spin");
        failsWith("TimeoutError", () -> MODULE.timeout(Duration.ofMillis(20)).attribute("stubborn").call(2));
        same(1L, ECHO.timeout(Duration.ofDays(1L << 40)).call(1));
        refused(IllegalArgumentException.class, () -> spin.timeout(Duration.ZERO), "PT0S");
        for (int i = 0; i < 10; i++) {
            failsWith("TimeoutError", () -> MODULE.attribute("start_threads").timeout(Duration.ofMillis(5)).call());
        }
        // Native code runs past the limit, and returns without having seen the exception.
        Python sleep = function("time:sleep").timeout(Duration.ofMillis(1));
        for (int i = 0; i < 20; i++) {
            failsWith("TimeoutError", () -> sleep.call(0.03));
            same(null, spin.call(0.01));
        }
    }

    private static void limits() {
        List<Object> cycle = new ArrayList<>();
        cycle.addAll(List.of(cycle, cycle));
        refused(IllegalArgumentException.class, () -> ECHO.call(cycle), "contains itself", "1000");
        refused(PythonException.class, () -> EVAL.call("(a := [], a.extend([a, a]))[0]"), "contains itself", "1000");
        Object deep = 1L;
        for (int i = 0; i < 1000; i++) {
            deep = List.of(deep);
        }
        same(deep, ECHO.call(deep));
        Object deeper = List.of(deep);
        refused(IllegalArgumentException.class, () -> ECHO.call(deeper), "1000");
    }

    private static Object copied(Object value) throws IOException, ClassNotFoundException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(value);
        }
        return new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    private static void serializing() throws Exception {
        same("c", ((Text) copied(MODULE.as(Text.class))).first("c"));
        same(2, ((IntUnaryOperator) copied(Python.function("builtins:abs").as(IntUnaryOperator.class))).applyAsInt(-2));
        Python sorted = Python.module("builtins").attribute("sorted").byValue().keyword("reverse", true);
        same(List.of(2L, 1L), ((Python) copied(sorted)).call(List.of(1, 2)));
        try {
            copied(((Python) MODULE.attribute("Evaluator").call()).as(Typed.class));
            throw new AssertionError("an object with no name was serialized");
        } catch (NotSerializableException refusal) {
            same(true, refusal.getMessage().contains("Python.module"));
        }
    }
}
