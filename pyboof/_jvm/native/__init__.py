"""The C source of the native module, which _native.pyi describes, and of join.c's library."""
