"""A whole MNIST run of the book's loop, timed in turns with Keras on TensorFlow and on JAX, on the CPU.

They are not dependencies, and TensorFlow has no build for Python 3.15. In an environment with Python 3.13,
run `pip install . keras tensorflow-cpu jax`, and then `python -m tools.keras_bench keras.csv`.
"""

import argparse
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cnnsvm_utils.experiments.ladder import Trainer
from cnnsvm_utils.experiments.table3 import protocol_data
from cnnsvm_utils.experiments.tables import add_to_table
from cnnsvm_utils.experiments.timing import MACHINE
from cnnsvm_utils.experiments.whole_run import TUTORIAL, tutorial_loop, whole_run

SEED = 5  # the first that `table3` does not use


def keras_trainer(backend: str, dataset: str) -> Trainer:
    """The paper's network and objective, with Keras's default settings.

    `model.fit` is not used, because on TensorFlow it can sit idle for seconds after its last step.
    """
    os.environ["KERAS_BACKEND"] = backend
    import keras

    layers = keras.layers
    keras.utils.set_random_seed(SEED)

    def start() -> dict[str, Any]:
        return {
            "kernel_initializer": keras.initializers.TruncatedNormal(stddev=0.1),
            "bias_initializer": keras.initializers.Constant(0.1),
        }

    model = keras.Sequential()
    for filters in (32, 64):
        model.add(layers.Conv2D(filters, 5, padding="same", activation="relu", **start()))
        model.add(layers.MaxPooling2D())
    model.add(layers.Flatten())
    model.add(layers.Dense(1024, "relu", **start()))
    model.add(layers.Dropout(0.5))
    model.add(layers.Dense(10, kernel_regularizer=keras.regularizers.L2(1 / 10_240), **start()))
    model.compile("adam", "squared_hinge")

    train = protocol_data(dataset).train
    images = train.pixels().permute(0, 2, 3, 1).numpy()
    targets = 2 * keras.utils.to_categorical(train.labels.numpy()).astype("float32") - 1
    generator = np.random.default_rng(SEED)

    def run(steps: int) -> None:
        for rows in generator.choice(len(images), (steps, 128), replace=False):
            model.train_on_batch(images[rows], targets[rows])

    return run


def on_tensorflow(dataset: str, head: str, device: torch.device) -> Trainer:
    return keras_trainer("tensorflow", dataset)


def on_jax(dataset: str, head: str, device: torch.device) -> Trainer:
    return keras_trainer("jax", dataset)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="the CSV file to which the run is added")
    path = parser.parse_args().table
    versions = {"keras": version("keras"), "tensorflow": version("tensorflow-cpu"), "jax": version("jax")}
    baselines = {TUTORIAL: tutorial_loop, "Keras on TensorFlow": on_tensorflow, "Keras on JAX": on_jax}
    table = whole_run(torch.device("cpu"), "float32", seed=SEED, baselines=baselines)
    machine = {key: table[key][0] for key in MACHINE}
    add_to_table(path, table.assign(**versions), [machine])


if __name__ == "__main__":
    main()
