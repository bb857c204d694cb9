"""The backward pass, and who owns which array."""

import copy
import gc
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from background import in_background
from support import P, grad, peak_megabytes

import tinygrad_iris as tg


def test_a_shared_node_waits_for_all_its_users():
    x = P(3.0)
    h = x * 2
    (h * h + h).backward()
    assert x.grad == 26


def test_a_chain_of_diamonds_runs_each_rule_once():
    calls = []
    counted = tg.Op("counted", lambda x: x, lambda g, out, x: calls.append(1) or g)
    y = x = P(1.0)
    for _ in range(100):
        h = counted(y)
        y = h + h
    y.backward()
    assert (x.grad, len(calls)) == (2.0**100, 100)


def test_a_second_backward_adds_the_same_again():
    x = P(2.0)
    y = (x + 1) * 5
    y.backward()
    y.backward()
    assert x.grad == 10


def gradient_of_a_chain(length):
    y = x = P(0.0)
    for _ in range(length):
        y = y + 1
    y.backward()
    del y
    return x.grad


@in_background(gradient_of_a_chain, 1_000_000)
def test_a_million_nodes_deep(result):
    assert result == 1


def test_each_grad_owns_its_memory():
    a, b = P([1.0]), P([1.0])
    grad(a + b)
    grad(a * 3)
    assert (a.grad, b.grad) == (4, 1)
    a.grad[0] = 9
    assert (a.grad, b.grad) == (9, 1)


def test_a_seed_is_copied_and_checked():
    x, seed = P([1.0, 2.0]), np.array([3.0, 4.0])
    (x + 0).backward(seed)
    seed[:] = 0
    assert x.grad.tolist() == [3, 4]
    with pytest.raises(ValueError, match=r"\(2,\).*\(3,\)"):
        (x + 0).backward(np.ones(3))
    with pytest.raises(ValueError, match=r"shape \(2,\).*sum"):
        (x + 0).backward()


def test_a_write_after_the_forward_pass_changes_the_tensor_but_not_the_gradient():
    x = P([2.0])
    y = x * x
    x.data[0] = 7
    grad(y)
    assert (x.item(), x.grad) == (7, 4)


def test_an_earlier_view_cannot_change_what_was_recorded():
    x = P([2.0])
    view = x.data[:]
    y = x * x
    view[0] = 7
    grad(y)
    assert (x.item(), x.grad) == (7, 4)


def test_each_way_to_update_a_parameter():
    p = original = P([1.0])
    p.grad = [10.0]
    p.data[0] += 4
    p.data -= 0.1 * p.grad
    with tg.no_grad():
        p -= 0.1 * p.grad
    assert p is original and p.requires_grad and p.item() == 3
    with pytest.raises(RuntimeError, match="no_grad"):
        p -= 1


def test_in_place_on_an_inner_tensor_makes_a_new_one():
    x, b = P(2.0), P(3.0)
    h = earlier = x * x
    h += b
    (h * earlier).backward()
    assert (earlier.item(), x.grad, b.grad) == (4, 44, 4)


def test_only_leaves_can_be_optimized_or_differentiated():
    with pytest.raises(ValueError, match=r"leaf.*requires_grad"):
        tg.optim.SGD([P([1.0, 2.0]) * 0.01], lr=0.1)
    with pytest.raises(RuntimeError, match=r"leaf.*requires_grad"):
        (tg.Tensor(1.0) * 2).backward()


def test_a_graph_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        for make in np.exp, tg.softmax, tg.sigmoid:
            y = make(P([1.0, 2.0]))
            grad(y)
            reference = weakref.ref(y)
            del y
            assert reference() is None
    finally:
        gc.enable()


def test_no_grad_nests_and_survives_an_exception():
    x = P(1.0)
    with tg.no_grad():
        with pytest.raises(ZeroDivisionError), tg.no_grad():
            raise ZeroDivisionError
        assert not (x * 2).requires_grad
    assert not tg.no_grad()(lambda: x * 2)().requires_grad
    assert (x * 2).requires_grad


def test_no_grad_in_one_thread_leaves_another_recording():
    entered, finished = threading.Event(), threading.Event()

    def idle():
        with tg.no_grad():
            entered.set()
            finished.wait()

    thread = threading.Thread(target=idle)
    thread.start()
    entered.wait()
    tracked = (P(1.0) * 2).requires_grad
    finished.set()
    thread.join()
    assert tracked


