import bz2
import gzip
import io
import lzma
import subprocess
import sys
import tracemalloc
import zipfile
from csv import reader as csv_rows
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from ensembench.config.table import TableSettings
from ensembench.data import limits
from ensembench.data.prepare import Prepared, column_names, prepare
from ensembench.data.reading import delimited
from ensembench.data.reading.stream import ReadOptions
from ensembench.data.schema import to_values
from ensembench.errors import SettingError
from ensembench.store import archive


def csv(frame, **options):
    return frame.to_csv(index=False, **options)


def spelt(frame, spell):
    return frame.assign(**{name: frame[name].map(spell) for name in ("price", "count", "y")})


def with_line(frame, position, line):
    lines = csv(frame).splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]])


def continental(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


SAVED = {
    "semicolons and decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "tabs": lambda f: csv(f, sep="\t"),
    "spaces": lambda f: csv(f, sep=" "),
    "comments": lambda f: "# where, when, what, how many, y\n" + csv(f) + "# end\n",
    "bars": lambda f: csv(f, sep="|"),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "a BOM": lambda f: csv(f).encode("utf-8-sig"),
    "Windows": lambda f: csv(f, lineterminator="\r\n").encode("cp1252"),
    "old Mac line ends": lambda f: csv(f, lineterminator="\r"),
    "UTF-16": lambda f: csv(f, sep="\t").encode("utf-16"),
    "UTF-16 without a BOM": lambda f: csv(f).encode("utf-16-be"),
    "a title": lambda f: "Sales, by region\n\nExported,today\n" + csv(f),
    "a separator line": lambda f: "sep=;\n" + csv(f, sep=";"),
    "group names above": lambda f: "where,when,what,,\n" + csv(f),
    "units below": lambda f: with_line(f, 1, ",,EUR,pieces,EUR"),
    "empty rows": lambda f: with_line(f, 5, "\n,,,,\n   ") + "\n,,,,\n\n",
    "a repeated header": lambda f: csv(f[:30]) + csv(f[30:]),
    "a total": lambda f: csv(f) + "Total,,1,2,3\n",
    "unlabelled sums": lambda f: csv(f) + f",,{f['price'].sum()},{f['count'].sum()},{f['y'].sum()}\n",
    "a note": lambda f: csv(f) + "\nSource: our own books\n",
    "padded cells": lambda f: csv(f, sep=";", quoting=1).replace(";", "; "),
    "a trailing separator": lambda f: csv(f).replace("\n", ",\n"),
    "thousands commas": lambda f: csv(spelt(f, "{:,}".format)),
    "thousands points": lambda f: csv(spelt(f, continental), sep=";"),
    "thousands spaces": lambda f: csv(spelt(f, lambda x: f"{x:,}".replace(",", "\u202f"))),
    "accountants' money": lambda f: csv(spelt(f, lambda x: f"(${-x:,})" if x < 0 else f"${x:,}")),
    "units": lambda f: csv(spelt(f, "{} kg".format)),
    "day first": lambda f: csv(f, date_format="%d/%m/%Y"),
    "month first": lambda f: csv(f, date_format="%m/%d/%y"),
    "dotted dates": lambda f: csv(f, date_format="%d.%m.%Y"),
    "month names": lambda f: csv(f, date_format="%B %d, %Y"),
    "gzip": lambda f: gzip.compress(csv(f).encode()),
    "bzip2": lambda f: bz2.compress(csv(f).encode()),
    "xz": lambda f: lzma.compress(csv(f).encode()),
    "zstd": lambda f: pa.compress(csv(f).encode(), "zstd", asbytes=True),
    "Parquet": lambda f: f.to_parquet(),
}


def assert_holds(table, sales):
    values = {feature.name: table.values[:, at] for at, feature in enumerate(table.features)}
    assert_array_equal(np.array(table.features[0].levels)[values["région"].astype(int)], sales["région"])
    assert_array_equal(values["price"], sales["price"])
    assert_array_equal(values["count"], sales["count"])
    assert_array_equal(values["sold (days since 1970)"], (sales["sold"] - pd.Timestamp(0)).dt.days)
    assert_array_equal(values["sold (day of year)"], sales["sold"].dt.day_of_year)
    assert_array_equal(values["sold (day of month)"], sales["sold"].dt.day)
    assert_array_equal(values["sold (day of week)"], sales["sold"].dt.day_of_week + 1)
    assert_array_equal(table.target, sales["y"])


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_is_saved(load, sales, way):
    assert_holds(load(SAVED[way](sales)).table, sales)


RECORD_BELOW = ("a total", "unlabelled sums", "a note")


@pytest.mark.parametrize("way", SAVED)
def test_new_rows_read_the_same_however_they_are_saved(load, new_values, sales, way):
    prepared = load(csv(sales, sep=";", decimal=",", date_format="%d/%m/%Y"))
    values = new_values(SAVED[way](sales), prepared.schema)
    assert len(values) == len(sales) + (way in (*RECORD_BELOW, "empty rows"))
    assert_array_equal(np.delete(values, 4, 0) if way == "empty rows" else values[:60], prepared.table.values)


def test_a_zipped_table_is_read(load, sales, tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as zipped:
        zipped.writestr("t.csv", csv(sales))
        zipped.writestr("__MACOSX/._t.csv", "")
    assert_holds(load(tmp_path / "t.zip").table, sales)


def test_the_sheet_with_the_target_is_found_under_its_title(load, sales, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"notes": ["read me"]}).to_excel(book, sheet_name="About")
        sales.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"]["A1"] = "Sales"
    assert_holds(load(tmp_path / "t.xlsx").table, sales)


def test_several_fitting_sheets_need_a_choice(load, refusal, plain, tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        plain[:80].to_excel(book, sheet_name="Early", index=False)
        plain[80:].to_excel(book, sheet_name="Late", index=False)
    assert "'Early', 'Late'" in refusal(path)
    assert "Did you mean 'Late'?" in refusal(path, sheet="Lat")
    assert load(path, test=path, sheet="Early", test_sheet="Late").table.fixed_test_rows == 40


def test_arff_keeps_declared_categories_dates_and_sparse_rows(load):
    header = """% A comment
        @RELATION r
        @ATTRIBUTE 'the size'\tINTEGER
        @attribute code {1,2}
        @attribute seen date "yyyy-MM-dd"
        @attribute y {'a b',c}
        @data
    """
    rows = [
        f"{n * n}.5,{1 + n % 3 // 2},2020-01-{n + 1:02},{'c' if n % 2 else repr('a b')}" for n in range(12)
    ]
    table = load(header + "\n".join([*rows, "?,1,?,c", "{0 7, 2 2020-02-01, 3 c}"])).table
    assert_array_equal(table.values[[1, 12, 13], :3], [[1.5, 0, 18263], [np.nan, 0, np.nan], [7, 0, 18293]])
    assert (table.features[1].levels, table.classes) == (("1", "2"), ("a b", "c"))


def test_npz_matrices_become_numbered_columns(load, refusal, plain, tmp_path):
    np.savez(tmp_path / "t.npz", X=plain[["a", "b"]].to_numpy(), y=plain["y"].to_numpy(str))
    table = load(tmp_path / "t.npz").table
    assert [feature.name for feature in table.features] == ["X_0", "X_1"]
    assert_array_equal(table.values, plain[["a", "b"]])
    np.savez(tmp_path / "t.npz", X=np.ones((20, 2)), y=np.ones(19))
    assert "X has 20, y has 19" in refusal(tmp_path / "t.npz")
    np.savez(tmp_path / "t.npz", y=np.array([{}, {}]))
    assert "cannot be read" in refusal(tmp_path / "t.npz")


def test_a_data_frame_of_any_types_gives_the_values_of_its_parquet_file(load, plain):
    rng = np.random.default_rng(0)
    numbers = rng.integers(5, size=len(plain))
    frame = plain.assign(
        flag=numbers > 2,
        maybe=pd.array(rng.choice([True, False, None], len(plain)), "boolean"),
        grade=pd.Categorical(numbers),
        whole=pd.Series(numbers, dtype="Int64").mask(numbers == 1),
        zoned=pd.to_datetime(rng.integers(10**9, size=len(plain)), unit="s", utc=True).tz_convert(
            "Asia/Tokyo"
        ),
        wait=pd.to_timedelta(numbers, "h"),
        month=pd.PeriodIndex.from_ordinals(600 + numbers, freq="M"),
        exact=[Decimal(int(number)) / 4 for number in numbers],
        small=rng.random(len(plain), np.float32),
        nothing=None,
        y=plain["y"] == "yes",
    ).set_axis(rng.permutation(len(plain)))
    prepared = load(frame.rename(columns={"a": "0"}).to_parquet())
    kinds = {column.name: column.kind for column in prepared.schema.columns}
    assert [name for name in kinds if kinds[name] == "category"] == ["flag", "maybe", "grade"]
    assert [name for name in kinds if kinds[name] == "date"] == ["zoned", "month"]
    assert (len(kinds), prepared.table.classes) == (11, ("False", "True"))
    columns, findings = to_values(prepared.schema, frame.rename(columns={"a": 0}))
    values = columns.values
    assert_array_equal(values, prepared.table.values)
    assert not findings


def test_what_was_prepared_survives_the_store(load, sales, tmp_path):
    prepared = load(sales)
    archive.save(tmp_path / "stored", prepared)
    stored = archive.load(tmp_path / "stored", Prepared)
    assert stored.schema == prepared.schema
    assert_holds(stored.table, sales)


def test_an_ambiguous_number_asks_for_the_decimal_mark(load, refusal):
    text = "a;y\n" + "".join(f"{n * n + 1},{n:03};{n % 2}\n" for n in range(12))
    assert refusal(text).startswith("decimal: in column 'a', 1,000 can be read")
    assert load(text, decimal=",").table.values[1, 0] == 2.001
    assert load(text, decimal=".").table.values[1, 0] == 2001


def test_an_ambiguous_date_asks_for_its_order(load, refusal):
    text = "a,y\n" + "".join(f"{n:02}/01/1970,{n % 2}\n" for n in range(1, 13))
    assert refusal(text).startswith("day_first: in column 'a', 02/01/1970 can be read")
    assert load(text, day_first=True).table.values[1, 0] == 1
    assert load(text, day_first=False).table.values[1, 0] == 31


def test_serial_numbers_are_dates_only_under_a_date_name(load, sales):
    serial = sales.assign(sold=(sales["sold"] - pd.Timestamp("1899-12-30")).dt.days)
    assert load(serial).schema.columns[1].kind == "number"
    assert_array_equal(load(serial.rename(columns={"sold": "date"})).table.values, load(sales).table.values)


def test_another_code_page_is_read_when_named(load, plain):
    content = csv(plain.rename(columns={"a": "вес"})).encode("cp1251")
    assert "`encoding`" in load(content).table.findings[1].message
    assert load(content, encoding="cp1251").table.features[0].name == "вес"


def test_what_comes_late_in_a_large_file_is_read_like_what_comes_early(load, plain, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1)
    frame = pd.concat([plain] * 20, ignore_index=True)
    frame["code"] = ["007"] * 1800 + ["né\nbis"] * 300 + ['5" pipe'] * 300
    text = csv(frame).replace('"5"" pipe"', '5" pipe') + "0.5,1.5,no\n"
    table = load(text.encode("cp1252")).table
    assert table.features[2].levels == ("007", '5" pipe', "né\nbis")
    assert_array_equal(table.values[:, 0], [*frame["a"], 0.5])
    assert_array_equal(table.values[:, 2], [0] * 1800 + [2] * 300 + [1] * 300 + [np.nan])


def test_a_second_thread_changes_neither_values_nor_messages(save, raw, plain, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1)
    frame = pd.concat([plain] * 20)
    settings = TableSettings(source=str(save(frame)), target="y")
    assert_array_equal(prepare(settings, 0, raw, threads=2).table.values, frame[["a", "b"]])
    save(csv(frame) + "1,2,no,4\n")
    with pytest.raises(SettingError, match="line 2,402 has 4 cells"):
        prepare(settings, 0, raw, threads=2)


def test_cells_of_several_lines_survive_a_short_row(load, plain):
    table = load(csv(plain.assign(note=["a,b,c,d\ne,f,g,h", "z"] * 60)) + "1,2,no\n").table
    assert (len(table.values), table.features[2].levels) == (121, ("a,b,c,d\ne,f,g,h", "z"))


def test_python_exits_cleanly_with_a_file_half_read(save):
    path = save(gzip.compress(b"a,y\n" + b"1.5,2.5\n" * 3_000_000, 1))
    code = (
        "import sys, pathlib; from ensembench.data.reading import delimited, stream\n"
        "rows = delimited.read(pathlib.Path(sys.argv[1]), 'utf-8', stream.ReadOptions()).batches; next(rows)"
    )
    assert subprocess.run([sys.executable, "-c", code, path], timeout=60).returncode == 0


def test_a_label_given_as_the_target_is_not_taken_for_a_header(refusal):
    text = "colour,label\n" + "red,spam\nblue,ham\n" * 10
    assert "there is no column 'spam'" in refusal(text, target="spam")


def test_na_is_missing_among_numbers_and_a_value_among_words(load, plain):
    markers = ["NA", "None", "?", "#N/A"]
    frame = plain.assign(a=[*markers, *plain["a"][4:]], zone=["NA", "None", "EU", ""] * 30)
    table = load(frame.replace({"y": {"no": "None"}})).table
    assert np.flatnonzero(np.isnan(table.values[:, 0])).tolist() == [0, 1, 2, 3]
    assert (table.features[2].levels, table.classes) == (("EU", "NA", "None"), ("None", "yes"))
    assert np.isnan(table.values[:, 2]).sum() == 30


def test_words_that_all_look_like_markers_are_a_category(load, plain):
    assert load(plain.assign(cover=["none", "unknown"] * 60)).table.features[2].levels == ("none", "unknown")


def test_a_stray_word_among_numbers_is_missing_and_counted_but_not_quoted(load, plain):
    table = load(
        plain.assign(a=["about 3", *plain["a"][1:]], doors=["2", "3", "4"] * 38 + ["many"] * 6)
    ).table
    assert np.isnan(table.values[:, 0]).sum() == 1
    assert [finding.message for finding in table.findings if finding.serious] == [
        "Column 'a' has 1 cell with no number, treated as missing (data row 1)."
    ]
    assert table.features[2].levels == ("2", "3", "4", "many")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"a,y\n", "a header but no rows"),
        (b"a,a,y\n1,2,3\n", "'a' more than once"),
        (b"a,y\n1,2\n1,2\n1,2,3\n1,2\n", "line 4 has 3 cells"),
        (b'a,y\n1,2\n1,2\n1,"2\n1,2\n1,2\n', "opens on line 4 is never closed"),
        (b'[{"a": 1}]', "it is JSON"),
        (b"<!DOCTYPE html>", "a web page"),
        (gzip.compress(b"a,y\n" * 999)[:30], "damaged"),
        (b"PAR1 and no more", "damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"@relation r\n@attribute y numeric\n@data\n1,2\n", "damaged"),
        (bytes(range(256)), "it is not text. A table must be CSV"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_broken_file_is_refused_with_its_name_and_the_cause(refusal, content, cause):
    message = refusal(content)
    assert cause in message
    assert "table.csv" in message


@pytest.mark.parametrize(
    "limit", ["MOST_ROWS", "MOST_COLUMNS", "MOST_CELLS", "MOST_UNPACKED_BYTES", "LONGEST_LINE_BYTES"]
)
def test_a_table_past_a_limit_is_refused(refusal, plain, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    assert "which is the limit" in refusal(gzip.compress(csv(plain).encode()))


def test_columns_are_listed_without_a_target(save, sales):
    path = save("Our sales\n\n" + csv(sales, sep=";"))
    assert column_names(TableSettings(source=str(path))) == list(sales)


def test_plain_arff_rows_read_as_the_same_rows_with_spaces_do(load, refusal):
    header = "@relation r\n@attribute a real\n@attribute b {u,v}\n@attribute y {0,1}\n@data\n"
    rows = "".join(f"{n / 7 if n % 5 else '?'},{'uv?'[n % 3]},{n % 2}\n\n" for n in range(30))
    plain, spaced = (load(header + text).table for text in (rows, rows.replace(",", ", ")))
    assert_array_equal(plain.values, spaced.values)
    assert (plain.features, plain.classes) == (spaced.features, spaced.classes)
    assert np.isnan(plain.values[[0, 5], 0]).all()
    assert "not found in nominal declaration, at line 66" in refusal(header + rows + "1,'5%',0\n")
    assert "no `@data` line" in refusal(header.replace("@data", "") + rows)


def test_a_stated_encoding_wins(load, plain):
    content = csv(plain.rename(columns={"a": "Рё"})).encode("cp1251")  # These bytes are UTF-8 too.
    assert load(content, encoding="cp1251").table.features[0].name == "Рё"
    assert load(csv(plain, quoting=1).encode("utf-8-sig"), encoding="utf8").table.features[0].name == "a"


def test_an_encoding_that_does_not_fit_is_named(refusal, plain):
    assert refusal(csv(plain), encoding="klingon").endswith("there is no encoding 'klingon'.")
    assert "not text in utf-8" in refusal(csv(plain.assign(c="é")).encode("cp1252"), encoding="utf-8")


def test_arff_may_have_tabs_comments_weights_and_its_own_date_pattern(load, refusal):
    header = """@relation r
        @attribute a numeric % in metres
        @attribute seen date 'yy-MM-dd'
        @attribute code string
        @attribute y {'5%',no}
        @data % from here
    """
    rows = [f"{n * n}.5\t11-02-{n + 1:02}\t{n % 3}\t{'no' if n % 2 else repr('5%')}" for n in range(12)]
    rows += ["% more", "7, 11-03-01, 1, no, {2.5} % heavy", "{0\t8, 1 11-03-02, 2 1, 3 no}, {0.5}"]
    table = load(header + "\n".join(rows)).table
    frame = table.columns.to_frame()
    assert (list(frame), table.classes) == (["a", "seen", "code"], ("5%", "no"))
    assert frame.iloc[-2:].to_numpy().tolist() == [
        [7, pd.Timestamp("2011-03-01"), "1"],
        [8, pd.Timestamp("2011-03-02"), "1"],
    ]
    assert table.weights.tolist() == [1] * 12 + [2.5, 0.5]
    assert "'2011/3' does not fit its declared pattern" in refusal(header + "1,2011/3,1,no")


def test_a_folder_of_parquet_parts_is_one_table(load, refusal, new_values, plain, tmp_path):
    frame, folder = plain.assign(site=["a b"] * 70 + ["c"] * 50), tmp_path / "parts"
    frame.to_parquet(folder, partition_cols=["site"])
    (folder / "_SUCCESS").touch()
    prepared = load(folder)
    pd.testing.assert_frame_equal(prepared.table.columns.to_frame(), frame.drop(columns="y"))
    assert_array_equal(new_values(folder, prepared.schema), prepared.table.values)
    plain[["a"]].to_parquet(folder / "other.parquet")
    assert "its parts have different columns" in refusal(folder)


def test_stata_and_feather_are_read(load, plain, tmp_path):
    plain.to_feather(tmp_path / "feather")
    for version in (114, 118):
        plain.to_stata(tmp_path / f"stata{version}", write_index=False, version=version)
    for name in ("feather", "stata114", "stata118"):
        assert_array_equal(load(tmp_path / name).table.values, plain[["a", "b"]])


def test_sparks_far_timestamps_survive(load, plain):
    far = np.array(["1500-01-01", "9999-12-31"] * 60, "datetime64[us]")
    content = plain.assign(until=far).to_parquet(use_deprecated_int96_timestamps=True)
    assert_array_equal(load(content).table.columns.to_frame()["until"], far)


def npz_that_claims(shape):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as zipped, zipped.open("y.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return content.getvalue()


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: gzip.compress((b"1," * 3_999_999 + b"y\n") * 3, 1), "50,000 columns"),
        (lambda: b"a,y\n" + b"1,2\n" * 200 + b"," * 4_000_000, "50,000 columns"),
        (lambda: b"a,y\n" + b"1,2\n" * 200 + b"1" * 12_000_000, "a line is longer"),
        (lambda: b"@relation r\n@attribute y real\n@data\n" + b"1" * 12_000_000, "a line is longer"),
        (lambda: npz_that_claims((10**9,)), "20,000,000 rows"),
        (lambda: npz_that_claims((10**6, 10**4)), "1,000,000,000 cells"),
    ],
    ids=["wide gzip", "late wide line", "late long line", "long ARFF line", "long npz", "large npz"],
)
def test_what_is_past_a_limit_is_refused_in_little_memory(refusal, make, limit):
    content = make()
    tracemalloc.start()
    try:
        assert limit in refusal(content)
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("seed", range(3))
def test_ragged_and_quoted_rows_are_read_as_pythons_parser_reads_them(save, monkeypatch, seed):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1)
    rng = np.random.default_rng(seed)
    cells = np.array(["", "7", "x y", '5" pipe', '"a,b"', '"two\n\nlines"', '"say ""hi"""', "é"])
    lines = [",".join(rng.choice(cells, rng.choice([0, 1, 2, 3, 3, 3]))) for _ in range(4000)]
    text = "\n".join(["a,b,c", *lines, "1,2,3"])
    batches = list(
        delimited.read(save(text), "utf-8", ReadOptions(("a", "b", "c"), keeps_every_record=True)).batches
    )
    rows = [
        row
        for batch in batches
        for row in zip(*(own.fill_null("").to_pylist() for own in batch), strict=True)
    ]
    assert len(batches) > 2
    assert rows == [(*row, "", "")[:3] for row in csv_rows(io.StringIO(text)) if row][1:]
