/** DeepBoof's own tensors, checked before they are trusted. */
package pyboof.internal.stock;
