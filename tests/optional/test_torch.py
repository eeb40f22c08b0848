import pytest
import torch
from support import collect, relu

import pyboof as pb


def test_torch_writes_a_jvm_tensor_that_a_deepboof_layer_reads():
    x, y = pb.zeros((4, 3), backend="jvm"), pb.zeros((4, 3), backend="jvm")
    a, b = torch.randn(4, 5), torch.randn(5, 3)
    result = torch.from_dlpack(y)
    torch.matmul(a, b, out=torch.from_dlpack(x))
    collect()
    relu(3).forward(x, y)
    collect()
    assert torch.equal(result, torch.relu(a @ b))


def test_java_writes_a_strided_torch_tensor():
    theirs = torch.zeros(2, 3, dtype=torch.float16)
    pb.tensor(theirs.T, copy=False).to_java().setDouble(1.5, 2, 1)
    collect()
    assert theirs[1, 2] == 1.5


def test_what_torch_cannot_share_is_a_clear_error():
    with pytest.raises(TypeError, match="detach"):
        pb.tensor(torch.zeros(1, requires_grad=True))
    with pytest.raises(TypeError, match="DLPack"):
        pb.tensor(torch.zeros(1, dtype=torch.bfloat16))
