package pyboof.internal.values;

/**
 * The encoding of plain data. A value is one of these bytes, and then its content. Numbers are little-endian, and a
 * count is an int. Whatever is not plain data, such as a tensor, travels beside the bytes, as a side.
 *
 * <p>values.c and pyboof/_values/tags.py have the same numbers.
 */
final class Tag {
    static final int MOST_DEPTH = 1000;

    static final byte NONE = 0;
    static final byte FALSE = 1;
    static final byte TRUE = 2;
    /** A long. */
    static final byte INTEGER = 3;
    /** A double. */
    static final byte REAL = 4;
    /** These three have a count of bytes, and those. UTF-16 is for text with surrogates, which may be unpaired. */
    static final byte UTF8 = 5;
    static final byte UTF16 = 6;
    static final byte BYTES = 7;
    /** A count, and that many values. */
    static final byte LIST = 8;
    /** A count, and that many keys, each with its value. */
    static final byte MAP = 9;
    /** The number of its class in this message, the list of names if that class is new, and a value for each name. */
    static final byte RECORD = 10;
    /** The position of a side. */
    static final byte SIDE = 11;

    // The content of each of the rest is another value.

    /** A list. */
    static final byte SET = 12;
    /** Its bytes, in two's complement and big-endian. */
    static final byte BIG_INTEGER = 13;
    /** These three have their text. */
    static final byte DECIMAL = 14;
    static final byte UUID = 15;
    static final byte PATH = 16;
    /** Days since 1970. */
    static final byte DATE = 17;
    /** These three have a list of seconds and nanoseconds, the first two since 1970. */
    static final byte LOCAL_TIME = 18;
    static final byte INSTANT = 19;
    static final byte DURATION = 20;
    /** A list of the primitive's name, the shape, and the bytes of the elements in row-major order. */
    static final byte ARRAY = 21;
    /** To Python only: the side for a primitive array, for an Arrow table, and for a lambda. */
    static final byte SHARED_ARRAY = 22;
    static final byte TABLE = 23;
    static final byte LAMBDA = 24;
    /** To Java only: words for something that cannot have the declared type. */
    static final byte MISFIT = 25;
    /** To a worker only: a list of a function's side, and the map of the keywords that are bound to it. */
    static final byte PARTIAL = 26;

    private Tag() {
    }
}
