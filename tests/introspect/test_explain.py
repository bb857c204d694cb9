import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from op_table import TABLE
from support import P, small_model, times

import tinygrad_iris as tg


def test_it_shows_rules_broadcasts_and_joined_paths():
    b = P([1.0, 2.0], name="b")
    text = str(tg.explain((np.ones((3, 2)) * b + b).sum()))
    assert "was broadcast to (3, 2), so summed over axis 0" in text
    assert text.count("added to an earlier path") == 1 and "making [6, 6]" in text
    assert "g * a" in text and "norm 2.449" in text
    assert b.grad is None


def test_paths_through_indexing_are_told_apart():
    x = P([1.0, 2.0], name="x")
    text = str(tg.explain(x[0] * x[1] + x.sum()))
    assert text.count("added to an earlier path") == 2
    assert text.endswith("[2, 0]\n          added to an earlier path, making [3, 2]")
    text = str(tg.explain(x.sum() + x[0]))
    assert text.endswith("[1, 1]\n          added to an earlier path, making [2, 1]")


def test_two_paths_that_hand_on_the_same_gradient():
    x = P(1.0, name="x")
    assert str(tg.explain(x + x)).count("added to an earlier path, making 2") == 1


def test_parameters_show_their_names(iris):
    text = str(tg.explain(tg.cross_entropy(small_model()(iris.x), iris.y)))
    assert "weight = 0.weight" in text and "bias = 3.bias" in text


@times(0.25)
@given(st.data())
def test_every_rule_has_a_formula(data):
    for row in TABLE.values():
        case = data.draw(row)
        text = str(tg.explain(case.f(*map(P, case.arrays)).sum()))
        assert "no source" not in text and "_rule(" not in text


def test_a_long_pass_is_cut_short():
    y = P(1.0)
    for _ in range(1000):
        y = y + 1
    text = str(tg.explain(y))
    assert "Cut short after 50 of 1000 steps" in text and len(text.splitlines()) < 160


def test_a_name_stays_text_in_a_notebook():
    html = tg.explain(P(1.0, name="<b>$x_1$&") * 2)._repr_html_()
    assert "&lt;b&gt;$x_1$&amp;</code>" in html and "<b>" not in html


def test_it_needs_a_tracked_scalar():
    with pytest.raises(TypeError, match="not as a float"):
        tg.explain(1.0)
    with pytest.raises(ValueError, match="seed"):
        tg.explain(P([1.0, 2.0]) * 2)


def test_a_rules_letters_are_not_mistaken_for_the_users_names():
    def rows(loss):
        return [" ".join(line.split()) for line in str(tg.explain(loss)).splitlines()[4:]]

    a, b, g = P(2.0, name="a"), P(3.0, name="b"), tg.Tensor(4.0, name="g")
    assert rows(b * a) == ["1 t1 = multiply(u, v) () g = 1", "u = b () g * v 2", "v = a () g * u 3"]
    assert rows(a * b) == ["1 t1 = multiply(a, b) () g = 1", "a = a () g * b 3", "b = b () g * a 2"]
    assert rows(P(2.0, name="u") / a)[1:] == ["v = u () g / b 0.5", "b = a () -g * out / b -0.5"]
    assert rows(a * g)[1:] == ["a = a () upstream * b 4", "b = g () (constant)"]
    assert "takes upstream," in str(tg.explain(a * g))
