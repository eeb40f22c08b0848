/** The way into the API's classes for the packages above, which keeps their insides out of the API. */
package pyboof.internal.access;
