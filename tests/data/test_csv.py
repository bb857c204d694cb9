import csv
import io
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import times

from tinygrad_iris.data import read_csv

CLEAN = "length,width,kind\n1.5,2,b\n3.25,4,a\n5,6.5,b\n"
X, Y = [[1.5, 2], [3.25, 4], [5, 6.5]], [1, 0, 1]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "table.csv"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_csv(path, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace("\n", ",,\n"),
        "My 3 flowers\n\n" + CLEAN,
        "Flowers, measured in 2020\n" + CLEAN,
        "sep=,\n" + CLEAN,
        CLEAN.replace("kind", "b"),
        CLEAN.replace("kind", ""),
        CLEAN.split("\n", 1)[1],
        '"length","width","kind"\n"1,5", "2","b"\n"3,25","4","a"\n"5","6,5","b"\n',
        "3,2,a,b\n1.5,2,1\n3.25,4,0\n5,6.5,1\n",
        "kind,length,width\nb,1.5,2\na,3.25,4\nb,5,6.5\n",
    ],
)
def test_each_form_reads_like_the_clean_file(read, text):
    table = read(text)
    assert (table.x.tolist(), table.y.tolist(), table.class_names) == (X, Y, ["a", "b"])


CLASSES = ["setosa", "Iris virginica", "ヒラメ", "café", "한글", "ёж", 'a "b", c; d', "=x"]
cells = st.floats(allow_nan=False, allow_infinity=False) | st.floats(-9, 9) | st.integers(-99, 99)


@st.composite
def tables(draw):
    width = draw(st.integers(1, 4))
    row = st.tuples(st.lists(cells, min_size=width, max_size=width), st.sampled_from(CLASSES))
    return draw(st.lists(row, min_size=2, max_size=7))


@st.composite
def as_saved(draw, rows):
    delimiter, at = draw(st.sampled_from(",;\t")), draw(st.integers(0, len(rows[0][0])))
    mark = draw(st.sampled_from(".,")) if delimiter == ";" else "."
    pad, ending = draw(st.sampled_from(["", " "])), draw(st.sampled_from([[], [""], ["", ""]]))
    lines = [([f"size {i}" for i in range(len(rows[0][0]))], "kind")] * draw(st.booleans())
    lines += [([repr(value).replace(".", mark) for value in x], name) for x, name in rows]

    file = io.StringIO()
    writer = csv.writer(
        file,
        delimiter=delimiter,
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    writer.writerows([["Field notes"]] * draw(st.booleans()))
    for x, name in lines:
        name = unicodedata.normalize(draw(st.sampled_from(["NFC", "NFD"])), name)
        writer.writerow([pad + cell + pad for cell in (*x[:at], name, *x[at:])] + ending)
        writer.writerows([[]] * draw(st.booleans()))
    return file.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig"])))


@times(25)
@given(tables(), st.data())
def test_round_trip(read, rows, data):
    table = read(data.draw(as_saved(rows)))
    assert table.x.tolist() == [x for x, _ in rows]
    assert [table.class_names[number] for number in table.y] == [name for _, name in rows]
    assert table.class_names == sorted({name for _, name in rows})


def test_choosing_columns(read):
    assert read(CLEAN, label="KIND", features=["width", 0]).x[0].tolist() == [2, 1.5]
    assert read(CLEAN, label=-1).y.tolist() == Y
    numbered = read("x,y\n0.5,10\n0.25,9\n0.75,9.0\n")
    assert (numbered.class_names, numbered.y.tolist()) == (["9", "10"], [1, 0, 0])


@pytest.mark.parametrize(("no", "yes"), [("0", "1"), ("False", "True")])
def test_one_hot_columns(read, no, yes):
    table = read(f"cod,bream,x\n{no},{yes},1.5\n{yes},{no},2.5\n", label=["cod", "bream"])
    assert [table.class_names[number] for number in table.y] == ["bream", "cod"]


@pytest.mark.parametrize("name", ["Id", "", "rownames", "Unnamed: 0", "sample_id", "whatever"])
def test_row_numbers_are_left_out_aloud(read, name):
    text = f"{name},x,kind\n" + "".join(f"{i + 1},{i % 3}.5,{'ab'[i > 4]}\n" for i in range(10))
    with pytest.warns(UserWarning, match="left out column"):
        assert read(text).feature_names == ["x"]
    assert read(text, features=[0]).x[:, 0].tolist() == list(range(1, 11))


def test_dropping_incomplete_rows_says_how_many(read):
    with pytest.warns(UserWarning, match="dropped 3 row"):
        table = read(CLEAN + "NA,1,c\n2,,a\n1,1,\n", drop_missing=True)
    assert (table.x.tolist(), table.class_names) == (X, ["a", "b"])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN + "1,,a\n", {}, "line 5, column 'width'.*drop_missing=True"),
        (CLEAN + "1,2 cm,a\n", {"drop_missing": True}, "line 5, column 'width'.*'2 cm'"),
        (CLEAN + "inf,2,a\n", {}, "line 5, column 'length'.*finite"),
        (CLEAN + "1_0,2,a\n", {}, "line 5, column 'length'"),
        (CLEAN + "1,2\n", {}, "line 5, column 'kind'.*2 cell"),
        (CLEAN + "1,2,a,7\n", {}, "line 5.*4 cell"),
        (CLEAN + "1,2,A\n", {}, "line 5, column 'kind'.*line 3 differ only in case"),
        (CLEAN + '1,2,"a\n3,4,b\n', {}, "line 5.*quote"),
        (CLEAN + '"1,200",2,a\n', {}, "line 5, column 'length'.*thousands"),
        (CLEAN + "1,2,a\n" * 7 + "16.75,26.5,Total\n", {}, "line 12.*the total of the rows above"),
        (CLEAN + "1,2,a\n" * 7 + "1.68,2.65,平均\n", {}, "line 12.*the mean of the rows above"),
        ("mass;kind\n3.750;a\n950;b\n", {}, "line 2, column 'mass'.*thousands"),
        ("0,1,2,0\n" + "1.5,2,3,1\n" * 12, {}, "line 1.*may be a header"),
        (",0,1,2\n" + "7,1.5,2,1\n" * 12, {}, "line 1.*may be a header"),
        ("410.5,405.5,400.5,type\n" + "1,2,3,a\n" * 12, {}, "line 1.*may be a header"),
        ("0,1,name\n" + "1,2,a\n" * 7, {}, "line 1.*may be a header"),
        (CLEAN + CLEAN, {}, "line 5, column 'length'"),
        (CLEAN + "1,2,a\n" * 2000 + "1,x,a\n", {}, "line 2005, column 'width'"),
        (CLEAN, {"label": "species"}, "no column is 'species'.*'kind'"),
        ("a,b,x\n1,0,5\n1,1,6\n", {"label": [0, 1]}, "line 3, column 'a, b'.*not one-hot"),
        ("kind,sex,x\na,m,1\nb,f,2\n", {}, r"\['kind', 'sex'\].*label="),
        ("x,x,kind\n1,2,a\n3,4,b\n", {}, "used twice"),
        ("", {}, "no rows of numbers"),
        ("length,kind\n", {}, "no rows of numbers"),
        ("x,kind\n1,café\n".encode("cp1252"), {}, "encoding="),
        (CLEAN.encode("utf-16"), {}, "encoding="),
    ],
)
def test_a_fault_is_named_with_its_place(read, text, options, message):
    with pytest.raises(ValueError, match=rf"table\.csv.*{message}"):
        read(text, **options)


