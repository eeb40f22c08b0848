"""The Python half of the service. Modules are found in the working folder."""

import numpy as np

from pyboof import Tensor


def softmax(tensor: Tensor, temperature: float) -> None:
    values = tensor.to_numpy()  # The Java tensor's own array.
    np.exp((values - values.max()) / temperature, out=values)
    values /= values.sum()
