import gzip
import io
from datetime import time

import polars as pl
import pytest
import xlsxwriter

from ebbscan.table import read_table
from ebbscan.table.limits import MAX_CELL_CHARACTERS, MAX_COLUMNS
from ebbscan.table.points import extract_points

CLEAN = "name,x,y\na,1.5,2\nb,-3,4000.25\nc,5,6\n"
POINTS = [[1.5, 2], [-3, 4000.25], [5, 6]]
OBJECTS = ['{"name":"a","x":1.5,"y":2}', '{"y":4000.25,"name":"b","x":-3}', '{"name":"c","x":5,"y":6}']
SAVED_AS = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", ", "),
    "padded quotes": 'name, x, y\na, "1.5", 2\nb, -3, "4,000.25"\nc, 5, 6\n',
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouping points": "name;x;y\na;1,5;2\nb;-3;4.000,25\nc;5;6\n",
    "accounting": 'name,x,y\na,$1.50,2%\nb,($3.00),"4,000.25%"\nc,$5.00,6%\n',
    "title": "Survey, first wave\n\n" + CLEAN,
    "padded title": "Survey,,\nRows,3,\n,,\n" + CLEAN,
    "comments": "# made by hand\n" + CLEAN + "# end\n",
    "commented header": "# " + CLEAN,
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\nb", "\n\n,,\n  \nb") + "\n\n",
    "trailing separators": "name,x,y\na,1.5,2,\nb,-3,4000.25,\nc,5,6,\n",
    "units": CLEAN.replace("\na", "\n,(kg),[m/s2]\na"),
    "trailing separator in header": CLEAN.replace("y", "y,"),
    "a separator ends every line": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,3.5,4008.25\n",
    "inch mark": CLEAN.replace("b,", 'b 5",'),
    "line break in text": CLEAN.replace("b,", '"b\nb",'),
    "json lines": "\n".join(OBJECTS),
    "json array": f"[{','.join(OBJECTS)}]",
    "quoted title": 'The "first" wave\n' + CLEAN.replace("a,", '"a",'),
    "loose arff": "@relation\tmy data\r@attribute\tname {a,b,c} % it's 5\r@attribute x real\r@attribute y real\r@data\r"
    + CLEAN[9:].replace("\n", " % seen\r"),
    "arff": "% c\n@RELATION t\n@attribute name string\n@attribute x real\n@attribute 'y' real\n@data\n" + CLEAN[9:],
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table [1].CSV"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_points(read, form, pack):
    table = read(pack(SAVED_AS[form].encode()))
    assert table.columns == ["name", "x", "y"]
    assert extract_points(table).values.tolist() == POINTS


def test_empty_rows_are_counted(read):
    assert read(SAVED_AS["empty rows"]).skipped_rows == 5


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("1,2\n3,4\n", ["column_1", "column_2"], 2),
        ("?,?\n1,2\n3,4\n", ["column_1", "column_2"], 3),
        ("1e-3 2e0\n3e0 4e0\n", ["column_1", "column_2"], 2),
        ("land,2019,2020\na,1,2\nb,3,4\n", ["land", "2019", "2020"], 2),
        ("0,1,2\n.5,.5,.5\n", ["0", "1", "2"], 1),
        ("x,y\nr1,1,2\nr2,3,4\n", ["column_1", "x", "y"], 2),
        (",depth\n0,1.5\n1,2.5\n", ["column_1", "depth"], 2),
        (",x,x\n1,2,3\n", ["column_1", "x", "x_2"], 1),
        ("depth\n1,5\n2,5\n3\n", ["depth"], 3),
        ("water depth\n1.5\n2.5\n", ["water depth"], 2),
    ],
)
def test_header_is_told_from_data(read, text, columns, rows):
    table = read(text)
    assert (table.columns, len(table)) == (columns, rows)


def test_options_override_what_would_be_found(read):
    assert read("7,9\n1,2\n", header_row=1).columns == ["7", "9"]
    assert len(read(CLEAN, header_row=0)) == 4
    assert read("x:y\n1:2\n", separator=":").columns == ["x", "y"]
    assert read("año,x\n1,2\n".encode("cp1252"), encoding="cp1252").columns == ["año", "x"]


def test_sparse_arff_fills_in_what_rows_leave_out(read):
    table = read("@relation t\n@attribute a numeric\n@attribute b {no,yes}\n@data\n{0 2}\n{1 yes}\n")
    assert table.frame.rows() == [("2", "no"), ("0", "yes")]


def test_nan_in_json_is_a_gap(read):
    assert read('{"x":1.5}\n{"x":NaN}\n').numbers("x").values.to_list() == [1.5, None]


@pytest.mark.parametrize(
    "values", [('{"k": 1}', "3"), ("[1, 2]", "3"), ("9" * 45, "1")], ids=["object", "list", "huge"]
)
@pytest.mark.parametrize("shape", ["{}\n{}\n", "[{},{}]"])
def test_json_values_that_no_one_type_holds_are_kept_as_text(read, values, shape):
    table = read(shape.format(*(f'{{"a": {value}, "b": 1}}' for value in values)))
    assert table.frame.rows() == [(value, 1) for value in values]


def test_json_gaps_leave_a_column_its_type(read):
    assert read('{"a": {"k": 1}, "b": 2}\n{"a": null}\n').frame.rows() == [({"k": 1}, 2), (None, None)]


def test_aligned_text_loses_only_quotes_that_enclose_a_cell(read):
    assert read('x y disk\n1 2 "a b"\n3 4 5"\n').frame["disk"].to_list() == ["a b", '5"']


