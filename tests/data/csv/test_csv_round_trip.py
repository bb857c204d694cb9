"""A table is saved in a random form, and must be read back as it was."""

import csv
import io
import re
import unicodedata

from hypothesis import assume, given
from hypothesis import strategies as st
from support import times

NAMES = ["setosa", "Iris virginica", "ヒラメ", "café", "한글", "ёж", 'a "b" , c; d', "=x"]
names = st.sampled_from(NAMES)
numbers = st.floats(allow_nan=False, allow_infinity=False) | st.floats(-9, 9) | st.integers(-99, 99)


@st.composite
def tables(draw, *others):
    """Rows of some numbers, followed by one cell from each of `others`."""
    cells = [numbers] * draw(st.integers(1, 4)) + list(others)
    return draw(st.lists(st.tuples(*cells), min_size=2, max_size=7))


@st.composite
def as_saved(draw, rows):
    """The file's bytes, and the position to which its last column has moved."""
    delimiter, at = draw(st.sampled_from(",;\t ")), draw(st.integers(0, len(rows[0]) - 1))
    mark = draw(st.sampled_from(".,")) if delimiter == ";" else "."
    pad, ending = draw(st.sampled_from(["", " "])), draw(st.sampled_from([[], [""], ["", ""]]))
    line_end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    has_header, gap = draw(st.booleans()), draw(st.sampled_from([" ", "   "]))
    last_gap = draw(st.sampled_from([" ", "\t"])) if len(gap) > 1 else gap
    if delimiter == ";":  # there, 1.125 may be thousands, and so is refused
        assume(not any(re.fullmatch(r"-?\d+\.\d{3}", str(cell)) for row in rows for cell in row))

    def spelled(cell):
        if isinstance(cell, str):
            return unicodedata.normalize(draw(st.sampled_from(["NFC", "NFD"])), cell)
        return repr(cell).replace(".", mark)

    def lined_up(cells):
        *firsts, last = ('"' + c.replace('"', '""') + '"' if " " in c else c for c in cells)
        return pad + gap.join(firsts) + last_gap + last + line_end

    file = io.StringIO()
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer = csv.writer(file, delimiter=delimiter, lineterminator=line_end, quoting=quoting)
    writer.writerows([["Field notes"]] * draw(st.booleans()))
    for row in [[f"size {i}" for i in range(len(rows[0]))]] * has_header + rows:
        cells = [spelled(cell) for cell in (*row[:at], row[-1], *row[at:-1])]
        if delimiter == " ":
            file.write(lined_up(cells))
        else:
            writer.writerow([pad + cell + pad for cell in cells] + ending)
        writer.writerows([[]] * draw(st.booleans()))
    return file.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig"]))), at


@times(15)
@given(tables(names), st.data())
def test_classes(read, rows, data):
    content, at = data.draw(as_saved(rows))
    is_obvious = at == len(rows[0]) - 1 or any(row[-2] % 1 for row in rows)
    table = read(content, label=None if is_obvious else at)
    assert table.x.tolist() == [list(row[:-1]) for row in rows]
    assert [table.class_names[number] for number in table.y] == [row[-1] for row in rows]
    assert table.class_names == sorted({row[-1] for row in rows})


@times(10)
@given(tables(names, numbers), st.data())
def test_values_and_categories(read, rows, data):
    content, at = data.draw(as_saved(rows))
    table = read(content, target=at, features=[i for i in range(len(rows[0])) if i != at])
    towns = sorted({row[-2] for row in rows})
    assert table.x.tolist() == [[*x, *(town == t for t in towns)] for *x, town, _ in rows]
    assert (table.y.tolist(), table.class_names) == ([row[-1] for row in rows], [])
    assert list(table.categories.values()) == [towns]
