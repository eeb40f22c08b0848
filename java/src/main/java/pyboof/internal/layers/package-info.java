/** Layers that trained models hold and DeepBoof lacks. */
package pyboof.internal.layers;
