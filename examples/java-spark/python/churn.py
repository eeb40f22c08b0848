"""The model, which each executor builds once, when it first imports this."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

_rows = np.random.default_rng(0).normal(size=(200, 1024)).astype("float32")
_model = LogisticRegression().fit(_rows, _rows[:, 0] > 0)


def chances(rows: Any) -> Any:
    return _model.predict_proba(rows)[:, 1]
