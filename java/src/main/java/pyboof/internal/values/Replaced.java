package pyboof.internal.values;

/** Lets a proxy be serialized as something else. Serialization looks for a method of this name on any object. */
public interface Replaced {
    Object writeReplace();
}
