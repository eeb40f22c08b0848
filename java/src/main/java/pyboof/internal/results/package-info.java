/** Makes the API's objects for what Python returns and raises. */
package pyboof.internal.results;
