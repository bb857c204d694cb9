import io
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import COMPILED_OR_NOT, assert_same_state, classifier, peak_megabytes, small_model

import tinygrad_iris as tg
from tinygrad_iris.nn import Linear, Sequential, Sigmoid, Softmax


def fit(model, data, *args, **options):
    return tg.fit(model, data.x, data.y, *args, **{"verbose": False} | options)


def test_the_defaults_learn_iris(iris):
    train, test = tg.data.train_test_split(iris)
    history = fit(small_model(), train, validation=test)
    assert list(history) == ["loss", "accuracy", "val_loss", "val_accuracy"]
    assert all(len(values) == 100 and type(values[0]) is float for values in history.values())
    assert history["val_accuracy"][-1] > 0.9


def test_two_short_runs_equal_one_long_run(iris):
    states = []
    for runs in [3, 3], [6]:
        model = small_model(dropout=0.2)
        optimizer = tg.optim.Adam(model.parameters())
        for epochs in runs:
            fit(model, iris, optimizer, epochs=epochs)
        states.append(model.state_dict())
    assert_same_state(*states)


def test_fit_equals_the_loop_written_by_hand(iris):
    model, twin = small_model(), small_model()
    fit(model, iris, epochs=3, batch_size=150)
    optimizer = tg.optim.Adam(twin.parameters(), lr=0.01)
    for _ in range(3):
        optimizer.zero_grad()
        tg.cross_entropy(twin(iris.x), iris.y).backward()
        optimizer.step()
    assert_allclose(model[0].weight.data, twin[0].weight.data, atol=1e-9)


def test_the_history_ends_where_evaluate_stands(iris):
    model = small_model(dropout=0.5)
    history = fit(model, iris, epochs=2)
    assert tg.evaluate(model, iris.x, iris.y) == {k: values[-1] for k, values in history.items()}


@pytest.mark.parametrize("rows", [150, 3000])
def test_a_last_softmax_changes_nothing(iris, rows):
    data, results = iris.take(np.arange(rows) % 150), []
    for ending in [], [Softmax()]:
        model = small_model(*ending)
        history = fit(model, data, epochs=2)
        far = data.x * 1e4  # where probabilities round to 0
        probabilities = tg.predict_proba(model, data.x).tolist()
        results.append([history, tg.evaluate(model, far, data.y), probabilities])
    assert results[0] == results[1]


def test_one_hot_labels_and_lists_give_the_same_run(iris):
    plain = fit(small_model(), iris, epochs=2)
    labels = tg.data.one_hot(iris.y).tolist()
    assert tg.fit(small_model(), iris.x.tolist(), labels, epochs=2, verbose=False) == plain


def test_a_table_that_only_converts_to_an_array(iris):
    class Frame:
        """Like a data frame with mixed columns, whose [] means columns and not rows."""

        def __array__(self, dtype=None, copy=None):
            return iris.x.astype(object)

    assert_array_equal(tg.predict(classifier(), Frame()), tg.predict(classifier(), iris.x))


def test_a_regression_has_no_accuracy():
    x = np.linspace(-1, 1, 64)
    model = Linear(1, 1)
    history = tg.fit(model, x, 2 * x + 1, loss=tg.mse_loss, epochs=300, verbose=False)
    assert list(history) == ["loss", "r2"]
    assert_allclose([model.weight.item(), model.bias.item()], [2, 1], atol=0.02)
    assert_allclose(tg.predict(model, x), 2 * x + 1, atol=0.04, strict=True)
    model.job = None
    with pytest.raises(ValueError, match=r"single output.*model\.job"):
        tg.predict(model, x)


def test_a_yes_or_no_model(iris):
    model, y = Sequential(Linear(4, 1), Sigmoid()), iris.y == 0
    history = tg.fit(model, iris.x, y, loss=tg.binary_cross_entropy, epochs=50, verbose=False)
    assert history["accuracy"][-1] == 1
    assert_array_equal(tg.predict(model, iris.x), y)


def test_predict_takes_one_row_or_very_many(iris):
    model = classifier(dropout=0.5)
    many = tg.predict_proba(model, np.tile(iris.x, (40, 1)))
    assert_allclose(many[-150:], tg.predict_proba(model, iris.x))
    assert_allclose(many[0], tg.predict_proba(model, iris.x[0].tolist()))
    assert tg.predict(model, [5, 3, 1, 0]).shape == ()