def test_arff_names_may_repeat_or_hold_quotes(read):
    declared = "".join(f"@attribute {name} real\n" for name in ["x", "x", r"'it\'s 5%'"])
    assert read(f"@relation t\n{declared}@data\n1,2,3\n").columns == ["x", "x_2", "it's 5%"]


def test_a_workbooks_times_of_day_are_no_dates(read):
    file, times = io.BytesIO(), [time(23, 59), time(0, 0), time(0, 1)]
    with xlsxwriter.Workbook(file, {"default_date_format": "hh:mm"}) as book:
        book.add_worksheet().write_column(0, 0, ["at", *times])
    assert read(file.getvalue()).frame["at"].to_list() == times


def test_parquet_keeps_its_types(read):
    frame, file = pl.DataFrame({"id": [2**60 + 1, None], "code": ["007", "8"]}), io.BytesIO()
    frame.write_parquet(file)
    assert read(file.getvalue()).frame.equals(frame)


def test_workbook_is_read_past_a_cover_sheet_and_a_title(read):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet("About").write(0, 0, "Notes")
        sheet = book.add_worksheet("Data")
        rows = [[], ["Survey"], [], ["code", "x", "y"], ["007", 1 / 3, 2], [], ["008", 1, 1 / 7], ["009", 2, "?"]]
        for number, row in enumerate(rows):
            sheet.write_row(number, 1, row)
    for options in [{}, {"sheet": "data"}, {"sheet": "2", "header_row": 4}]:
        table = read(file.getvalue(), **options)
        assert table.frame["code"].to_list() == ["007", "008", "009"]
        assert extract_points(table, ["x", "y"]).values.ravel() == pytest.approx([1 / 3, 2, 1, 1 / 7], rel=1e-14)
    with pytest.raises(ValueError, match="no sheet 'Other'"):
        read(file.getvalue(), sheet="Other")


REFUSED = {
    "empty": ("", "no data rows"),
    "header only": ("x,y\n", "no data rows"),
    "header and blank lines": ("x,y\n\n\n", "no data rows"),
    "long row": (CLEAN + "d,1,2,3\n", "Line 5 has 4 cells"),
    "short row": (CLEAN + "1,2\n", "Line 5 has 2 cells"),
    "short aligned row": ("x y z\n1 2 3\n4 5 6\n7 8\n1 2 3\n", "Line 4 has 2 cells"),
    "open quote": (CLEAN + '"d,1,2\ne,3,4\n', "Line 5 has a misplaced quote"),
    "quotes within quotes": (CLEAN + '"the "big" one",1,2\n', "Line 5 has a misplaced quote"),
    "late cp1252": (("x,t\n" + "1,abcdefgh\n" * 100_000 + "2,ñ\n").encode("cp1252"), "--encoding"),
    "percent sign in bad arff": ("@relation t\n@attribute a {x}\n@data\n5%s\n", "5%s not found .* line 4"),
    "endless number": ('{"x":NaN,"y":' + "9" * 5000 + "}", "Line 1 has a number"),
    "cp1252": ("año\n1\n".encode("cp1252"), "--encoding"),
    "utf-16": (CLEAN.encode("utf-16-le"), "--encoding"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-9], "cut short"),
    "bad json": ('{"x":1}\n{"x":\n', "Line 2 is not valid JSON"),
    "bad arff": ("@relation t\n@attribute a real\n@data\n1,2\n", "not valid ARFF"),
    "bad workbook": (b"PK\x03\x04", "not a readable workbook"),
    "too wide": ("1," * MAX_COLUMNS + "1\n", "limit is 20,000"),
    "long cell": ("x,t\n" + "1,a\n" * 200 + "2," + "a" * (MAX_CELL_CHARACTERS + 1), "131,072 characters"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_faulty_file_is_refused_with_its_cause(read, fault):
    content, message = REFUSED[fault]
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_markdown_fence_is_named(tmp_path):
    (tmp_path / "rows.jsonl").write_text('```json\n{"x": 1, "y": 2}\n```\n')
    with pytest.raises(ValueError, match="Markdown fence"):
        read_table(tmp_path / "rows.jsonl")


def test_a_row_of_bare_units_is_skipped(tmp_path):
    (tmp_path / "rows.csv").write_text("item,price,weight,count\n,$,kg,-\na,1.5,2,3\nb,2.5,3,4\n")
    assert read_table(tmp_path / "rows.csv").frame["price"].to_list() == ["1.5", "2.5"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a":' + "[" * 900 + "]" * 900 + "}", "nested"),
        ('{"a":1}\n' * 70_000 + '{"a":' + "[" * 900 + "]" * 900 + "}", "nested"),
        ("".join(f'{{"k{key}":"{"x" * 40}"}}\n' for key in range(MAX_COLUMNS + 1)), "columns"),
    ],
    ids=["deep", "deep near the end", "a new key on each line"],
)
def test_json_that_would_take_minutes_is_refused(tmp_path, text, cause):
    (tmp_path / "in").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_table(tmp_path / "in")


def test_brackets_in_json_text_are_not_nesting(tmp_path):
    (tmp_path / "in").write_text('{"x": 1, "mood": "\\" :-[ {"}\n' * 200)
    assert read_table(tmp_path / "in").frame.shape == (200, 2)


def test_a_separator_that_ends_every_line_adds_no_column(tmp_path):
    (tmp_path / "in").write_text(CLEAN.replace("\n", ",\n"))
    assert read_table(tmp_path / "in").columns == ["name", "x", "y"]