def test_another_encoding(read):
    assert read("x,魚\n1,鯛\n".encode("shift_jis"), encoding="shift_jis").class_names == ["鯛"]


def test_a_second_file_follows_the_first(read):
    first = read(CLEAN)
    test = read("kind,width,length\nb,7,8\n", like=first)
    assert (test.x.tolist(), test.y.tolist(), test.class_names) == ([[8, 7]], [1], ["a", "b"])
    for text in "width,length\n7,8\n", "length,width,kind\n8,7,\n":
        new = read(text, like=first)
        assert (new.x.tolist(), new.y) == ([[8, 7]], None)
    with pytest.warns(UserWarning, match=r"taken to be \['length', 'width'\]"):
        assert read("8,7\n", like=first).x.tolist() == [[8, 7]]
    with pytest.raises(ValueError, match=r"line 2.*'c' is not one of the known classes"):
        read("length,width,kind\n1,2,c\n", like=first)


def test_a_long_file_reads_the_same_all_the_way_down(read):
    x = np.random.default_rng(0).normal(size=(20_000, 2))
    lines = [f"{a!r},{b!r},{'ab'[a > 0]}\n" for a, b in x.tolist()]
    lines[9000] = f'\n"{x[9000, 0]}", {x[9000, 1]} ,"{"ab"[int(x[9000, 0] > 0)]}",\n'
    table = read("".join(["p,q,kind\n", *lines]))
    assert table.x.tolist() == x.tolist() and table.y.tolist() == (x[:, 0] > 0).tolist()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("1,nan,a", "missing"),
        ("1,1e999,a", "finite"),
        ("1,2,A", "only in case"),
        ("1,2,a,3", "4 cell"),
        ("#1,2,a", "not a plain"),
        ('1,2,"a', "quote"),
    ],
)
@pytest.mark.parametrize("line", [2049, 2050, 2500])
def test_a_fault_far_down_is_found_too(read, fault, message, line):
    lines = (CLEAN + "1,2,a\n" * 3000).splitlines()
    lines[line - 1] = fault
    with pytest.raises(ValueError, match=f"line {line}, .*{message}"):
        read("\n".join(lines))


def test_a_cell_of_two_lines_may_cross_from_one_block_to_the_next(read):
    text = "x,kind,note\n" + "1.5,a,\n" * 2047 + '2.5,a,"one\ntwo"\n' + "3.5,a,\n" * 2000
    assert read(text, label="kind", features="x").x.sum() == 1.5 * 2047 + 2.5 + 3.5 * 2000
    with pytest.raises(ValueError, match="line 4051"):
        read(text + "?,a,\n", label="kind", features="x")


def test_a_point_far_below_decimal_commas_is_not_guessed_at(read):
    with pytest.raises(ValueError, match=r"line 3003.*thousands"):
        read("x;kind\n1,5;a\n" + "7;a\n" * 3000 + "1.200;a\n")


def test_row_numbers_are_known_after_a_row_was_deleted(read):
    text = "n,x,kind\n" + "".join(f"{i},0.5,a\n" for i in range(20) if i != 7)
    with pytest.warns(UserWarning, match="left out column 'n'"):
        assert read(text).feature_names == ["x"]


def test_an_empty_column_is_left_out_aloud(read):
    with pytest.warns(UserWarning, match="'notes', which is empty"):
        assert read("x,kind,notes\n1.5,0,\n2.5,1,\n").y.tolist() == [0, 1]


def test_a_likelier_label_is_pointed_out(read):
    with pytest.warns(UserWarning, match="took 'sex' for the class. If it is 'target'"):
        read("age,sex,target\n30,M,0\n41,F,1\n")


def test_header_counts_lines_from_one(read):
    assert read("0,1,0\n1.5,2,1\n", header=1, label=2, features=[1]).x.tolist() == [[2]]
    with pytest.raises(ValueError, match="header=1"):
        read(CLEAN, header=0)
