/**
 * Tensors as Arrow Java vectors and as Arrow files. This package alone needs {@code arrow-vector}
 * on the class path. Vectors also need {@code arrow-memory-unsafe}, and compressed files
 * {@code arrow-compression}.
 */
package pyboof.arrow;
