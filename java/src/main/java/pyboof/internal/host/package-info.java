/** Python in this process: starting it, calling it, and handing tensors over. */
package pyboof.internal.host;
