package pyboof.arrow;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/**
 * One buffer of a record batch, as it lies in the file.
 *
 * @param file the file
 * @param position where its bytes start
 * @param stored how many bytes it takes up
 * @param size how many bytes it declares that it has when unpacked
 * @param codec how it is compressed, or null if it is not
 */
record BodyBuffer(FileChannel file, long position, long stored, long size, Codec codec) {
    /** The bytes as they are stored. Closing the stream leaves the file open. */
    InputStream storedBytes() {
        return new InputStream() {
            private long done;

            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
            }

            @Override
            public int read(byte[] target, int offset, int length) throws IOException {
                int count = (int) Math.min(length, stored - done);
                IpcReader.readFully(file, ByteBuffer.wrap(target, offset, count), position + done);
                done += count;
                return count == 0 && length > 0 ? -1 : count;
            }
        };
    }
}
