package pyboof.arrow;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.AclFileAttributeView;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import java.util.UUID;
import pyboof.internal.Platform;

/** Writes a file whole or not at all, as pyboof/_files/write/replace.py does. */
final class Replacement {
    private static final int MOST_LINKS = 40;

    private Replacement() {
    }

    static void write(Path path, IpcWriter writer) throws IOException {
        boolean exists = Files.exists(path);
        Path target = exists ? path.toRealPath() : pastLinks(path.toAbsolutePath());
        if (!Files.isDirectory(target.getParent())) {
            throw new NoSuchFileException(path.toString(), null, "its folder does not exist. Make that first.");
        }
        if (exists && !Files.isWritable(target)) { // A rename would not notice.
            throw new AccessDeniedException(path.toString(), null, "it is read-only. Allow writes, or delete it.");
        }
        Path scratch = target.resolveSibling(".pyboof-" + UUID.randomUUID() + ".tmp");
        FileAttribute<?>[] access = {};
        if (exists && Files.getFileAttributeView(target, PosixFileAttributeView.class) != null) {
            access = new FileAttribute<?>[] {
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"))};
        }
        try {
            try (FileChannel file = FileChannel.open(
                    scratch, Set.of(StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE), access)) {
                if (exists) {
                    copyAccess(target, scratch);
                }
                writer.write(file);
                file.force(true); // Some file systems report a full disk only now.
            }
            move(scratch, target);
        } finally {
            Files.deleteIfExists(scratch);
        }
    }

    /** Where a link to a file that does not exist yet leads. */
    private static Path pastLinks(Path path) throws IOException {
        Path target = path;
        for (int links = 0; Files.isSymbolicLink(target); links++) {
            if (links == MOST_LINKS) {
                throw new FileSystemException(path.toString(), null, "its links form a loop. Delete one of them.");
            }
            target = target.resolveSibling(Files.readSymbolicLink(target));
        }
        return target;
    }

    private static void copyAccess(Path target, Path scratch) throws IOException {
        AclFileAttributeView list = Files.getFileAttributeView(target, AclFileAttributeView.class);
        if (list != null) {
            Files.getFileAttributeView(scratch, AclFileAttributeView.class).setAcl(list.getAcl());
        }
        PosixFileAttributeView view = Files.getFileAttributeView(scratch, PosixFileAttributeView.class);
        if (view == null) {
            return;
        }
        PosixFileAttributes old = Files.readAttributes(target, PosixFileAttributes.class);
        try { // The group goes first, since a process may be allowed to set that but not the owner.
            if (!old.group().equals(view.readAttributes().group())) {
                view.setGroup(old.group());
            }
            if (!old.owner().equals(view.getOwner())) {
                view.setOwner(old.owner());
            }
        } catch (FileSystemException refusal) {
            System.getLogger("pyboof").log(System.Logger.Level.WARNING, target + " will belong to this user, who may "
                    + "not give it its old owner or group. Check that its readers can still read it.");
        }
        view.setPermissions(old.permissions());
    }

    private static void move(Path scratch, Path target) throws IOException {
        try {
            Files.move(scratch, target, StandardCopyOption.ATOMIC_MOVE);
        } catch (FileSystemException error) {
            String advice = Platform.CURRENT.mappedFileAdvice();
            throw advice == null ? error : new IOException(target + " is unchanged. " + advice, error);
        }
    }
}
