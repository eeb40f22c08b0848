package pyboof.internal.handoff;

/**
 * The arguments of one call.
 *
 * @param encoded the list of arguments as plain data, or null if the sides themselves are the arguments
 * @param sides the values that cross one by one, in which Python's own objects are Handles
 * @param originals what to return in place of each side, if Python returns that very one
 */
public record Request(byte[] encoded, Object[] sides, Object[] originals) {
    public static Request of(Object... arguments) {
        return new Request(null, arguments, arguments);
    }
}
