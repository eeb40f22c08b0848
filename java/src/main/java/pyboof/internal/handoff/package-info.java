/** The Java end of the native module: tensors and other values on their way to and from Python. */
package pyboof.internal.handoff;
