"""Memory that crosses between Python and Java: pins of Java's arrays, and loans to Java."""
