package pyboof.internal.workers;

import java.io.File;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import pyboof.internal.Reports;
import pyboof.internal.memory.Memory;
import pyboof.internal.pacing.Gauge;
import pyboof.internal.pacing.Mappings;
import pyboof.internal.pacing.Pacer;
import pyboof.internal.pacing.Releases;

/**
 * One pool's folder in a file system that is memory. Only its owner can enter it.
 *
 * <p>A store into a mapped page that the file system has no room for is a SIGBUS. So every page is written first,
 * through the file.
 */
final class SharedMemory {
    private static final Path USUAL = Path.of("/dev/shm");
    private static final ByteBuffer ZEROS = ByteBuffer.allocateDirect(256 << 10);
    /** A process can have only so many mappings, so even the smallest counts for this much. */
    private static final long LEAST_COUNTED = 64 << 10;
    private static final int LOOKS = 20;
    private static final long LOOK_NANOS = 10_000_000;

    final Path folder;
    private final AtomicLong names = new AtomicLong();
    private final Runnable dropSpare;

    /** {@code dropSpare} gives back the memory that is kept only for reuse. */
    SharedMemory(Runnable dropSpare) {
        this.dropSpare = dropSpare;
        String usual = Files.isWritable(USUAL) ? USUAL.toString() : System.getProperty("java.io.tmpdir");
        Path parent = Path.of(System.getProperty("pyboof.shm", usual)).toAbsolutePath();
        try {
            folder = Files.createTempDirectory(parent, "pyboof-");
        } catch (IOException error) {
            throw new IllegalStateException("cannot make a folder for shared memory in " + parent + ": " + error
                    + ". Name another with -Dpyboof.shm.", error);
        }
    }

    Path newPath(String kind) {
        return folder.resolve(kind + "-" + names.incrementAndGet());
    }

    /** Makes a file of zeros. */
    void reserve(Path file, long bytes) {
        if (!makeRoom(bytes)) {
            throw full(bytes + " more bytes", null);
        }
        try (WritableByteChannel out = create(file)) {
            for (long left = bytes; left > 0;) {
                left -= out.write(ZEROS.slice(0, (int) Math.min(left, ZEROS.capacity())));
            }
        } catch (IOException error) {
            delete(file);
            throw failureOfFile(error);
        } catch (RuntimeException error) {
            delete(file);
            throw error;
        }
    }

    /** A new file, whose writes make room for themselves if they must. */
    WritableByteChannel create(Path file) {
        FileChannel out;
        try {
            out = FileChannel.open(file, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
        } catch (IOException error) {
            throw failureOfFile(error);
        }
        return new WritableByteChannel() {
            @Override
            public int write(ByteBuffer bytes) throws IOException {
                for (boolean isLastTry = false;; isLastTry = true) {
                    try {
                        return out.write(bytes);
                    } catch (ClosedByInterruptException interrupt) {
                        throw interrupt;
                    } catch (IOException error) {
                        if (isLastTry || !makeRoom(bytes.remaining())) {
                            throw full("more than " + out.position() + " bytes: " + error.getMessage(), error);
                        }
                    }
                }
            }

            @Override
            public boolean isOpen() {
                return out.isOpen();
            }

            @Override
            public void close() throws IOException {
                out.close();
            }
        };
    }

    /** Frees what nothing uses, if this many bytes would not fit. False if they still do not. */
    boolean makeRoom(long bytes) {
        File system = folder.toFile();
        if (system.getUsableSpace() >= bytes || system.getTotalSpace() == 0) {
            return true; // A file system with no limit gives its size as 0.
        }
        if (system.getTotalSpace() < bytes) {
            return false;
        }
        dropSpare.run();
        Pacer.collectUntil(() -> system.getUsableSpace() >= bytes);
        for (int look = 0; look < LOOKS && system.getUsableSpace() < bytes; look++) {
            LockSupport.parkNanos(LOOK_NANOS); // Workers let go of their part on other threads.
        }
        return system.getUsableSpace() >= bytes;
    }

    private IllegalStateException full(String amount, IOException cause) {
        return new IllegalStateException("shared memory in " + folder.getParent() + " has no room for " + amount
                + ". Enlarge it, as with docker run --shm-size, or name another folder with -Dpyboof.shm.", cause);
    }

    private static RuntimeException failureOfFile(IOException error) {
        if (error instanceof NoSuchFileException) {
            return new IllegalStateException("something has deleted this pool's shared memory, such as systemd's "
                    + "RemoveIPC: " + error.getMessage() + ". Close the pool, and start a new one.", error);
        }
        return failure(error);
    }

    static RuntimeException failure(IOException error) {
        boolean isInterrupt = error instanceof ClosedByInterruptException
                || error instanceof InterruptedIOException && Thread.currentThread().isInterrupted();
        return isInterrupt ? Stopper.interrupted("") : new UncheckedIOException(error);
    }

    /** The collector unmaps it, and then {@code afterwards} runs. */
    static Memory map(Path file, long bytes, Runnable afterwards) {
        long counted = Math.max(bytes, LEAST_COUNTED);
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            if (channel.size() < bytes) {
                throw new IOException(file + " has " + channel.size() + " bytes, and not " + bytes + ".");
            }
            List<ByteBuffer> windows = new ArrayList<>();
            Memory memory = Memory.over(bytes, false, (start, length) -> {
                windows.add(Mappings.map(channel, FileChannel.MapMode.READ_WRITE, start, length));
                return windows.get(windows.size() - 1);
            });
            Releases.Claim claim = new Releases.Claim(() -> {
                Gauge.SHARED.subtract(counted);
                afterwards.run();
            });
            windows.forEach(claim::heldBy);
            Gauge.SHARED.add(counted); // It may throw, and the claim must then still give the file back.
            return memory;
        } catch (IOException error) {
            throw failureOfFile(error);
        }
    }

    /** Deletes a file, or a folder with all that is in it. Others may be doing the same. */
    static void delete(Path path) {
        File[] inside = Files.isSymbolicLink(path) ? null : path.toFile().listFiles();
        for (int i = 0; inside != null && i < inside.length; i++) {
            delete(inside[i].toPath());
        }
        if (!path.toFile().delete() && inside == null && Files.exists(path)) {
            try { // Windows deletes a file that is still mapped only in this way.
                Files.newByteChannel(path, StandardOpenOption.DELETE_ON_CLOSE).close();
            } catch (IOException error) {
                Reports.debug("could not delete " + path + ".", error);
            }
        }
    }
}
