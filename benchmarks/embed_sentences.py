# /// script
# requires-python = ">=3.11"
# dependencies = ["huggingface_hub", "numpy", "onnxruntime", "tokenizers>=0.20,<1"]
# ///
"""Embed each line of a text file with all-MiniLM-L6-v2, as input for `benchmarks.batch --embeddings`.

Run it as `uv run benchmarks/embed_sentences.py sentences.txt sentences.npy`. It downloads the model on first use.
"""

import argparse
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256
BATCH_SIZE = 64


def embed(sentences: list[str]) -> np.ndarray:
    """One unit float32 row per sentence: the mean of its token vectors."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.no_padding()
    # Batches of similar length waste little work on padding.
    order = np.argsort([len(encoding) for encoding in tokenizer.encode_batch(sentences)], kind="stable")
    tokenizer.enable_padding()
    session = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    sums = []
    for start in range(0, len(order), BATCH_SIZE):
        batch = tokenizer.encode_batch([sentences[row] for row in order[start : start + BATCH_SIZE]])
        ids = np.array([encoding.ids for encoding in batch], dtype=np.int64)
        mask = np.array([encoding.attention_mask for encoding in batch], dtype=np.int64)
        tokens = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
        sums.append((tokens * mask[:, :, None]).sum(axis=1))
    vectors = np.concatenate(sums)[np.argsort(order)]
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a UTF-8 file with one sentence per line")
    parser.add_argument("output", type=Path, help="the .npy file to write")
    options = parser.parse_args()
    sentences = [line for line in options.text.read_text(encoding="utf-8").splitlines() if line.strip()]
    if not sentences:
        parser.error(f"{options.text} has no text to embed.")
    np.save(options.output, embed(sentences))


if __name__ == "__main__":
    main()
