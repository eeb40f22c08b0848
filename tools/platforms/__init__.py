"""Builds wheels for other systems, and tests them under emulation, all from Linux on x86-64."""
