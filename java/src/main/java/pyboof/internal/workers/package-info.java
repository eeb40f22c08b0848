/** A pool of Python processes, their channels and their shared memory. pyboof/_worker is the other end. */
package pyboof.internal.workers;
