"""`fit` settles what a model gives, and the model remembers it."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import COMPILED_OR_NOT, Frame, P, classifier, small_model

import tinygrad_iris as tg
from tinygrad_iris.nn import Linear, ReLU, Sequential, Sigmoid, Softmax, Standardize, Unstandardize

bce, mse = tg.binary_cross_entropy, tg.mse_loss
QUIET = {"epochs": 2, "verbose": False}


def fitted(model, x, y, loss=tg.cross_entropy, epochs=1):
    tg.fit(model, x, y, loss=loss, epochs=epochs, verbose=False)
    return model


def own_loss(scores, y):
    return (scores**2).mean()


@pytest.mark.parametrize(
    ("layers", "targets", "loss", "job", "shape"),
    [
        (lambda: [Linear(4, 3)], lambda d: d.y, tg.cross_entropy, "classes", ()),
        (lambda: [Linear(4, 3)], lambda d: d.y, own_loss, "classes", ()),
        (lambda: [Linear(4, 3)], lambda d: np.eye(3)[d.y] * 0.7 + 0.1, own_loss, "classes", ()),
        (lambda: [Linear(4, 1)], lambda d: d.y == 0, partial(bce), "answers", ()),
        (lambda: [Linear(4, 3)], lambda d: np.eye(3)[d.y], mse, "classes", ()),
        (lambda: [Linear(4, 3)], lambda d: np.eye(3)[d.y], bce, "answers", (3,)),
        (lambda: [Linear(4, 1)], lambda d: d.y == 0, bce, "answers", ()),
        (lambda: [Linear(4, 1)], lambda d: d.y[:, None] == 0, bce, "answers", (1,)),
        (lambda: [Linear(4, 1), Sigmoid()], lambda d: d.y == 0, mse, "answers", ()),
        (lambda: [Linear(4, 1)], lambda d: d.y, mse, "values", ()),
        (lambda: [Linear(4, 1)], lambda d: d.x[:, :1], mse, "values", (1,)),
        (lambda: [Linear(4, 4)], lambda d: d.x, own_loss, "values", (4,)),
        (lambda: [Linear(4, 4), Sigmoid()], lambda d: d.x > 3, mse, "values", (4,)),
    ],
)
def test_the_job_follows_from_the_loss_and_the_targets(iris, layers, targets, loss, job, shape):
    model = fitted(Sequential(*layers()), iris.x, targets(iris), loss)
    predicted = tg.predict(model, iris.x)
    assert (model.job, predicted.shape) == (job, (150, *shape))
    assert predicted.dtype.kind == ("f" if job == "values" else "i")
    assert_allclose(tg.predict(model, iris.x[7]), predicted[7], strict=True)
    metrics = tg.evaluate(model, iris.x, targets(iris), loss)
    assert list(metrics) == ["loss", "r2" if job == "values" else "accuracy"]


def test_an_autoencoder_predicts_its_values(iris):
    model = fitted(Sequential(Linear(4, 2), Linear(2, 4)), iris.x, iris.x, mse, 5)
    outputs = model(iris.x).numpy()
    assert_array_equal(tg.predict(model, iris.x), outputs)
    r2 = np.mean(1 - ((outputs - iris.x) ** 2).mean(axis=0) / iris.x.var(axis=0))
    assert tg.evaluate(model, iris.x, iris.x) == pytest.approx(
        {"loss": np.mean((outputs - iris.x) ** 2), "r2": r2}
    )
    with pytest.raises(ValueError, match=r"values.*tg\.predict"):
        tg.predict_proba(model, iris.x)


@pytest.mark.parametrize("n", [1, 3])
def test_each_answer_has_its_own_sigmoid(iris, n):
    model = fitted(Linear(4, n), iris.x, np.eye(3)[iris.y, :n], bce)
    yes = tg.sigmoid(model(iris.x)).numpy()
    assert_allclose(tg.predict_proba(model, iris.x), yes if n > 1 else np.hstack([1 - yes, yes]))
    assert_array_equal(tg.predict(model, iris.x), yes > 0.5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_large_target_trains_as_well_as_one_near_1(iris, dtype):
    scores = []
    for y in iris.x[:, 3], 300_000 * iris.x[:, 3] + 50_000:
        tg.manual_seed(0)
        hidden = Linear(3, 8, dtype), ReLU(), Linear(8, 1, dtype)
        model = Sequential(Standardize(iris.x[:, :3]), *hidden, Unstandardize(y))
        scores.append(tg.evaluate(fitted(model, iris.x[:, :3], y, mse, 30), iris.x[:, :3], y)["r2"])
    assert scores[0] > 0.9 and scores[1] == pytest.approx(scores[0], abs=1e-3)


def saved_and_loaded(model, tmp_path):
    tg.save(tmp_path / "m.npz", model)
    tg.load(tmp_path / "m.npz", twin := Sequential(Linear(4, 2)))
    return twin


@pytest.mark.parametrize(
    "clone",
    [
        lambda model, _: model,
        lambda model, _: copy.deepcopy(model),
        lambda model, _: pickle.loads(pickle.dumps(model)),
        saved_and_loaded,
    ],
)
def test_the_job_and_a_frames_columns_stay_with_the_model(iris, tmp_path, clone):
    x, y = Frame(iris.x, "abcd"), Frame(iris.x[:, :2] * 2, "pq")
    model = fitted(Sequential(Linear(4, 2)), x, y, mse)
    twin, turned = clone(model, tmp_path), Frame(iris.x[:, [1, 2, 3, 0]], "bcda")
    assert twin.job == "values"
    assert_array_equal(tg.predict(twin, turned), tg.predict(model, iris.x))
    assert tg.evaluate(twin, turned, Frame(y.values[:, ::-1], "qp")) == tg.evaluate(model, x, y)
    with pytest.raises(ValueError, match=r"'e'\], but the model was trained on.*to_numpy"):
        tg.predict(twin, Frame(iris.x, "abce"))


def test_more_training_goes_by_the_columns_names_too(iris):
    models = [fitted(small_model(), Frame(iris.x, "abcd"), iris.y) for _ in range(2)]
    for model, frame in zip(models, [Frame(iris.x, "abcd"), Frame(iris.x[:, ::-1], "dcba")]):
        tg.manual_seed(0)
        fitted(model, frame, iris.y)
    assert_array_equal(models[0][0].weight.data, models[1][0].weight.data)


def test_parts_of_a_model_have_no_job_and_one_can_be_assigned(iris):
    model, twin = fitted(Sequential(Linear(4, 4)), iris.x, iris.x, mse), Sequential(Linear(4, 4))
    twin.load_state_dict(model.state_dict())
    assert model[:].job is model[0].job is Sequential(model).job is twin.job is None
    twin.job = "values"
    assert tg.evaluate(twin, iris.x, iris.x) == tg.evaluate(model, iris.x, iris.x)
    with pytest.raises(ValueError, match="'values'"):
        twin.job = "regression"


@pytest.mark.parametrize("loss", [tg.cross_entropy, bce, mse, own_loss])
def test_a_softmax_of_one_output_points_to_sigmoid(iris, loss):
    with pytest.raises(ValueError, match=r"Sigmoid\(\)"):
        fitted(Sequential(Linear(4, 1), Softmax()), iris.x, iris.y == 0, loss)


@pytest.mark.parametrize("bias", [[0, np.nan, 0], [0, np.inf, 0], [-np.inf] * 3])
def test_scores_that_say_nothing_are_no_prediction(iris, bias):
    model = Linear(4, 3)
    model.bias.data = bias
    with pytest.raises(tg.AnomalyError, match=r"row 0.*detect_anomaly"):
        tg.predict(model, iris.x)


def test_a_model_that_returns_a_tuple_is_told_what_to_do(iris):
    with pytest.raises(TypeError, match=r"returned a tuple.*np\.concatenate"):
        fitted(small_model(lambda x: (x, x.sum())), iris.x, iris.y, own_loss)


def test_the_callers_arrays_never_change():
    def forward(x):
        x -= 1
        return x

    def loss(scores, y):
        y -= 1
        return mse(scores, y)

    x, y = np.arange(6).reshape(3, 2), np.ones((3, 2))
    tg.predict(fitted(Sequential(forward, Linear(2, 2)), x, y, loss), x)
    assert x.sum() == 15 and y.sum() == 6 and x.flags.writeable and y.flags.writeable


def test_no_gradient_is_lost_on_the_way_in(iris):
    model, encoder = classifier(), Linear(4, 4)
    with pytest.raises(TypeError, match=r"gradient would be lost.*detach"):
        tg.grad(lambda x: tg.predict_proba(model, x)[0])(iris.x[0])
    with pytest.raises(TypeError, match=r"gradient would be lost.*Sequential"):
        fitted(model, encoder(iris.x), iris.y)
    assert_array_equal(tg.predict(model, P(iris.x)), tg.predict(model, iris.x))
    assert tg.accuracy(model(iris.x), iris.y) == tg.evaluate(model, iris.x, iris.y)["accuracy"]


def test_a_refused_run_leaves_the_job_as_it_was(iris):
    model = fitted(small_model(), iris.x, iris.y).requires_grad_(False)
    with pytest.raises(ValueError, match="If all are frozen"):
        fitted(model, iris.x, iris.x[:, :3], mse)
    assert model.job == "classes"


def test_nan_scores_have_no_accuracy(iris):
    model = Linear(4, 3)
    model.bias.data[0] = np.nan
    assert np.isnan(tg.evaluate(model, iris.x, iris.y)["accuracy"])
    assert np.isnan(tg.accuracy(model(iris.x), iris.y))


@COMPILED_OR_NOT
def test_an_assigned_job_outlasts_a_loss_of_your_own(iris, tmp_path, compile):
    def fit(model, loss):
        tg.fit(model, iris.x, np.eye(3)[iris.y, :2], loss=loss, compile=compile, **QUIET)
        return model.job

    model = Sequential(Linear(4, 2))
    model.job = "answers"
    assert fit(model, lambda s, y: bce(s, y) + (model[0].weight ** 2).sum()) == "answers"
    assert fit(saved_and_loaded(model, tmp_path), own_loss) == "answers"
    assert fit(model, mse) == fit(model, own_loss) == "values"


@COMPILED_OR_NOT
def test_evaluate_gives_no_other_loss_in_place_of_your_own(iris, tmp_path, compile):
    model, y = Sequential(Linear(4, 2)), iris.y % 2
    history = tg.fit(model, iris.x, y, loss=own_loss, compile=compile, **QUIET)
    for each in model, saved_and_loaded(model, tmp_path):
        assert tg.evaluate(each, iris.x, y) == {"accuracy": history["accuracy"][-1]}
    assert tg.evaluate(model, iris.x, y, own_loss)["loss"] == history["loss"][-1]
    model.job = "values"
    assert list(tg.evaluate(model, iris.x, iris.x[:, :2])) == ["r2"]


def test_predict_asks_for_a_job_that_nothing_settles(iris):
    model, twin = fitted(small_model(), iris.x, iris.y), small_model()
    twin.load_state_dict(model.state_dict())
    for jobless in Linear(4, 4), model[:2], twin:
        with pytest.raises(ValueError, match=r'model\.job = "classes".*model\.job = "values"'):
            tg.predict(jobless, iris.x)
    assert_array_equal(tg.predict_proba(twin, iris.x), tg.predict_proba(model, iris.x))
    assert tg.evaluate(twin, iris.x, iris.y) == tg.evaluate(model, iris.x, iris.y)


def test_a_last_layer_settles_the_job(iris):
    logits = small_model()(iris.x).numpy()
    assert_array_equal(tg.predict(small_model(Softmax()), iris.x), logits.argmax(axis=1))
    assert_array_equal(tg.predict(small_model(Sigmoid()), iris.x), logits > 0)
    model = small_model(Sequential(Unstandardize(iris.x[:, :3])))
    assert_array_equal(tg.predict(model, iris.x), model(iris.x).numpy())
    with pytest.raises(ValueError, match=r"model\.job"):
        tg.predict(Sequential(model, ReLU()), iris.x)


def test_a_file_with_class_names_is_a_classifier(iris, tmp_path):
    model, y = Sequential(Linear(4, 1), Sigmoid()), iris.y == 0
    model[0].weight.data, model[0].bias.data = [[0], [0], [-1], [0]], [2.5]
    tg.save(tmp_path / "m.npz", model, class_names=["other", "setosa"])
    tg.load(tmp_path / "m.npz", model)
    assert model.job == "classes" and tg.evaluate(model, iris.x, y, bce)["accuracy"] == 1
    assert_array_equal(tg.predict(model, iris.x), y)


def test_a_file_with_no_job_overrules_no_better_evidence(iris, tmp_path):
    model = Sequential(Linear(4, 1), Unstandardize(iris.y))
    tg.save(tmp_path / "m.npz", model, data=iris)
    tg.load(tmp_path / "m.npz", model)
    assert tg.predict(model, iris.x).dtype.kind == "f"
    tg.save(tmp_path / "m.npz", model := Linear(4, 4))
    model.job = "values"
    tg.load(tmp_path / "m.npz", model)
    assert model.job == "values"


def test_forward_may_tie_one_weight_to_another(iris):
    first, second = Linear(4, 3), Linear(3, 4)
    model = Sequential(first, lambda x: setattr(second, "weight", first.weight.T) or x, second)
    assert tg.fit(model, iris.x, iris.x, loss=mse, **QUIET)["loss"][-1] < 20
    model = Sequential(first, lambda x: setattr(first, "weight", first.weight * 0.5) or x)
    with pytest.raises(TypeError, match="holds a parameter"):
        fitted(model, iris.x, iris.y)
