"""Last rows of totals or means are refused, and examples that resemble them are not."""

import numpy as np
import pytest

X = np.random.default_rng(0).uniform(1, 90, (30, 2)).round(1)
FLOWERS = "length,width,kind\n" + "".join(f"{a},{b},{'ab'[int(a > b)]}\n" for a, b in X)
HOUSES = "street,area,price\n" + "".join(f"Road {i},{a},{b}\n" for i, (a, b) in enumerate(X))


def cells(statistic, decimals=2):
    return ",".join(f"{value:.{decimals}f}" for value in statistic(X, axis=0))


@pytest.mark.parametrize("decimals", [0, 1, 6])
@pytest.mark.parametrize("statistic", [np.sum, np.mean, np.median, np.min, np.max, np.std, np.var])
def test_a_summary_is_known_by_its_numbers(read, statistic, decimals):
    with pytest.raises(ValueError, match=r"line 32.*of the rows above"):
        read(FLOWERS + f"{cells(statistic, decimals)},まとめ\n")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (FLOWERS + f"{cells(np.sum)},Summe\n{cells(np.mean)},Mittel\n", {}),
        (FLOWERS + f"{cells(np.sum)},\n", {"drop_missing": True}),
        (FLOWERS + "1300,45,Total:\n", {}),
        (FLOWERS.replace("a\n", "0\n").replace("b\n", "1\n") + f"{cells(np.mean)},Mittel\n", {}),
        (HOUSES + f"Average,{cells(np.mean, 0)}\n", {"target": "price"}),
        (HOUSES + f"Max,{cells(np.max)}\n", {"target": "price"}),
        (HOUSES + f",{cells(np.sum)}\n", {"target": "price"}),
    ],
)
def test_other_summaries(read, text, options):
    with pytest.raises(ValueError, match=r"line 32.*of the rows above"):
        read(text, **options)


def test_a_summary_may_add_up_a_row_with_a_gap(read):
    rows = FLOWERS.replace(f"{X[0, 0]},", "NA,", 1)
    with pytest.raises(ValueError, match=r"line 32.*the total"):
        read(rows + f"{X[1:, 0].sum():.1f},{X[:, 1].sum():.1f},Summe\n", drop_missing=True)


def test_examples_that_resemble_summaries_are_read(read):
    assert len(read(FLOWERS + "12.5,70,rare\n")) == 31
    assert len(read(FLOWERS + f"{cells(np.max, 1)},a\n")) == 31
    assert len(read(HOUSES + "Max,12.5,70\n", target="price", features=["area"])) == 31
    assert len(read("p,q,kind\n" + "0,1,a\n1,0,b\n" * 9 + "1,1,rare\n")) == 19
    grades = read("x,grade\n" + "1.5,poor\n2.5,average\n3.5,good\n" * 2)
    assert len(read("x,grade\n1,poor\n3,good\n2,average\n", like=grades)) == 3
