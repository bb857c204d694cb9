"""Time tinygrad_iris against its peers: python tests/benchmarks/compare.py [RACE ...]

Each contestant has its own process. They take turns, and a ratio is the median over the rounds.
"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from multiprocessing import get_context
from statistics import median

import contestants
import numpy as np
from contestants import CONTESTANTS, first_weights, our_model, scores

ROUNDS, BATCHES, LINKS = 15, 50, 200
STEPS = [((4, 4, 8, 6, 3), 32), ((64, 128, 64, 10), 64), ((784, 256, 128, 10), 128)]


def report(title, times, unit):
    """`times` holds each contestant's seconds in each round. The first is the one to beat."""
    scale = {"µs": 1e6, "ms": 1e3, "s": 1}[unit]
    print(f"\n{title}")
    for name, seconds in times.items():
        ratio = median(theirs / ours for theirs, ours in zip(seconds, next(iter(times.values()))))
        print(f"  {name:24}{median(seconds) * scale:10.2f} {unit:3}{ratio:9.2f}x", flush=True)


@cache
def prepared(prepare, *args):
    """In a contestant's process: its work, the first result of that, and the calls per round."""
    work = prepare(*args)
    return work, work(), max(1, round(0.15 / timeit.timeit(work, number=1)))


def take_turn(*job):
    work, result, calls = prepared(*job)
    started = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - started) / calls, result


def race(prepare, names, *args, per=1, rounds=ROUNDS):
    """Time the function that `prepare(name, *args)` returns. All must give the same result."""
    times, results = {name: [] for name in names}, {}
    with ExitStack() as stack:
        pools = [stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for _ in names]
        for _ in range(rounds):
            for name, pool in zip(names, pools):
                seconds, results[name] = pool.submit(take_turn, prepare, name, *args).result()
                times[name].append(seconds / per)
                time.sleep(0.1)  # so that its threads stop spinning before the next one starts
    for name, result in results.items():
        np.testing.assert_allclose(result, results[names[0]], rtol=2e-3, err_msg=name)
    return times


def race_processes(commands, rounds):
    times = {name: [] for name in commands}
    for _ in range(rounds):
        for name, arguments in commands.items():
            if sum(times[name]) < 60:  # micrograd needs minutes for one round
                run = partial(subprocess.run, [sys.executable, *arguments], check=True)
                times[name].append(timeit.timeit(run, number=1))
    return times


def task(sizes, n_rows):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(n_rows, sizes[0])).astype(np.float32)
    return x, (x @ rng.normal(size=(sizes[0], sizes[-1]))).argmax(axis=1)


def prepare_steps(name, sizes, batch_size):
    x, y = task(sizes, BATCHES * batch_size)
    batches = list(zip(np.split(x, BATCHES), np.split(y, BATCHES)))
    train = CONTESTANTS[name](first_weights(sizes), batches, 1e-3)
    logits = scores(train(1), x)
    loss = np.mean(np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(y)), y])
    return lambda: train(1) and loss


def steps():
    for sizes, batch_size in STEPS:
        names = [name for name in CONTESTANTS if name != "micrograd" or sizes[0] == 4]
        times = race(prepare_steps, names, sizes, batch_size, per=BATCHES)
        report(f"One step, {'-'.join(map(str, sizes))}, batch {batch_size}", times, "µs")


def model_a():
    names = [*CONTESTANTS, "ours, with fit"]
    times = race_processes({name: [contestants.__file__, name] for name in names}, rounds=5)
    report("Model A's 500 epochs, from process start to exit", times, "s")


def prepare_chain(name, all_tracked):
    if name == "PyTorch":
        import torch

        leaf = partial(torch.tensor, requires_grad=True)
    elif name == "micrograd":
        from micrograd.engine import Value as leaf
    else:
        import tinygrad_iris as tg

        leaf = partial(tg.Tensor, requires_grad=True)

    def work():
        y = start = leaf(1.0)
        w, x = (leaf(0.99), leaf(0.1)) if all_tracked else (0.99, 0.1)
        for _ in range(LINKS):
            y = y * w + x
        y.backward()
        return float(start.grad)

    return work


def chains():
    for title, all_tracked in ("y * 0.99 + 0.1", False), ("y * w + x", True):
        times = race(prepare_chain, ["ours", "PyTorch", "micrograd"], all_tracked, per=LINKS)
        report(f"One link of {title}, forward and backward", times, "µs")


def prepare_fit(name, sizes, n_rows, epochs):
    import tinygrad_iris as tg

    x, y = task(sizes, n_rows)

    def with_fit(model):
        tg.manual_seed(0)
        tg.fit(model, x, y, epochs=epochs, verbose=False)

    def by_hand(model):
        optimizer, rng = tg.optim.Adam(model.parameters(), lr=0.01), np.random.default_rng(0)
        for _ in range(epochs):
            for x_batch, y_batch in tg.data.batches(x, y, 32, rng):
                optimizer.zero_grad()
                tg.cross_entropy(model(x_batch), y_batch).backward()
                optimizer.step()
            if name == "by hand":
                with tg.no_grad():
                    logits = model(x)
                    tg.cross_entropy(logits, y).item(), tg.accuracy(logits, y)

    def work():
        model = our_model(first_weights(sizes))
        (with_fit if name == "fit" else by_hand)(model)
        return model[0].weight.numpy()

    return work


def fit():
    for sizes, n_rows, epochs in ((4, 4, 8, 6, 3), 120, 100), ((64, 128, 64, 10), 5000, 2):
        names = ["fit", "by hand", "by hand, no metrics"]
        times = race(prepare_fit, names, sizes, n_rows, epochs, per=epochs)
        report(f"One epoch of {n_rows} rows, {'-'.join(map(str, sizes))}", times, "µs")


def imports():
    commands = {name: ["-c", f"import {name}"] for name in ("numpy", "tinygrad_iris")}
    report("Import, from process start to exit", race_processes(commands, rounds=41), "ms")


def prepare_reading(name, path):
    if name == "pandas":
        import pandas as pd

        return lambda: pd.read_csv(path).iloc[-1, 0]
    import tinygrad_iris as tg

    return lambda: tg.data.read_csv(path).x[-1, 0]


def csv():
    rng, n_rows = np.random.default_rng(0), 500_000
    for digits in 1, 6:
        columns = [*rng.uniform(0, 9, (4, n_rows)).round(digits).astype(str)]
        columns.append(rng.choice(["setosa", "versicolor", "virginica"], n_rows))
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "table.csv")
            np.savetxt(path, np.transpose(columns), "%s", ",", header="a,b,c,d,kind", comments="")
            times = race(prepare_reading, ["pandas", "ours"], path, rounds=7)
            report(f"Reading {n_rows:,} rows with {digits} decimal(s)", times, "ms")
            read = prepare_reading("ours", path)
            tracemalloc.start()
            read()
            peak = tracemalloc.get_traced_memory()[1]
            print(f"  peak memory: {peak / os.path.getsize(path):.1f}x the file")
            tracemalloc.stop()


RACES = {race.__name__: race for race in (steps, model_a, chains, fit, imports, csv)}

if __name__ == "__main__":
    compileall.compile_dir(contestants.IRIS.parents[2], quiet=1)  # as pip does for the peers
    for name in sys.argv[1:] or RACES:
        RACES[name]()
