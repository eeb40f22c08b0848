/**
 * Tensors as Arrow Java vectors and as Arrow files. This package alone needs {@code arrow-vector}
 * and {@code arrow-memory-unsafe} on the class path.
 */
package pyboof.arrow;
