/** The Java side of the networks that Python builds. */
package pyboof.internal.network;
