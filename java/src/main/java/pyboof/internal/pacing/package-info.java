/** Memory that waits for Java's collector: counting it, asking for collections, and giving it back. */
package pyboof.internal.pacing;
