"""Embeds a column of sentences with MiniLM, and finds the nearest other sentence for each.

Usage: python examples/sentences.py. It downloads 90 MB from Hugging Face, and needs the packages
tokenizers 1.0 and huggingface_hub.
"""

import numpy as np
import pyarrow as pa
from huggingface_hub import hf_hub_download
from tokenizers import CompiledTokenizer, Padding, Tokenizer, Truncation

import pyboof as pb
from pyboof import nn

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "The cat sleeps on the sofa.",
    "Interest rates rose again in March.",
    "A kitten is napping on the couch.",
    "The central bank made borrowing dearer.",
]


def load_tokenizer() -> CompiledTokenizer:
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.padding = Padding()  # To the longest sentence of each batch.
    tokenizer.truncation = Truncation(max_length=256)
    return tokenizer.compile()


def tokens_of(tokenizer: CompiledTokenizer, sentences: list[str]) -> dict[str, np.ndarray]:
    encoded = tokenizer.encode_batch(sentences)
    return {
        "input_ids": np.array([each.ids for each in encoded]),
        "attention_mask": np.array([each.attention_mask for each in encoded]),
        "token_type_ids": np.array([each.type_ids for each in encoded]),
    }


def embed(model: nn.Model, tokens: dict[str, np.ndarray]) -> pb.Tensor:
    """For each sentence, the sum of its tokens' vectors, scaled to length 1."""
    vectors = model(tokens)["last_hidden_state"].to_numpy()
    sums = vectors.sum(axis=1, where=tokens["attention_mask"][..., None] == 1)
    return pb.tensor(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def main() -> None:
    model, tokenizer = nn.Model(hf_hub_download(REPOSITORY, "onnx/model.onnx")), load_tokenizer()
    table = pa.table({"text": SENTENCES})
    parts = [
        embed(model, tokens_of(tokenizer, batch["text"].to_pylist())).to_arrow()
        for batch in table.to_batches(max_chunksize=32)
    ]
    table = table.append_column("embedding", pa.chunked_array(parts))

    embeddings = pb.load(table, "embedding")
    likeness = embeddings @ embeddings.T
    np.fill_diagonal(likeness, -1)
    for sentence, nearest in zip(SENTENCES, likeness.argmax(axis=1), strict=True):
        print(f"{sentence} -> {SENTENCES[nearest]}")


if __name__ == "__main__":
    main()
