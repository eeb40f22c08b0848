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
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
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
import pyboof.Python;
import pyboof.PythonException;

/** Calls tests/by_value.py through interfaces, as an ordinary Java program. */
public final class Values {
    private static final Python MODULE = Python.module("by_value");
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

    interface Lacking {
        Thread echo(int value);

        List<java.io.File> topWords();

        void notThere();
    }

    private Values() {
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
        serializing();
        System.out.println("passed");
    }

    private static void same(Object expected, Object actual) {
        if (!Objects.deepEquals(expected, actual)) {
            throw new AssertionError(Arrays.deepToString(new Object[] {expected, actual}));
        }
    }

    private static void refused(Class<? extends Exception> type, Runnable action, String... naming) {
        try {
            action.run();
        } catch (RuntimeException error) {
            if (type.isInstance(error) && Arrays.stream(naming).allMatch(error.getMessage()::contains)) {
                return;
            }
            throw error;
        }
        throw new AssertionError("nothing was thrown that names " + Arrays.toString(naming));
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
        Python repr = Python.function("builtins:repr").byValue();
        same("[{'topWord': 'a', 'score': 1, 'mood': 'SAD'}, None, 'c', b'\\xff', ['x'], {2}]", repr.call(List.of(
                new Verdict("a", 1, Mood.SAD), Optional.empty(), 'c', new byte[] {-1}, new String[] {"x"}, Set.of(2))));
        same("datetime.datetime(1970, 1, 1, 0, 0, 1, tzinfo=datetime.timezone.utc)",
                repr.call(Instant.ofEpochSecond(1)));
        same("[array([1], dtype=int32), None, array([], dtype=int32)]",
                repr.call((Object) new int[][] {{1}, null, {}}));
        same(List.of(1.0, 3.0), MODULE.attribute("masked").byValue().call(List.of(1.0, 2.0, 3.0),
                List.of(true, false, true)));
        same("{'k': [1]}", Python.function("builtins:dict").keyword("k", List.of(1)).byValue().callAs(Python.class)
                .attribute("__repr__").call());
        Object foreign = new StringBuilder();
        same(true, ((List<?>) ECHO.call(List.of(foreign, MODULE))).get(0) == foreign);
        same(true, Python.function("builtins:repr").callAs(String.class, List.of(1)).contains("java"));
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
        same(true, EVAL.call("{1}") instanceof Python && EVAL.call("b'a'") instanceof ArrowTensor);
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
        refused(ClassCastException.class, () -> EVAL.callAs(String[].class, "'text'"), "\"text\"");
        refused(ClassCastException.class, () -> EVAL.callAs(List.class, "itertools.count()"), "a Python count");
        refused(ClassCastException.class, () -> EVAL.callAs(long.class, "2**63"), "9223372036854775808");
        refused(PythonException.class, () -> ECHO.call(Map.of(1, "a", 1.0, "b")), "two keys");
    }

    private static void interfaces() {
        Text text = MODULE.as(Text.class);
        same(new String[] {"b", "\u00e9"}, text.topWords(List.of("a b b", "\u00e9")));
        same("c", text.first("c d c"));
        same(List.of("dict", 3L, "x"), text.apply((count, words) -> new Verdict(words.get(0), count + 1, Mood.SAD)));
        same(true, text.equals(text) && !text.equals(MODULE.as(Text.class)) && text.toString().contains("by_value"));
        same(System.identityHashCode(text), text.hashCode());
        same(3, Python.function("builtins:abs").as(IntUnaryOperator.class).andThen(n -> n + 1).applyAsInt(-2));
        Function<String, Integer> length = String::length;
        same(List.of("c", "bb"), Python.function("builtins:sorted").byValue().keyword("key", length)
                .call(List.of("bb", "c")));
        same(true, ECHO.call(length) == length);
        refused(PythonException.class, () -> Python.function("operator:call").byValue().call(length), "takes 1");
        refused(IllegalArgumentException.class, () -> MODULE.as(Lacking.class),
                "notThere or not_there", "java.lang.Thread", "java.io.File");
        refused(IllegalArgumentException.class, () -> MODULE.as(Supplier.class), "no function get");
        refused(IllegalArgumentException.class, () -> MODULE.as(String.class), "not an interface");
        refused(PythonException.class, () -> Python.module("absent"), "absent");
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
