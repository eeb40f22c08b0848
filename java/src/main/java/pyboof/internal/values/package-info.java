/** Plain data: its encoding, and giving a result its declared type. pyboof/_values is the other end. */
package pyboof.internal.values;
