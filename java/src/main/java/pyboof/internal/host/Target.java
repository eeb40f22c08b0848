package pyboof.internal.host;

import java.util.List;
import pyboof.internal.handoff.Request;

/** A Python object, in this process or in workers. */
public interface Target {
    /** Whether it is in another process, which can be given no Java object. */
    boolean isRemote();

    Target attribute(String name);

    /** The same function, taking the values of these keywords as its last arguments. */
    Target withKeywords(List<String> names);

    /** The first of the names whose attribute can be called, or TRUE for this object itself, or else null. */
    Object method(boolean mayBeSelf, String name, String otherName);

    /** The side for another object that is passed to this one. Throws IllegalArgumentException if it cannot be. */
    Object sideFor(Target argument);

    /**
     * Calls it.
     *
     * @param request what to pass
     * @param expected the form that Python is to give the result, or null for that of Python.call
     * @param limitNanos the time limit, or 0 for none
     */
    Object call(Request request, Expected expected, long limitNanos);
}
