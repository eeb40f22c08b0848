"""The Python half of the service. It lies under python/ in the jar, where pyboof finds it."""

from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from pyboof import Tensor

_irises = load_iris()
_model = LogisticRegression(max_iter=1000).fit(_irises.data, _irises.target_names[_irises.target])


def classify(measurements: Tensor) -> list[dict[str, object]]:
    """Takes the Java service's own tensor, with a row for each flower. Each dict is a Verdict."""
    return [
        {"species": _model.classes_[chances.argmax()], "chance": chances.max()}
        for chances in _model.predict_proba(measurements)
    ]
