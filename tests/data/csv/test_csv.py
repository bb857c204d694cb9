"""The forms that a CSV file takes, the choice of its columns, and its faults."""

import ast
import gzip
import re

import numpy as np
import pytest

from tinygrad_iris.data.csv import layout as csv_layout
from tinygrad_iris.data.csv import rows as csv_rows

CLEAN = "length,width,kind\n1.5,2,b\n3.25,4,a\n5,6.5,b\n"
X, Y = [[1.5, 2], [3.25, 4], [5, 6.5]], [1, 0, 1]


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
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", "   ").replace(".", ","),
        "Flowers that we found\n" + CLEAN.replace(",", "  "),
        ' length  width\tkind\n   1.5    2\t"b"\n  3.25    4\t"a" \n     5  6.5\t"b"\n',
        "1.5  2\tb\n3.25  4 a\n5  6.5\tb\n",
        '"length" , "width" , "kind" \n"1.5" , 2 , "b" \n3.25,4,a\n5,"6.5" ,b\n',
        "# by Ann, Bob, Cy\n" + CLEAN.replace("a\n", 'a\n# 1,2,"c\n#see above\n#\n') + "# end",
        "# " + CLEAN,
        '"Iris" by Anderson\n' + CLEAN,
        "," + CLEAN.replace("\n", "\n,"),
    ],
)
def test_each_form_reads_like_the_clean_file(read, text):
    table = read(text)
    assert (table.x.tolist(), table.y.tolist(), table.class_names) == (X, Y, ["a", "b"])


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
        ("kind,sex,x\na,m,1.5\nb,f,2\n", {}, r"\['kind', 'sex'\].*label="),
        ("x,x,kind\n1,2,a\n3,4,b\n", {}, "used twice"),
        ("", {}, "no rows of numbers"),
        ("length,kind\n", {}, "no rows of numbers"),
        ("x,kind\n1,café\n".encode("cp1252"), {}, "encoding="),
        (CLEAN.encode("utf-16"), {}, "encoding="),
        (gzip.compress(CLEAN.encode(), mtime=0), {}, "not text.*unpack"),
        (b"PK\x03\x04\x14\x00\x06\x00\xa4", {"encoding": "latin-1"}, "not text.*as CSV"),
        ('n,x,kind\nn6,6.5,b\n"n7,7.5,a\n"n8",8.5,b\n', {}, "line 3, column 'column 1'.*quote"),
        ('n,x,kind\nn6,6.5,b\n"n7,7.5,a\nn8",8.5,b\n', {}, "line 3.*swallows the rows"),
        ('x,kind,n\n6.5,b,n6\n7.5,a,"n7\n8.5,b,n8"\n', {}, "line 3.*swallows the rows"),
        (CLEAN + '"2,5","1"5,a\n', {}, "line 5, column 'column 2'.*quote"),
        ("mass;kind\n1,200;a\n3,250;b\n950;a\n", {}, "line 2, column 'mass'.*thousands"),
        ("mass;kind\n1,234;a\n950;a\n", {}, "line 2, column 'mass'.*thousands"),
        ("mass;kind\n1.234;a\n950;a\n", {}, "line 2, column 'mass'.*thousands"),
        ("x;mass;kind\n0,5;950;a\n1,5;1,200;b\n", {}, "line 3, column 'mass'.*thousands"),
        ('x,price\n1,"1,200"\n2,"3,251"\n', {"target": 1}, "line 2, column 'price'.*thousands"),
        ("x,v\n" + "1.5,1.1\n2.5,1.10\n" * 9, {"label": "v"}, "line 3.*'1.10' and '1.1'"),
        ("x,v\n1.5,01\n2.5,1\n", {}, "line 3.*'1' and '01'"),
        ("x,y\n1.5,0\n2.5,1\n3.5,-\n", {}, "line 4, column 'y'.*missing"),
        ("x,kind\n1.5,a\nTrue,b\n", {}, "line 3, column 'x'.*'True' is not a plain"),
        ("x,z,kind\n5 cm,1,a\n6 cm,2,b\n", {}, "line 2, column 'x'.*'5 cm'"),
        ("x,kind\n,a\n1,\n", {"drop_missing": True}, "every row has a missing value"),
        ("a,\na,1.5\nb,2\n", {}, "line 1, column 'column 2'.*missing"),
        ("2,2,a,b\n1.5,2,1\n3,4,2\n", {}, "line 3.*names classes 0 to 1"),
        ("2019,2020,2021\n" + "1.5,2,3\n" * 12, {"target": 2}, "line 1.*may be a header"),
        ("length,width,kind\ncm,cm,name\n1,2,a\n", {}, "line 2.*both look like the header"),
        ("1.5;a\n2,b\n3,a\n", {}, "line 1.*1 cell"),
        ("\n" + CLEAN, {"header": 1}, "line 1.*blank"),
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
        read("target,sex,age\n0,M,30.5\n1,F,41\n")


