import sys

from pyboof._cli import main

sys.exit(main())
