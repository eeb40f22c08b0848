package pyboof.internal.host;

import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/**
 * Finds the Python code under {@code python/} on the application's class path. What lies in a jar is unpacked, so that
 * tracebacks, data files and child processes all work as they do for any other module.
 */
public final class Modules {
    private static final String FOLDER = "python/";
    /** For the URL of each such folder, where its files are. */
    private final Map<String, Path> found = new HashMap<>();
    private final Supplier<Object> scratch;
    private final ClassLoader application;

    /** {@code scratch} makes a new folder to unpack into. The loader, which may be null, is always searched. */
    public Modules(Supplier<Object> scratch, ClassLoader application) {
        this.scratch = scratch;
        this.application = application;
    }

    /** Every such folder that this thread can see. */
    public synchronized List<String> folders(String module) throws IOException {
        Set<String> folders = new LinkedHashSet<>();
        Set<ClassLoader> loaders = new LinkedHashSet<>(Arrays.asList(Thread.currentThread().getContextClassLoader(),
                application, Modules.class.getClassLoader()));
        loaders.remove(null);
        String path = module.replace('.', '/');
        for (ClassLoader loader : loaders) {
            // Not every jar lists its folders, so this looks for the module's own file too.
            for (String name : List.of("", path + ".py", path + "/__init__.py")) {
                for (URL url : Collections.list(loader.getResources(FOLDER + name))) {
                    String key = url.toString().replaceFirst("(/[^/]+){" + depth(name) + "}/?$", "");
                    if (!found.containsKey(key)) {
                        found.put(key, locateOrWarn(url, name));
                    }
                    if (found.get(key) != null) {
                        folders.add(found.get(key).toString());
                    }
                }
            }
        }
        return List.copyOf(folders);
    }

    /** One entry of the class path must not stop the import of a module that lies elsewhere. */
    private Path locateOrWarn(URL url, String name) throws IOException {
        try {
            return locate(url, name);
        } catch (URISyntaxException | InvalidPathException error) {
            System.getLogger("pyboof").log(System.Logger.Level.WARNING, "no module can be imported from " + url
                    + ". Escape its URL, or run Java in a UTF-8 locale.", error);
            return null;
        }
    }

    private static int depth(String name) {
        return name.isEmpty() ? 0 : name.split("/").length;
    }

    /** The URL is that of {@code name} in the folder. */
    private Path locate(URL url, String name) throws IOException, URISyntaxException {
        if ("file".equals(url.getProtocol())) {
            Path folder = Path.of(url.toURI());
            for (int up = depth(name); up > 0; up--) {
                folder = folder.getParent();
            }
            return folder;
        }
        URLConnection connection = url.openConnection();
        if (!(connection instanceof JarURLConnection inJar)) {
            return null; // Such as an application server's own file system, which cannot be listed.
        }
        connection.setUseCaches(false);
        String own = inJar.getEntryName() + (name.isEmpty() && !inJar.getEntryName().endsWith("/") ? "/" : "");
        try (JarFile jar = inJar.getJarFile()) {
            return unpack(jar, own.substring(0, own.length() - name.length()), Path.of(scratch.get().toString()));
        }
    }

    private static Path unpack(JarFile jar, String prefix, Path folder) throws IOException {
        for (JarEntry entry : Collections.list(jar.entries())) {
            if (entry.isDirectory() || !entry.getName().startsWith(prefix)) {
                continue;
            }
            Path file = folder.resolve(entry.getName().substring(prefix.length())).normalize();
            if (!file.startsWith(folder)) {
                throw new IOException(jar.getName() + " has the entry " + entry + ", which leads out of its folder.");
            }
            Files.createDirectories(file.getParent());
            try (InputStream content = jar.getInputStream(entry)) {
                Files.copy(content, file, StandardCopyOption.REPLACE_EXISTING);
            }
        }
        return folder;
    }
}
