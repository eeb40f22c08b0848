import pickle
import sys

import pytest
import timm
import torch
from support import ROOT, collect, relu, run
from support.onnx_models import assert_close

import pyboof as pb
from pyboof import nn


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


class Mixture(torch.nn.Module):
    """Residual, grouped and attention layers, none of which DeepBoof has."""

    def __init__(self):
        super().__init__()
        self.grouped = torch.nn.Conv2d(4, 4, 3, padding=1, groups=2)
        self.norm = torch.nn.BatchNorm2d(4)
        self.attention = torch.nn.MultiheadAttention(4, 2, batch_first=True)
        self.head = torch.nn.Linear(4, 300)

    def forward(self, x):
        tokens = (x + self.norm(self.grouped(x)).relu()).flatten(2).transpose(1, 2)
        return self.head(self.attention(tokens, tokens, tokens)[0].mean(1))


FREE = {0: "batch", 2: "height", 3: "width"}
EXPORTS = {
    "dynamo": (1, {"dynamo": True}),
    "dynamo, free sizes": (2, {"dynamo": True, "dynamic_shapes": (FREE,)}),
    "TorchScript": (1, {"dynamo": False}),
    "TorchScript, batch of 2": (2, {"dynamo": False, "keep_initializers_as_inputs": True}),
    "TorchScript, free batch": (
        1,
        {"dynamo": False, "input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}},
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_both_of_pytorchs_exporters(name, tmp_path):
    torch.manual_seed(0)
    model, (rows, options) = Mixture().eval(), EXPORTS[name]
    torch.onnx.export(model, (torch.randn(rows, 4, 6, 5),), tmp_path / "model.onnx", **options)
    network = nn.load(tmp_path / "model.onnx", (4, 6, 5))
    for rows in (1, 3, 70):
        x = torch.randn(rows, 4, 6, 5)
        for copy in (network, pickle.loads(pickle.dumps(network))):
            assert_close(copy(x), model(x).detach().numpy())


@pytest.mark.parametrize("dynamo", [False, True])
def test_a_pretrained_resnet_from_python_and_from_java(dynamo, tmp_path):
    torch.manual_seed(0)
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    x = torch.randn(3, 3, 224, 224)
    torch.onnx.export(model, (x[:1],), tmp_path / "model.onnx", dynamo=dynamo)
    network, expected = nn.load(tmp_path / "model.onnx"), model(x).detach().numpy()
    assert_close(network(x), expected)
    out = pb.zeros((3, 1000), backend="jvm")
    network.to_java().forward(pb.tensor(x, backend="jvm"), out)
    assert_close(out, expected)


def test_the_resnet_example():
    temple, flower = run([sys.executable, ROOT / "examples/resnet.py"]).stdout.splitlines()
    # PyTorch's own answers for these two photographs.
    assert ("bell cote" in temple, "sea anemone" in flower) == (True, True)