def test_walking_the_graph_and_retaining_a_gradient():
    x = P(3.0)
    h = x * 2
    y = h * h
    y.backward()
    assert h.grad is None
    h.retain_grad()
    y.backward()
    assert h.grad == 12
    assert (h.op.name, h.inputs[0] is x, h.inputs[1].item()) == ("multiply", True, 2)
    assert (x.op, x.inputs) == (None, ())


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_a_leaf_of_its_own(clone):
    x = P([2.0], name="x")
    twin = clone(x)
    grad(x * 3 + twin * 5)
    assert (x.grad, twin.grad, twin.name) == (3, 5, "x")


@pytest.mark.parametrize("update", ["step", "data", "in place"])
def test_a_forgotten_zero_grad_warns_once(update):
    w = P([1.0], name="w")
    optimizer = tg.optim.SGD([w], lr=0.1)
    with pytest.warns(UserWarning, match="of w .*zero_grad") as caught:
        for _ in range(4):
            grad(w * w)
            if update == "step":
                optimizer.step()
            elif update == "data":
                w.data -= 0.1 * w.grad
            else:
                with tg.no_grad():
                    w -= 0.1 * w.grad
    assert [warning.filename for warning in caught] == [__file__]


def test_accumulating_before_a_step_is_silent():
    w = P([1.0])
    optimizer = tg.optim.SGD([w], lr=0.125)
    for _ in range(2):
        for _ in range(2):
            grad(w * w)
            assert w.data.shape == w.grad.shape  # looking is no update
        optimizer.step()
        w.grad[...] = 0
    assert w.item() == 0.25


def test_a_mixed_gradient_that_is_thrown_away_is_silent():
    """As in a GAN, whose generator's pass adds to the critic's gradient after the critic's step."""
    maker, critic = P(1.0), P(2.0)
    optimizers = {w: tg.optim.SGD([w], lr=0.25) for w in (maker, critic)}
    for w, loss in 2 * [(critic, lambda: critic * maker.detach()), (maker, lambda: critic * maker)]:
        optimizers[w].zero_grad()
        loss().backward()
        optimizers[w].step()
    assert (critic.item(), maker.item()) == (1.609375, 0.16015625)


def test_a_nodes_parents_are_fixed_when_it_is_made():
    d, g = P(2.0), P(1.0)
    d.requires_grad = False
    loss = d * g + d * d
    d.requires_grad = True
    loss.backward()
    assert (d.grad, g.grad) == (None, 2)


def test_no_threads_gradient_is_lost():
    w = P(np.ones(50_000))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: w.sum().backward(), range(400)))
    assert (w.grad == 400).all()


def test_an_error_in_a_rule_changes_no_grad():
    early, late = P(1.0), P(1.0)
    broken = tg.Op("broken", np.negative, lambda g, out, x: None)(early)
    with pytest.raises(TypeError, match="no gradient"):
        (broken + P(1.0) * late).backward()
    assert early.grad is late.grad is None


def test_no_grad_covers_a_generators_body_and_nothing_between_its_yields():
    x, closed = P(1.0), []

    @tg.no_grad()
    def doubles():
        try:
            factor = yield x * 2
            yield x * factor
        finally:
            closed.append((x * 2).requires_grad)

    generator = doubles()
    assert not next(generator).requires_grad and (x * 2).requires_grad
    assert repr(generator.send(5)) == "Tensor(5.)"
    generator.close()
    assert closed == [False] and (x * 2).requires_grad


def test_no_grad_refuses_a_coroutine():
    async def double():
        return P(1.0) * 2

    with pytest.raises(TypeError, match=r"async def.*with tg\.no_grad\(\):"):
        tg.no_grad()(double)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_a_result_has_its_value_and_loses_no_gradient_silently(clone):
    twin = clone(P(2.0) * 3)
    assert twin.item() == 6
    with pytest.raises(RuntimeError, match=r"left its graph behind.*detach"):
        twin.backward()


@pytest.mark.parametrize("keep", [False, True])
def test_looking_at_data_does_not_copy_the_tensor_for_each_op(keep):
    x = P(np.ones((200, 500)))
    held = [x.data] * keep
    assert peak_megabytes(lambda: sum(row.sum() for row in x).backward()) < 4
    assert x.grad.sum() == x.size and len(held) == keep


@pytest.mark.parametrize("use", [lambda table: table @ np.ones(64), lambda table: table[1:] * 2.0])
def test_the_shares_of_a_table_that_is_also_indexed_do_not_pile_up(use):
    table = P(np.ones((2000, 64)))
    loss = sum(table[i].sum() + use(table).sum() for i in range(40))
    assert peak_megabytes(loss.backward) < 10  # the table is 1 MB
    assert table.grad[39, 0] == table.grad[40, 0] + 1 > 40