def test_header_counts_lines_from_one(read):
    assert read("0,1,0\n1.5,2,1\n", header=1, label=2, features=[1]).x.tolist() == [[2]]
    with pytest.raises(ValueError, match="header=1"):
        read(CLEAN, header=0)


def test_a_wanted_name_settles_which_row_is_the_header(read):
    table = read("2019,2020,2021\n" + "1.5,2,3\n" * 12, target="2021")
    assert (table.feature_names, len(table)) == (["2019", "2020"], 12)


@pytest.mark.parametrize("options", [{}, {"header": 1}])
def test_a_comment_may_be_the_header(read, options):
    for text in "# " + CLEAN, "# " + CLEAN.replace(",", " "):
        assert read(text, **options).feature_names == ["length", "width"]


def test_a_byte_order_mark_is_no_part_of_a_name(read):
    assert read("\ufeff" + CLEAN, encoding="utf-8").feature_names == ["length", "width"]


def test_spaces_inside_cells_divide_nothing(read):
    table = read("1.5\t2\tclass 1\n2.5\t3\tclass 2\n")
    assert (table.x.shape, table.class_names) == ((2, 2), ["class 1", "class 2"])


@pytest.mark.parametrize("note", ['"one, two\nthree, 4, five"', '"so\n# 2, 3, 4"'])
def test_a_note_may_have_two_lines_and_commas(read, note):
    table = read(f"x,kind,note\n1.5,a,{note}\n2.5,b,\n", label="kind", features=["x"])
    assert table.x.tolist() == [[1.5], [2.5]]


def test_true_and_false_are_a_feature_or_a_class(read):
    assert read("wet,x,kind\nTrue,1.5,a\nFALSE,2,b\n").x.tolist() == [[1, 1.5], [0, 2]]
    assert read("wet,x\nTrue,1.5\nFalse,2\n").class_names == ["False", "True"]


def test_three_decimals_are_read_where_they_cannot_be_thousands(read):
    assert read("x;kind\n1,125;a\n2,250;b\n").x.tolist() == [[1.125], [2.25]]
    assert read("x;z;kind\n1,125;0,5;a\n2;1;b\n").x[:, 0].tolist() == [1.125, 2]


def test_the_first_line_gives_the_order_of_the_classes(read):
    table = read("3,2,malignant,benign\n1.5,2,0\n3,4,1\n5,6,1\n")
    assert (table.class_names, table.y.tolist()) == (["malignant", "benign"], [0, 1, 1])


@pytest.mark.parametrize("gap", ["#REF!", "#NAME?", "#NUM!", "#WERT!", "<NA>", "NULL", "####"])
def test_a_spreadsheets_error_is_no_class(read, gap):
    with pytest.raises(ValueError, match=r"line 5, column 'kind'.*missing"):
        read(CLEAN + f"1,2,{gap}\n")


def test_a_dash_or_none_is_a_class_among_words(read):
    assert read("x,kind\n1,+\n2,-\n3,none\n").class_names == ["+", "-", "none"]


def lines(header, row, n=40):
    return header + "\n" + "".join(",".join(map(str, row(i))) + "\n" for i in range(n))


