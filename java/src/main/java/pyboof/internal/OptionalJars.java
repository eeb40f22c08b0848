package pyboof.internal;

/** Turns a missing optional dependency into an error that says what to add. */
public final class OptionalJars {
    private OptionalJars() {
    }

    public static boolean has(String className) {
        try {
            Class.forName(className, false, OptionalJars.class.getClassLoader());
            return true;
        } catch (ClassNotFoundException | LinkageError missing) {
            return false;
        }
    }

    /** Call this before touching any class that mentions the dependency, or linking fails first. */
    public static void require(String className, String artifact, String purpose) {
        if (!has(className)) {
            throw new IllegalStateException(
                    purpose + " needs the optional dependency " + artifact + ". Add it to the class path.");
        }
    }
}
