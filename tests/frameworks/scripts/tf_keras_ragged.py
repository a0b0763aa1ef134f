"""Keras's own layers on batches of many lengths. The arguments are the lengths to pad to."""

import sys

import keras
import numpy as np

BUCKETS = [int(word) for word in sys.argv[1:]]


def batch(length):
    padded = min((bucket for bucket in BUCKETS if bucket >= length), default=length)
    return np.ones((4, padded), "int32"), np.zeros(4, "int32")


model = keras.Sequential(
    [
        keras.Input((None,), dtype="int32"),
        keras.layers.Embedding(8, 4),
        keras.layers.GlobalAveragePooling1D(),
        keras.layers.Dense(2, activation="softmax"),
    ]
)
model.compile("sgd", "sparse_categorical_crossentropy", jit_compile=True)
# Keras takes the sizes that its first two batches share for fixed.
batches = (batch(length) for length in (14, 60, 15, 31, 16, 29, 30, 62))
model.fit(batches, validation_data=batch(14), shuffle=False, verbose=0)
model.train_on_batch(*batch(60))
model.predict(batch(14)[0], verbose=0)
