package pyboof.internal;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * What differs between operating systems, on Java's side.
 *
 * @param python the command for the Python on the PATH
 * @param pythonsInFolder where an environment's folder may have its Python
 * @param hasSignals whether processes have groups, and signals that show in their exit codes
 * @param mappedFileAdvice what to do about a file that cannot be replaced, on a system where mapping it has that effect
 */
public record Platform(String python, List<String> pythonsInFolder, boolean hasSignals, String mappedFileAdvice) {
    public static final Platform CURRENT = System.getProperty("os.name").startsWith("Windows")
            ? new Platform("python", List.of("Scripts/python.exe", "python.exe"), false, "Windows cannot replace a "
                    + "file that is open or mapped, and a mapping lasts until its tensor is collected. Use read in "
                    + "place of map, or write under another name.")
            : new Platform("python3", List.of("bin/python", "bin/python3"), true, null);

    /** The Python of a venv or a conda environment. */
    public Path pythonIn(Path folder) {
        return pythonsInFolder.stream().map(folder::resolve).filter(Files::exists).findFirst()
                .orElse(folder.resolve(pythonsInFolder.get(0)));
    }
}
