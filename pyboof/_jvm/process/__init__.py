"""The JVM as a part of this process: starting or joining it, signals, fork and exit."""
