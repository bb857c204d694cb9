"""Values to predict, categories, and a second file that is read like the first."""

import json

import numpy as np
import pytest

from tinygrad_iris.data import train_test_split
from tinygrad_iris.data.csv import reader
from tinygrad_iris.data.dataset import describe

HOUSES = "area,town,rooms,price\n50.5,Oslo,2,3\n80,Bergen,3,2\n120,Oslo,5,7\n"
OPTIONS = {"target": "price", "features": ["town", "area"]}


def saved(table):
    return json.loads(json.dumps(describe(table)))


def test_a_target_is_values_even_if_small_and_whole(read):
    with pytest.warns(UserWarning, match="left out column 'town'.*features="):
        table = read(HOUSES, target="price")
    assert (table.feature_names, table.label_names) == (["area", "rooms"], ["price"])
    assert table.y.dtype == np.float64 and table.y.tolist() == [3, 2, 7]
    assert [part.class_names for part in (table, *train_test_split(table))] == [[], [], []]


@pytest.mark.parametrize(
    ("target", "y"),
    [(3, [3, 2, 7]), (["price"], [[3], [2], [7]]), (["price", 2], [[3, 2], [2, 3], [7, 5]])],
)
def test_a_list_of_targets_gives_a_matrix(read, target, y):
    table = read(HOUSES, target=target, features=["area"])
    assert table.y.tolist() == read(HOUSES, like=saved(table)).y.tolist() == y


def test_a_text_feature_becomes_one_hot_columns(read):
    table = read(HOUSES, **OPTIONS)
    assert table.feature_names == ["town=Bergen", "town=Oslo", "area"]
    assert table.x.tolist() == [[0, 1, 50.5], [1, 0, 80], [0, 1, 120]]
    assert table.take([0]).categories == {"town": ["Bergen", "Oslo"]}


def test_a_category_may_start_with_a_digit(read):
    table = read("deck,fare\n1st,80\n2nd,20.5\n", target="fare", features=["deck"])
    assert table.feature_names == ["deck=1st", "deck=2nd"]


def test_a_dropped_row_leaves_no_category(read):
    with pytest.warns(UserWarning, match="dropped 2 row"):
        table = read(HOUSES + "60,Bodø,2,?\n70,NA,2,4\n", drop_missing=True, **OPTIONS)
    assert table.categories == {"town": ["Bergen", "Oslo"]}


def test_a_table_of_text_needs_names_or_header(read):
    text = "sky;wind;play\nsunny;weak;no\nrain;weak;yes\n"
    assert read(text, label="play", features=["sky"]).x.tolist() == [[0, 1], [1, 0]]
    assert read(text, label=2, features=[0], header=1).x.tolist() == [[0, 1], [1, 0]]
    with pytest.raises(ValueError, match="header="):
        read(text, label=2, features=[0])


@pytest.mark.parametrize("form", [saved, lambda table: table])
def test_a_second_file_gets_the_same_columns(read, form):
    like = form(read(HOUSES, **OPTIONS))
    test = read("PRICE,area,Town\n1,60,Oslo\n", like=like)
    assert (test.x.tolist(), test.y.tolist(), test.class_names) == ([[0, 1, 60]], [1], [])
    for text in "area,town\n60,Oslo\n", "area,town,price\n60,Oslo,?\n":
        new = read(text, like=like)
        assert (new.x.tolist(), new.y) == ([[0, 1, 60]], None)
        assert new.feature_names == ["town=Bergen", "town=Oslo", "area"]
    with pytest.raises(ValueError, match=r"line 3, column 'town'.*'Bodø' is not one of the known"):
        read("area,town\n60,Oslo\n70,Bodø\n", like=like)


def test_the_first_file_settles_which_columns_are_categories(read):
    first = read("size,y\nsmall,1\n2,2\nlarge,3\n", target="y", features=["size"])
    assert read("size\n2\n", like=first).x.tolist() == [[1, 0, 0]]
    with pytest.raises(ValueError, match=r"line 2, column 'area'.*'big' is not a plain"):
        read("area,town\nbig,Oslo\n", like=read(HOUSES, **OPTIONS))


def test_a_description_gives_the_labels_and_bare_names_do_not(read):
    first, second = read("x,kind\n1.5,a\n2.5,b\n"), "kind,x\nb,3\n"
    assert read(second, like=saved(first)).y.tolist() == [1]
    bare = {"class_names": ["a", "b"], "feature_names": ["x"]}
    assert read(second, like=bare).y is None
    assert read(second, like=bare, label="kind").y.tolist() == [1]
    assert read("x,y\n1,2\n", like={**bare, "class_names": None}, target="y").y.tolist() == [2]


def test_files_without_a_header_match_by_order(read):
    first = read("7,1.5,2\n8,2.5,3\n", target=0)
    assert read("9,3.5,4\n", like=first).y.tolist() == [9]
    assert read("3.5,4\n", like=first).x.tolist() == [[3.5, 4]]
    with pytest.raises(ValueError, match=r"3 features, where 2 are needed.*header"):
        read("Oslo,60,5\n", like=read(HOUSES, **OPTIONS))


def test_a_wide_table(read):
    names, x = [f"gene{i}" for i in range(5000)], np.arange(10_000).reshape(2, -1) / 4
    text = "\n".join(",".join(map(str, row[::-1])) for row in [names, *x.tolist()])
    assert read(text, like={"feature_names": names}).x.tolist() == x.tolist()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (HOUSES, {"label": "town", "target": "price"}, "not both"),
        (HOUSES, {"target": "town"}, "line 2, column 'town'.*'Oslo' is not a plain"),
        (HOUSES, {"target": "price", "features": ["price"]}, "used twice"),
        (HOUSES, {"like": {"class_names": None, "feature_names": None}}, "must hold the feature"),
        (HOUSES + "9,oslo,1,1\n", OPTIONS, "line 5, column 'town'.*differ only in case"),
        ("area,price\n50 m,1\n80 m,2\n", {**OPTIONS, "features": [0]}, "50 m"),
    ],
)
def test_bad_input(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


def test_the_limits_on_categories(read, monkeypatch):
    text = "town,price\n" + "".join(f"town {i},{i % 7}\n" for i in range(1001))
    with pytest.raises(ValueError, match=r"'town'.*1,001 categories are over the limit of 1,000"):
        read(text, target="price", features=["town"])
    monkeypatch.setattr(reader, "MOST_NUMBERS", 5)
    with pytest.raises(ValueError, match=r"'town'.*limit of 5 numbers"):
        read(HOUSES, **OPTIONS)
