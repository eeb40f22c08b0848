/** Keeping Java arrays in place: which JVMs can, and how many may be held. */
package pyboof.internal.pins;
