"""The models behind the files in saved/, each of which a release wrote in its own format.

`python tests/saving/saved_models.py N` writes format N's, with a release of that format
installed. Beside each file it keeps what that release predicted, before and after resuming.
"""

import json
import sys
from collections import deque
from pathlib import Path

import numpy as np

import tinygrad_iris as tg
from tinygrad_iris.nn import Dropout, Linear, Module, ReLU, Sequential, Softmax, Standardize

FOLDER = Path(__file__).with_name("saved")
IRIS = tg.data.load_iris()


def stack():
    relu = ReLU()
    layers = Standardize(IRIS.x), Linear(4, 5), relu, Dropout(0.2), Linear(5, 4), relu, np.tanh
    model = Sequential(*layers, Linear(4, 3), Softmax())
    return model, tg.optim.AdamW(model.parameters(), lr=0.02)


def frozen():
    model = Sequential(Linear(4, 5), ReLU(), Linear(5, 3))
    model[0].requires_grad_(False)
    return model, tg.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)


class Cabinet(Module):
    def __init__(self):
        shared, constant = Linear(4, 4), Linear(4, 4).requires_grad_(False)
        constant.weight.data = np.eye(4) * 2
        self.queue = deque([shared, constant])
        self.drawers = {"shared": [shared], "last": (Linear(4, 3),)}
        self.mean = self.twin = np.zeros(4)
        self.gain, self._scratch = np.float64(1), np.zeros(2)

    def forward(self, x):
        if self.training:
            self.mean = self.twin = 0.9 * self.mean + 0.1 * x.numpy().mean(axis=0)
            self.gain = self.gain * 0.99
        self.hidden = np.tanh(self.queue[1](self.queue[0](x - self.twin)))
        return self.drawers["last"][0](self.hidden) * self.gain


def cabinet():
    model = Cabinet()
    return model, tg.optim.Adam(model.parameters(), lr=0.02)


MODELS = {build.__name__: build for build in (stack, frozen, cabinet)}


def train(model, optimizer):
    tg.fit(model, IRIS.x, IRIS.y, optimizer, epochs=2, verbose=False)


def predictions(model):
    return tg.predict_proba(model, IRIS.x[::50]).tolist()


# Three more, from format 2 on, for what format 3 treats differently.

SEPALS, PETALS = IRIS.x[:, :2], IRIS.x[:, 2:] * [1000, 1]
FREQUENCIES = np.sin(np.arange(24.0)).reshape(4, 6)


def regression():
    """It is stopped early, and its targets have very different scales."""
    hidden = Linear(2, 5), ReLU(), Linear(5, 2)
    model = Sequential(Standardize(SEPALS), *hidden, tg.nn.Unstandardize(PETALS))
    optimizer = tg.optim.Adam(model.parameters(), lr=0.1)

    def learn():
        options = {"validation": (SEPALS[::7], PETALS[::7]), "patience": 2, "verbose": False}
        assert len(tg.fit(model, SEPALS, PETALS, optimizer, tg.mse_loss, **options)["loss"]) < 100

    return model, optimizer, learn, lambda: tg.predict(model, SEPALS[::50]).tolist()


def jobless():
    """A loop of its own trains it, so it has class names and no job."""
    model = Sequential(Linear(4, 3))
    optimizer = tg.optim.Adam(model.parameters(), lr=0.1)

    def learn():
        for _ in range(30):
            optimizer.zero_grad()
            tg.cross_entropy(model(IRIS.x), IRIS.y).backward()
            optimizer.step()

    def outputs():
        return [*tg.predict(model, IRIS.x[::50]).tolist(), *predictions(model)[0]]

    return model, optimizer, learn, outputs


def function():
    """A function in it holds an array."""
    model = Sequential(lambda x: np.sin(x @ FREQUENCIES), Linear(6, 3))
    optimizer = tg.optim.Adam(model.parameters(), lr=0.02)
    return model, optimizer, lambda: train(model, optimizer), lambda: predictions(model)


RUNS = {build.__name__: build for build in (regression, jobless, function)}


class Settings(Module):
    """Format 3 saved the text in its dict, and no stride for its pooling."""

    def __init__(self, settings):
        self.settings, self.pool = settings, tg.nn.MaxPool2d(2)


if __name__ == "__main__":
    if sys.argv[1] == "3":
        tg.save(FOLDER / "format_3_settings.npz", Settings({"unit": "cm", "scale": 2}))
    results = {}
    for name, build in MODELS.items():
        tg.manual_seed(1)
        model, optimizer = build()
        train(model, optimizer)
        tg.save(FOLDER / f"format_{sys.argv[1]}_{name}.npz", model, optimizer, IRIS.class_names)
        results[name] = {"saved": predictions(model)}
        train(model, optimizer)
        results[name]["resumed"] = predictions(model)
    for name, build in RUNS.items() if sys.argv[1] != "1" else ():
        tg.manual_seed(1)
        model, optimizer, learn, outputs = build()
        learn()
        class_names = None if name == "regression" else IRIS.class_names
        tg.save(FOLDER / f"format_{sys.argv[1]}_{name}.npz", model, optimizer, class_names)
        tg.load(FOLDER / f"format_{sys.argv[1]}_{name}.npz", model)  # which may give it a job
        results[name] = {"saved": outputs()}
        learn()
        results[name]["resumed"] = outputs()
    (FOLDER / f"format_{sys.argv[1]}.json").write_text(json.dumps(results) + "\n")
