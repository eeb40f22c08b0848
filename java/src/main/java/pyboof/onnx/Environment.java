package pyboof.onnx;

import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtLoggingLevel;
import java.lang.reflect.Field;
import java.lang.reflect.InaccessibleObjectException;
import java.lang.reflect.Method;

/**
 * onnxruntime's one environment, kept until the process ends.
 *
 * <p>onnxruntime frees it in a shutdown hook, which runs beside the application's own. A model that a service is still
 * running then would fail, or abort the process. The native library counts references to the environment, so this takes
 * one more. Java's API has no public way to do that.
 */
final class Environment {
    private static boolean isKept;

    private Environment() {
    }

    static synchronized OrtEnvironment get() {
        OrtEnvironment environment = OrtEnvironment.getEnvironment();
        if (!isKept) {
            isKept = true;
            keep();
        }
        return environment;
    }

    private static void keep() {
        try {
            Field api = Class.forName("ai.onnxruntime.OnnxRuntime").getDeclaredField("ortApiHandle");
            Method create = OrtEnvironment.class.getDeclaredMethod("createHandle", long.class, int.class, String.class);
            api.setAccessible(true);
            create.setAccessible(true);
            create.invoke(null, api.getLong(null), OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING.getValue(), "pyboof");
        } catch (ReflectiveOperationException | InaccessibleObjectException error) {
            System.getLogger("pyboof").log(System.Logger.Level.WARNING, "with this release of onnxruntime, models may "
                    + "fail while shutdown hooks run. Finish all calls before the JVM begins to exit.", error);
        }
    }
}