def test_fit_and_predict_set_the_mode_and_put_it_back(iris):
    seen = set()
    model = small_model(lambda x: seen.add((model[2].training, x.requires_grad)) or x).eval()
    fit(model, iris, epochs=1)
    assert seen == {(True, True), (False, False)} and not model[2].training
    tg.predict(model.train(), iris.x)
    assert seen == {(True, True), (False, False)} and model[2].training


def test_early_stopping_restores_the_best_weights(iris):
    model, misleading = small_model(), (iris.x, np.where(iris.y == 2, 0, iris.y))
    losses = fit(model, iris, validation=misleading, patience=3)["val_loss"]
    assert len(losses) == np.argmin(losses) + 4 < 100
    assert tg.evaluate(model, *misleading)["loss"] == min(losses)


def test_the_callback_sees_each_epoch_and_can_stop(iris):
    seen = []
    history = fit(small_model(), iris, callback=lambda *args: seen.append(args) or len(seen) == 2)
    assert [(epoch, m["loss"]) for epoch, m in seen] == list(enumerate(history["loss"], 1))
    assert len(seen) == 2


def test_ctrl_c_leaves_a_usable_model(iris, capsys):
    calls = iter(range(100))

    def interrupt(x):
        if next(calls) == 14:
            raise KeyboardInterrupt
        return x

    model = small_model(interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit(model, iris)
    assert (model[0].weight != small_model()[0].weight).any()
    assert "Interrupted after 2" in capsys.readouterr().err
    assert np.isfinite(fit(model, iris, epochs=1)["loss"])


def test_bad_rows_are_named(iris):
    x = iris.x.copy()
    x[17, 2] = np.nan
    for rows, labels, message in [
        (x, iris.y, "row 17 of x holds nan"),
        (iris.x, iris.y[1:], "150 rows but y has 149"),
        (iris.x, ["setosa"] * 150, "np.unique"),
        (iris.x[:0], [], "no rows"),
        (iris.x, np.where(np.arange(150) == 149, 3, iris.y), "from 0 to 2"),
    ]:
        model = small_model()
        with pytest.raises(ValueError, match=message):
            tg.fit(model, rows, labels)
        assert_same_state(model.state_dict(), small_model().state_dict())


@pytest.mark.parametrize(
    "options",
    [
        {"epochs": 0},
        {"optimizer": "adam"},
        {"loss": "mse"},
        {"loss": lambda *_: 1.0},
        {"batch_size": 2.5},
        {"patience": 2},
        {"validation": 0.2},
    ],
)
def test_bad_settings_are_named(iris, options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        fit(small_model(), iris, **options)


def test_another_models_optimizer_is_refused(iris):
    with pytest.raises(ValueError, match="another model"):
        fit(small_model(), iris, tg.optim.Adam(small_model().parameters()))


def test_a_loss_that_turns_nan_names_its_epoch_op_and_line(iris):
    model = small_model(lambda scores: np.log(scores - 100))
    with pytest.raises(tg.AnomalyError, match=r"(?s)epoch 1.*log gave nan.*scores - 100"):
        fit(model, iris)


@pytest.mark.parametrize("lr", [10, 1e307])
def test_the_weights_stay_finite_when_training_blows_up(iris, lr):
    model = Linear(4, 1)
    with pytest.raises(tg.AnomalyError, match=r"in epoch \d+"):
        fit(model, iris, tg.optim.SGD(model.parameters(), lr), tg.mse_loss)
    assert all(np.isfinite(p.data).all() for p in model.parameters())


def test_a_log_gets_a_few_plain_lines(iris, capsys):
    fit(small_model(), iris, epochs=23, verbose=True)
    out = capsys.readouterr().out
    assert "\r" not in out and len(out.splitlines()) == 5
    assert out.splitlines()[-1].startswith("epoch 23/23  loss ")


def test_a_terminal_gets_one_live_line(iris, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdout", Terminal())
    fit(small_model(), iris, epochs=3, verbose=True)
    _, first, *_, last = sys.stdout.getvalue().split("\r")
    assert first.startswith("epoch 1/3") and first.endswith(" left")
    assert last.startswith("epoch 3/3") and sys.stdout.getvalue().count("\n") == 1


def test_a_sigmoid_counts_once_even_if_its_output_is_reshaped(iris):
    histories = [
        tg.fit(model, iris.x, iris.y == 0, loss=tg.binary_cross_entropy, epochs=2, verbose=False)
        for ending in ([], [np.ravel])
        for model in [small_model(lambda x: x[:, :1], Sigmoid(), *ending)]
    ]
    assert histories[0] == histories[1]


def test_several_sigmoids_are_probabilities_already(iris):
    model = small_model(Sigmoid())
    assert_array_equal(tg.predict_proba(model, iris.x), model(iris.x).numpy())


@pytest.mark.parametrize(
    "use", [lambda m, d: tg.predict_proba(m, d.x), lambda m, d: fit(m, d, epochs=1)]
)
def test_a_hand_written_softmax_is_pointed_out(iris, use):
    with pytest.warns(UserWarning, match=r"tg\.softmax"):
        use(small_model(np.exp, lambda e: e / e.sum(axis=1, keepdims=True)), iris)


def test_a_layer_that_the_model_does_not_own_is_refused(iris):
    outside = Linear(3, 3)
    with pytest.raises(ValueError, match="neither trained nor saved"):
        fit(small_model(lambda x: outside(x)), iris)
    outside.requires_grad_(False)
    assert fit(small_model(lambda x: outside(x)), iris, epochs=1)


def test_inputs_are_not_wrapped_or_rounded_on_the_way_in():
    pixels = np.uint8([[20], [30]])
    assert tg.evaluate(Sequential(np.square), pixels, [400, 900], tg.mse_loss) == {"loss": 0}
    times = 1.7e9 + np.arange(100.0)[:, None]
    model = Sequential(tg.nn.Standardize(times), Linear(1, 2, np.float32))
    assert len(np.unique(tg.predict_proba(model, times)[:, 0])) == 100


def test_a_layer_that_the_optimizer_lacks_is_named(iris):
    model = small_model()
    optimizer = tg.optim.Adam(model.parameters())
    model[-1] = Linear(8, 3)
    with pytest.raises(ValueError, match=r"aren't in the optimizer: 3\.weight, 3\.bias\."):
        fit(model, iris, optimizer)
    with pytest.raises(ValueError, match=r"aren't in the optimizer: 0\.weight, 0\.bias\."):
        fit(model, iris, callback=lambda *_: model.__setitem__(0, Linear(4, 8)))


@pytest.mark.parametrize("compile", [True, False])
@pytest.mark.parametrize("trouble", [KeyboardInterrupt, ZeroDivisionError, tg.AnomalyError, None])
def test_however_it_ends_the_best_weights_come_back_with_their_optimizer(iris, trouble, compile):
    model, misleading = small_model(), (iris.x, np.where(iris.y == 2, 0, iris.y))
    optimizer, seen = tg.optim.Adam(model.parameters(), lr=0.01), []

    def callback(epoch, metrics):
        seen.append((metrics["val_loss"], model.state_dict(), optimizer.state_dict()))
        if metrics["val_loss"] > min(loss for loss, *_ in seen) and trouble:
            optimizer.lr = 1e200
            if trouble is not tg.AnomalyError:
                raise trouble

    with pytest.raises(trouble) if trouble else nullcontext():
        fit(
            model,
            iris,
            optimizer,
            validation=misleading,
            patience=4,
            callback=callback,
            compile=compile,
        )
    best, weights, state = min(seen, key=lambda each: each[0])
    assert best != seen[-1][0]
    assert_same_state(model.state_dict(), weights)
    np.testing.assert_equal(optimizer.state_dict(), state)


def test_a_running_mean_is_finite_after_a_run_blows_up(iris):
    model = Sequential(Linear(4, 4), tg.nn.BatchNorm(4), Linear(4, 1))
    with pytest.raises(tg.AnomalyError):
        fit(model, iris, tg.optim.SGD(model.parameters(), 1e160), tg.mse_loss)
    assert all(np.isfinite(value).all() for value in model.state_dict().values())


def test_predict_turns_training_off_for_its_own_thread_only(iris):
    inside, go_on = threading.Event(), threading.Event()

    def wait(x):
        inside.set()
        go_on.wait()
        return x

    model = Sequential(wait, small_model(dropout=0.5))
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(tg.predict_proba, model, iris.x)
        inside.wait()
        still_training = model[1][2].training
        model.train()
        go_on.set()
    assert still_training
    assert_array_equal(result.result(), tg.predict_proba(model, iris.x))


def test_a_second_model_keeps_its_mode_and_callbacks_run_outside(iris):
    model, teacher, seen = small_model().eval(), small_model().eval().requires_grad_(False), set()

    def loss(scores, y):
        seen.add(("loss", scores.requires_grad, model.training, teacher.training))
        return tg.cross_entropy(scores, y)

    def callback(epoch, metrics):
        seen.add(
            ("callback", model(iris.x).requires_grad, model.training, teacher.train().training)
        )
        teacher.eval()

    fit(model, iris, loss=loss, epochs=2, callback=callback)
    assert seen == {
        ("loss", True, True, False),
        ("loss", False, False, False),
        ("callback", True, False, True),
    }


def test_very_many_classes_need_no_table_of_all_the_scores():
    x, y = np.ones((600, 2), np.float32), np.arange(600) * 30
    model = Linear(2, 20_000, np.float32)

    def work():
        assert tg.fit(model, x, y, epochs=1, verbose=False)["loss"][0] < np.log(20_000)
        assert tg.predict(model, x).shape == (600,)

    assert peak_megabytes(work) < 45  # one such table is 48


@pytest.mark.parametrize("stdout", [None, SimpleNamespace(write=len)])
def test_it_needs_no_real_stdout(iris, monkeypatch, stdout):
    monkeypatch.setattr(sys, "stdout", stdout)
    assert len(fit(small_model(), iris, epochs=2, verbose=True)["loss"]) == 2


def test_forward_may_set_a_mode_of_its_own(iris):
    class AlwaysDropping(tg.nn.Dropout):
        def forward(self, x):
            self.train()
            return super().forward(x)

    model = small_model(AlwaysDropping()).eval()
    assert (tg.predict_proba(model, iris.x) != tg.predict_proba(model, iris.x)).any()
    assert not model[-1].training


def test_a_callback_sees_the_last_gradient_compiled_or_not(iris):
    seen = []
    for compile in True, False:
        model = small_model()
        fit(
            model,
            iris,
            epochs=1,
            compile=compile,
            callback=lambda *_, m=model: seen.append(m[0].bias.grad),
        )
    assert seen[0].any()
    assert_allclose(*seen)


@COMPILED_OR_NOT
@pytest.mark.parametrize("layer", [lambda: tg.nn.BatchNorm(3), tg.nn.Dropout])
@pytest.mark.parametrize("trouble", [None, KeyboardInterrupt])
def test_the_model_is_ready_to_use_in_a_callback_and_afterwards(iris, compile, layer, trouble):
    model = small_model(layer())

    def use(*_):
        state = model.state_dict()
        assert_allclose(tg.softmax(model(iris.x[:1])).numpy(), tg.predict_proba(model, iris.x[:1]))
        assert_same_state(model.state_dict(), state)

    def callback(epoch, metrics):
        use()
        model.train()
        if trouble:
            raise trouble

    with pytest.raises(trouble) if trouble else nullcontext():
        fit(model, iris, epochs=1, callback=callback, compile=compile)
    use()


def test_a_refused_run_leaves_the_mode_as_it_was(iris):
    model = small_model().requires_grad_(False)
    with pytest.raises(ValueError, match="frozen"):
        fit(model, iris)
    assert model.training


@COMPILED_OR_NOT
def test_measuring_takes_about_a_steps_memory(compile):
    tokens = np.random.default_rng(0).integers(8, size=(300, 128))
    model = Sequential(tg.nn.Embedding(8, 4), tg.nn.SelfAttention(4, 2), Linear(4, 8))
    step = peak_megabytes(lambda: tg.cross_entropy(model(tokens[:32]), tokens[:32]).backward())
    options = {"epochs": 1, "verbose": False, "compile": compile}
    assert peak_megabytes(lambda: tg.fit(model, tokens, tokens, **options)) < 2.5 * step
    assert peak_megabytes(lambda: tg.evaluate(model, tokens, tokens)) < step
    assert peak_megabytes(lambda: tg.predict(model, tokens)) < step
