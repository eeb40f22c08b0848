/** Off-heap tensors that DeepBoof, Arrow and Python share, and calls from Java into Python. */
package pyboof;
