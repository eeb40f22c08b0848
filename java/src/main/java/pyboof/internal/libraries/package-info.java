/** Other libraries' images, matrices and buffers, as regions of arrays. None of them is a dependency. */
package pyboof.internal.libraries;
