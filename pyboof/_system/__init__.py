"""What differs between operating systems. Each has a module here, and all offer the same names."""

import sys

if sys.platform == "win32":
    from pyboof._system import windows as system
elif sys.platform == "darwin":
    from pyboof._system import macos as system
else:
    from pyboof._system import linux as system

__all__ = ["system"]
