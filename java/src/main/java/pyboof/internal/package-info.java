/** What the other packages and the Python side are built from. Not API: it changes freely. */
package pyboof.internal;
