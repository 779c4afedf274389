"""Sentence embeddings from the int8 MiniLM model."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

Vectors = NDArray[np.float32]
Embed = Callable[[Sequence[str]], Vectors]

WIDTH = 384
LONGEST_TEXT = 64  # In tokens.
BATCH_TOKENS = 512
IMPORT_THREADS = 4

# The model runs outside the interpreter's lock, so it can use the cores that ranking can't.
_ahead = ThreadPoolExecutor(min(max(1, (os.cpu_count() or 1) - 1), 3), thread_name_prefix="model")


class Encoder:
    def __init__(self, model: Path, tokenizer: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # Calls run side by side instead.
        self._session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()

    def __call__(self, texts: Sequence[str]) -> Vectors:
        """A unit vector for each of a few texts."""
        return self._run([self._ids(text) for text in texts])

    def begin(self, texts: Sequence[str]) -> Callable[[], Vectors]:
        """The same, on another thread. If that one hasn't got to them when they are wanted, the caller does it."""
        inputs = _inputs([self._ids(text) for text in texts])
        run = partial(self._session.run, None, inputs)  # All else would have that thread wait for the interpreter.
        running = _ahead.submit(run)
        return lambda: _pooled(inputs, run() if running.cancel() else running.result())

    def many(self, texts: Sequence[str]) -> Vectors:
        """The same for a whole catalog. Texts of one length go together, so that nothing is spent on padding."""
        ids = [self._ids(text) for text in texts]
        batches = []
        for length, group in groupby(sorted(range(len(ids)), key=lambda i: len(ids[i])), key=lambda i: len(ids[i])):
            rows, size = list(group), BATCH_TOKENS // length
            batches += [rows[start : start + size] for start in range(0, len(rows), size)]
        vectors = np.empty((len(ids), WIDTH), np.float32)
        with ThreadPoolExecutor(IMPORT_THREADS) as threads:
            done = threads.map(lambda rows: self._run([ids[row] for row in rows]), batches)
            for rows, batch in zip(batches, done, strict=True):
                vectors[rows] = batch
        return vectors

    def _ids(self, text: str) -> list[int]:
        ids = list(self._tokenizer.encode(text.encode(errors="replace").decode(), padding=None).ids)
        return ids if len(ids) <= LONGEST_TEXT else [*ids[: LONGEST_TEXT - 1], ids[-1]]

    def _run(self, rows: list[list[int]]) -> Vectors:
        inputs = _inputs(rows)
        return _pooled(inputs, self._session.run(None, inputs))


def _inputs(rows: list[list[int]]) -> dict[str, np.ndarray]:
    longest = max(map(len, rows))
    ids = np.array([row + [0] * (longest - len(row)) for row in rows], np.int64)
    return {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": np.zeros(ids.shape, np.int64)}


def _pooled(inputs: dict[str, np.ndarray], outputs: Sequence[Vectors]) -> Vectors:
    sums = (inputs["attention_mask"][:, None, :].astype(np.float32) @ outputs[0])[:, 0]
    vectors: Vectors = sums / np.sqrt((sums * sums).sum(axis=1, keepdims=True))
    return vectors


def direction(vectors: Vectors) -> Vectors:
    """The unit vector of their mean."""
    total: Vectors = vectors.sum(axis=0)
    return total / (np.linalg.norm(total) or 1)
