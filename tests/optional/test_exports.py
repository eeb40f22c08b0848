"""Models from real exporters give their own library's answers, in Python and in Java."""

import sys

import lightgbm
import numpy as np
import onnx
import onnxmltools
import pandas as pd
import pytest
import skl2onnx
from huggingface_hub import hf_hub_download
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import ROOT, run
from support.both_models import in_both

from examples import sentences
from pyboof import _cli, nn
from pyboof.nn._onnx import packages

ROWS, KINDS = load_iris(return_X_y=True)
ROWS = ROWS.astype("float32")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predicted(frame, *options):
    frame.to_csv("in.csv", index=False)
    assert _cli.main(["predict", "model.onnx", "in.csv", "out.csv", *options]) == 0
    return pd.read_csv("out.csv")


@in_both
@pytest.mark.parametrize("labels", [KINDS + 43211503, np.array(["é", "😀", "c"])[KINDS]])
def test_skl2onnxs_default_classifier(language, labels, tmp_path):
    fitted = LogisticRegression(max_iter=500).fit(ROWS, labels)
    onnx.save(skl2onnx.to_onnx(fitted, ROWS), "model.onnx")
    results = language(tmp_path / "model.onnx")(X=ROWS)
    assert list(results["output_label"]) == list(fitted.predict(ROWS))
    np.testing.assert_allclose(results["output_probability"], fitted.predict_proba(ROWS), atol=1e-5)
    scored = predicted(pd.DataFrame(ROWS, columns=list("abcd")), "--columns", "a,b,c,d")
    assert list(scored["output_label"]) == list(fitted.predict(ROWS))


@in_both
def test_a_column_transformer_with_text(language, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": ROWS[:, 0],
            "city": random.choice(["Oslo", "Zürich", "00420"], len(ROWS)),
            "note": [" ".join(random.choice(["red", "small", "leaf"], 3)) for _ in ROWS],
        }
    )
    columns = make_column_transformer(
        (StandardScaler(), ["size"]), (OneHotEncoder(), ["city"]), (CountVectorizer(), "note")
    )
    fitted = make_pipeline(columns, LogisticRegression(max_iter=500)).fit(frame, KINDS)
    options = {CountVectorizer: {"locale": "C"}}
    onnx.save(skl2onnx.to_onnx(fitted, frame[:1], options=options), "model.onnx")
    expected = fitted.predict_proba(frame)
    results = language(tmp_path / "model.onnx")(**{n: frame[[n]].to_numpy() for n in frame})
    np.testing.assert_allclose(results["output_probability"], expected, atol=1e-5)
    np.testing.assert_allclose(predicted(frame).iloc[:, -3:], expected, atol=1e-5)


@in_both
def test_lightgbm_with_missing_values(language, tmp_path):
    rows = np.where(np.random.default_rng(0).random(ROWS.shape) < 0.1, np.nan, ROWS)
    fitted = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1).fit(rows, KINDS)
    types = [("x", FloatTensorType([None, 4]))]
    onnx.save(onnxmltools.convert_lightgbm(fitted, initial_types=types), "model.onnx")
    results = language(tmp_path / "model.onnx")(x=rows)
    np.testing.assert_allclose(results["probabilities"], fitted.predict_proba(rows), atol=1e-5)
    scored = predicted(pd.DataFrame(rows, columns=list("abcd")), "--columns", "a,b,c,d")
    assert list(scored["label"]) == list(results["label"]) == list(fitted.predict(rows))


@in_both
def test_minilm_with_lengths_that_change(language):
    path = hf_hub_download(sentences.REPOSITORY, "onnx/model.onnx")
    model, alone = language(path), packages.onnxruntime().InferenceSession(path)
    for texts in (["Hello"], sentences.SENTENCES * 3):
        tokens = sentences.tokens_of(sentences.load_tokenizer(), texts)
        (expected,) = alone.run(None, tokens)
        np.testing.assert_allclose(model(**tokens)["last_hidden_state"], expected, atol=1e-4)
    frame = pd.DataFrame({name: list(values) for name, values in tokens.items()})
    scored = nn.map_column(frame, nn.Model(path)).read_all()["last_hidden_state"].to_pylist()
    np.testing.assert_allclose(scored, expected.reshape(len(frame), -1), atol=1e-4)


def test_the_example_pairs_the_sentences():
    printed = run([sys.executable, ROOT / "examples" / "sentences.py"]).stdout.splitlines()
    nearest = [sentences.SENTENCES.index(line.partition(" -> ")[2]) for line in printed]
    assert nearest == [2, 3, 0, 1]
