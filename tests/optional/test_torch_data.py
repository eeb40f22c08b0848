"""PyTorch's data on its way in and out."""

import doctest

import pytest
import torch
from support import ROOT
from test_examples import blocks

import pyboof as pb


def run_transcripts(page):
    """Runs a page's interactive examples, which need packages that the ordinary suite lacks."""
    text = "\n".join(blocks(ROOT / "docs" / page, "pycon"))
    example = doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)


def test_the_manuals_data_loader():
    run_transcripts("python.md")


def test_bfloat16_is_cast_and_left_as_it_was():
    theirs = torch.tensor([[1.5, -2.0], [3e30, 0.1]], dtype=torch.bfloat16).T
    assert pb.tensor(theirs, "float32").tolist() == theirs.float().tolist()
    assert torch.from_dlpack(theirs).dtype == torch.bfloat16
    with pytest.raises(TypeError, match="Pass a dtype"):
        pb.tensor(theirs)
