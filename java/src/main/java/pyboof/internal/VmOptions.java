package pyboof.internal;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.util.Properties;

/** HotSpot's -XX options. */
public final class VmOptions {
    /** While an option is changed, a system property holds the host's value, for every copy of pyboof to see. */
    private static final String SAVED = "pyboof.internal.saved.";

    private VmOptions() {
    }

    /** Null if the JVM has no such option, is not HotSpot, or lacks the module jdk.management. */
    public static String get(String name) {
        try {
            return ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).getVMOption(name).getValue();
        } catch (IllegalArgumentException | LinkageError unknown) {
            return null;
        }
    }

    /** The value that the host gave the option, even while pyboof has changed it. */
    public static String hosts(String name) {
        Properties properties = System.getProperties();
        synchronized (properties) {
            return properties.getProperty(SAVED + name, get(name));
        }
    }

    public static boolean isOn(String name) {
        return "true".equals(get(name));
    }

    /** Changes one of the options that a running JVM lets be changed, until {@link #restore}. */
    public static void change(String name, String value) {
        Properties properties = System.getProperties();
        synchronized (properties) {
            properties.putIfAbsent(SAVED + name, get(name));
            set(name, value);
        }
    }

    /** Gives an option the host's value again, if it has been changed. */
    public static void restore(String name) {
        Properties properties = System.getProperties();
        synchronized (properties) {
            String hosts = properties.getProperty(SAVED + name);
            if (hosts != null) {
                set(name, hosts);
                properties.remove(SAVED + name);
            }
        }
    }

    private static void set(String name, String value) {
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).setVMOption(name, value);
    }
}