def test_the_default_label_is_the_one_obvious_column(read):
    with pytest.warns(UserWarning, match="left out column 'date'.*features="):
        table = read(lines("date,temp,busy", lambda i: (f"01.02.{1980 + i}", i / 4, i % 2)))
    assert (table.label_names, table.feature_names) == (["busy"], ["temp"])
    assert read("kind,x\n0,1.5\n1,2.5\n", features=["x"]).label_names == ["kind"]


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("", lambda i: (i // 14, i / 8, 300 + 7 * i), r"\['column 1'\], at position\(s\) \[0\]"),
        ("age,smoker,y", lambda i: (3 * i, ["no", "yes"][i % 2], i % 3 % 2), r"\['smoker', 'y'\]"),
        ("age,smoker,y", lambda i: (3 * i, i % 2 == 0, i % 3 % 2), r"\['smoker', 'y'\]"),
        ("area,price", lambda i: (i / 4, i / 8), "no column looks like classes"),
    ],
)
def test_otherwise_the_likely_columns_are_listed(read, header, row, message):
    with pytest.raises(ValueError, match=f"{message}.*label=.*target="):
        read(lines(header, row))


@pytest.mark.parametrize("price", ["{}00", "{}.5", "${}"])
def test_measurements_are_no_label(read, price):
    text = lines("area,price", lambda i: (i / 4, price.format(1 + 7 * i % 264)), 392)
    with pytest.raises(ValueError, match=r"'price'.*264 different values in 392 rows.*target="):
        read(text, label="price")


def test_the_limits(read, monkeypatch):
    with pytest.raises(ValueError, match=r"line 2.*limit of 2,000,000 characters"):
        read("x,kind\n" + "1," * 5_000_000)
    monkeypatch.setattr(csv_layout, "MOST_COLUMNS", 2)
    with pytest.raises(ValueError, match="over 2 columns"):
        read(CLEAN)
    monkeypatch.setattr(csv_rows, "MOST_BYTES", 20)
    with pytest.raises(ValueError, match="limit of 20 bytes"):
        read(CLEAN)


def passenger(i):
    ticket = f"PC {17_599 + i}" if i % 4 == 0 else 113_803 + 7 * (i % 37)
    return (
        i % 2,
        f"Person {i} of the ship",
        ["male", "female"][i % 3 % 2],
        ticket,
        i / 4,
        "SCQ"[i % 3],
    )


PASSENGERS = lines("Survived,Name,Sex,Ticket,Fare,Embarked", passenger)


def pasted(message):
    return ast.literal_eval(re.search(r"features=(\[.*\])", str(message))[1])


def test_text_and_codes_are_left_out_with_one_note_and_a_list_to_paste(read):
    with pytest.warns(UserWarning, match=r"\['Name', 'Sex', 'Ticket', 'Embarked'\]") as caught:
        assert read(PASSENGERS, label="Survived").feature_names == ["Fare"]
    (note,) = caught
    assert pasted(note.message) == ["Sex", "Fare", "Embarked"]
    assert read(PASSENGERS, label="Survived", features=pasted(note.message)).x.shape[1] == 6


@pytest.mark.parametrize("word", [lambda i: "unknown", lambda i: f"{i} cm", lambda i: "abc"[i % 3]])
def test_a_few_stray_words_and_units_are_still_an_error(read, word):
    with pytest.raises(ValueError, match="not a plain, finite number"):
        read(lines("a,b,y", lambda i: (i / 4, word(i) if i % 4 == 1 else i / 8, "pq"[i % 2])))


@pytest.mark.parametrize("name", ["target", "Label", "class"])
def test_a_column_named_as_the_class_rivals_the_last(read, name):
    with pytest.raises(ValueError, match=rf"\['{name}', 'rooms'\]"):
        read(lines(f"{name},area,rooms", lambda i: (i % 2, i / 4, i % 5)))


def test_the_columns_with_the_fewest_values_are_listed_first(read):
    with pytest.raises(ValueError, match=r"may be in \['Survived', 'Sex', 'Embarked'"):
        read(PASSENGERS)


@pytest.mark.parametrize("header", ["sky,wind,play", ""])
@pytest.mark.parametrize("options", [{}, {"label": 2}])
def test_a_table_of_text_gets_a_list_to_paste(read, header, options):
    rows = [(["sun", "rain"][i % 2], "NSW"[i % 3], ["no", "yes"][i % 5 % 2]) for i in range(99)]
    text = lines(header, rows.__getitem__)
    with pytest.raises(ValueError, match="hold text") as caught:
        read(text, **options)
    table = read(text, features=pasted(caught.value), **options)
    assert (table.x.shape, table.class_names) == (
        (text.count("yes") + text.count("no"), 5),
        ["no", "yes"],
    )
