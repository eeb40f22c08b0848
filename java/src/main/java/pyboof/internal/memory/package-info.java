/** Native memory, and where the elements of a tensor lie in it. */
package pyboof.internal.memory;
