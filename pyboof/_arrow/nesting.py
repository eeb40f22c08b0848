"""Before release 26, pyarrow ends the process on extension metadata that nests very deeply.

It parses that JSON as soon as it meets a schema. So each schema from outside is looked at first.
"""

import re

import numpy as np
import pyarrow as pa

CAN_CRASH = int(pa.__version__.partition(".")[0]) < 26

_MOST_LEVELS = 500
_LONG_TEXT = re.compile(rb"[^\0]{%d,}" % _MOST_LEVELS)  # No JSON has a zero byte in it.
_STRING = re.compile(rb'"(?:[^"\\]|\\.)*+"?', re.DOTALL)
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)


def check(content: bytes) -> None:
    """Takes some metadata, or a whole schema in the form that IPC gives it."""
    for text in _LONG_TEXT.finditer(content) if CAN_CRASH else ():
        steps = _STEPS[np.frombuffer(_STRING.sub(b"", text[0]), np.uint8)]
        if steps[steps != 0].cumsum().max(initial=0) > _MOST_LEVELS:
            raise ValueError(f"its metadata is malformed: it nests over {_MOST_LEVELS} deep.")
