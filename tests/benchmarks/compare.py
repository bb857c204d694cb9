"""Time tinygrad_iris against its peers: python tests/benchmarks/compare.py [BENCHMARK ...]

Each library has its own process. They take turns, and a ratio is the median over the rounds.
"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from multiprocessing import get_context
from statistics import median

import fitters
import numpy as np
from baselines import BASELINES, initial_weights, scores
from fitters import FITTERS
from networks import KEPT, NETWORKS, prepare_network

ROUNDS, BATCHES, CHAIN = 15, 50, 200
STEPS = [((4, 4, 8, 6, 3), 32), ((64, 128, 64, 10), 64), ((784, 256, 128, 10), 128)]


def report(title, times, unit):
    """`times` holds each library's seconds in each round. The first is the one to beat."""
    scale = {"µs": 1e6, "ms": 1e3, "s": 1}[unit]
    print(f"\n{title}")
    for name, seconds in times.items():
        ratio = median(theirs / ours for theirs, ours in zip(seconds, next(iter(times.values()))))
        best = min(seconds) / median(next(iter(times.values())))
        line = f"  {name:24}{median(seconds) * scale:10.2f} {unit:3}{ratio:9.2f}x"
        print(f"{line}   its best: {best:.2f}x", flush=True)


@cache
def prepared(prepare, *args):
    """In a library's process: its work, the first result of that, and the calls per round."""
    work = prepare(*args)
    return work, work(), max(1, round(0.15 / timeit.timeit(work, number=1)))


def take_turn(*job):
    work, result, calls = prepared(*job)
    started = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - started) / calls, result


def time_in_turns(prepare, names, *args, per=1, rounds=ROUNDS, rtol=2e-3):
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
        np.testing.assert_allclose(result, results[names[0]], rtol=rtol, err_msg=name)
    return times


def time_in_fresh_processes(*job, **options):
    """One process can be twice as fast as the next, so each of 7 gives the median of 3 rounds."""
    times = defaultdict(list)
    for _ in range(7):
        for name, seconds in time_in_turns(*job, rounds=3, **options).items():
            times[name].append(median(seconds))
    return times


def time_processes(commands, rounds):
    times = {name: [] for name in commands}
    for _ in range(rounds):
        for name, arguments in commands.items():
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
    train = BASELINES[name](initial_weights(sizes), batches, 1e-3)
    logits = scores(train(1), x)
    loss = np.mean(np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(y)), y])
    return lambda: train(1) and loss


def steps():
    for sizes, batch_size in STEPS:
        names = [name for name in BASELINES if name != "micrograd" or sizes[0] == 4]
        times = time_in_turns(prepare_steps, names, sizes, batch_size, per=BATCHES)
        report(f"One step, {'-'.join(map(str, sizes))}, batch {batch_size}", times, "µs")


def model_a():
    names = [name for name in FITTERS if name != "fit, compile=False"]
    commands = {name: [fitters.__file__, name] for name in names}
    report("Model A's 500 epochs, from process start to exit", time_processes(commands, 7), "s")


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
        for _ in range(CHAIN):
            y = y * w + x
        y.backward()
        return float(start.grad)

    return work


def chains():
    for title, all_tracked in ("y * 0.99 + 0.1", False), ("y * w + x", True):
        times = time_in_turns(
            prepare_chain, ["ours", "PyTorch", "micrograd"], all_tracked, per=CHAIN
        )
        report(f"One step of {title}, forward and backward", times, "µs")


def prepare_fit(name, sizes, n_rows, batch_size, epochs):
    x, y = task(sizes, n_rows)
    # With some wrong labels and short steps, the gradients stay as they are early in a real run.
    y[::3] = np.roll(y[::3], 1)
    train = FITTERS[name](initial_weights(sizes), x, y, batch_size, 1e-4)
    loss = train(epochs)
    loss = loss() if callable(loss) else loss  # scikit-learn's is measured outside the timing
    return lambda: train(epochs) and loss


def fit():
    names = [name for name in FITTERS if name != "MyGrad"]
    for (sizes, batch_size), (n_rows, epochs) in zip(STEPS, [(120, 1000), (2048, 50), (4096, 10)]):
        work = sizes, n_rows, batch_size, epochs
        # Each library shuffles in its own way, so the losses agree only roughly.
        times = time_in_fresh_processes(prepare_fit, names, *work, per=epochs, rtol=0.05)
        title = f"An epoch of {n_rows} rows, {'-'.join(map(str, sizes))}, batch {batch_size}"
        report(title, times, "µs")


def layers():
    for network in NETWORKS:
        names = ["ours", f"ours{KEPT}", "PyTorch, fused", *["MyGrad"] * network.startswith("two")]
        times = time_in_fresh_processes(prepare_network, names, network)
        report(f"One step, {network}", times, "µs")


def imports():
    commands = {name: ["-c", f"import {name}"] for name in ("numpy", "tinygrad_iris")}
    report("Import, from process start to exit", time_processes(commands, rounds=41), "ms")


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
            times = time_in_turns(prepare_reading, ["pandas", "ours"], path, rounds=7)
            report(f"Reading {n_rows:,} rows with {digits} decimal(s)", times, "ms")
            read = prepare_reading("ours", path)
            tracemalloc.start()
            read()
            peak = tracemalloc.get_traced_memory()[1]
            print(f"  peak memory: {peak / os.path.getsize(path):.1f}x the file")
            tracemalloc.stop()


BENCHMARKS = {each.__name__: each for each in (fit, model_a, steps, layers, chains, imports, csv)}

if __name__ == "__main__":
    compileall.compile_dir(fitters.IRIS.parents[2], quiet=1)  # as pip does for the peers
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
