/** Reads Torch7 files as they were really saved, with DeepBoof's parser. */
package pyboof.internal.torch7;
