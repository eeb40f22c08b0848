import sys

import pytest
from support import ROOT, run


@pytest.mark.slow
def test_damaged_input_gives_a_clear_error_under_a_memory_cap(tmp_path, repeats):
    done = run(
        [
            sys.executable,
            ROOT / "tests/support/fuzz.py",
            tmp_path / "damaged",
            str(max(200, repeats(2000))),
        ]
    )
    assert done.stderr == ""
