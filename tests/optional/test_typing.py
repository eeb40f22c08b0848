"""The manual's examples pass mypy, and a wrong choice of word does not."""

import sys

from support import ROOT, run
from test_examples import PAGES, blocks

WRONG = """
import pyboof as pb
from pyboof import nn
pb.zeros(1, backend="java")
pb.load("a", mode="w")
nn.Model("a", device="gpu")
nn.max_pool2d(2, padding_type="none")
pb.zeros(1).astype
"""


def test_the_manuals_examples(tmp_path):
    for page in PAGES:
        (tmp_path / f"page_{page.stem.replace('-', '_')}.py").write_text(
            "\n".join(blocks(page, "python"))
        )
    (tmp_path / "wrong.py").write_text(WRONG)
    options = ["--ignore-missing-imports", "--follow-imports=silent", "--config-file="]
    command = [
        sys.executable,
        "-m",
        "mypy",
        *options,
        "--cache-dir",
        ROOT / ".mypy_cache/manual",
        ".",
    ]
    said = run(command, code=1, cwd=tmp_path, MYPYPATH=str(ROOT), timeout=280).stdout
    errors = [line for line in said.splitlines() if ": error:" in line]
    assert [line for line in errors if not line.startswith("wrong.py")] == []
    assert len(errors) == 5
