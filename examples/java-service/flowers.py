"""The Python half of the service. Modules are found in the working folder."""

from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from pyboof import Tensor

_model = LogisticRegression(max_iter=1000).fit(*load_iris(return_X_y=True))


def classify(measurements: Tensor, chances: Tensor) -> None:
    """Both are the Java service's own tensors, with a row for each flower."""
    chances[...] = _model.predict_proba(measurements)
