import bz2
import contextlib
import csv
import gzip
import io
import json
import lzma
import os
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as search
from hypothesis import strategies as st

from textgan_tf import UserError
from textgan_tf.config import TextSettings
from textgan_tf.data.examples import read_text
from textgan_tf.data.io import files
from textgan_tf.data.io.inputs import as_sources
from textgan_tf.data.io.prose import split_sentences
from textgan_tf.data.io.read import SourceReader
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer

CLEAN = ["Café au lait, please.", '"No"; he said', "NA"]
TABLE = 'id,text\n1,"Café au lait, please."\n2,"""No""; he said"\n3,NA\n'
LINES = 'Café au lait, please.\n"No"; he said\nNA\n'
RECORDS = [{"id": number, "text": line} for number, line in enumerate([*CLEAN, float("nan")])]


def read(given, **settings):
    reader = SourceReader(TextSettings(**settings))
    lines = read_text(given, reader).lines()
    reader.finish()
    return list(filter(None, lines))


def read_file(folder, name, content, **settings):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read(folder / name, **settings)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", LINES),
        ("no-suffix", LINES.rstrip()),
        ("bom.txt", "\ufeff" + LINES.replace("\n", "\r\n")),
        ("mac.txt", LINES.replace("\n", "\r")),
        ("loose.txt", "\n" + LINES.replace("\n", " \t\n\n  ").replace(" au", "\xa0 au")),
        ("decomposed.txt", LINES.replace("é", "e\u0301")),
        ("a.txt.gz", gzip.compress(LINES.encode(), mtime=0)),
        ("a.txt.bz2", bz2.compress(LINES.encode())),
        ("A.CSV.XZ", lzma.compress(TABLE.encode())),
        ("a.csv", TABLE),
        ("excel.csv", "\ufeffsep=,\r\n" + TABLE.replace("\n", "\r\n") + ",\r\n,\r\n"),
        ("title.csv", "My reviews, all of them\n\n" + TABLE.replace("id,text", "ID, Text ")),
        ("semi.csv", 'id;TEXT\n1;Café au lait, please.\n2;"""No""; he said"\n;\n3;NA\n'),
        ("break.csv", TABLE.replace("lait, ", "lait,\n")),
        ("one.csv", 'sentence\n"Café au lait, please."\n"""No""; he said"\nNA\n'),
        ("bare.csv", 'text\nCafé au lait, please.\n"""No""; he said"\nNA\n'),
        ("titled.csv", "Text\n\n" + TABLE),
        ("a.tsv", 'id\ttext\n1\tCafé au lait, please.\n2\t"""No""; he said"\n3\tNA\n'),
        ("bare.tsv", 'id\ttext\n1\tCafé au lait, please.\n2\t"No"; he said\n3\tNA\n'),
        ("headless.csv", LINES),
        ("export.csv", "My export\n\nReview\n" + LINES),
        ("indexed.csv", TABLE.replace("id,text", ",0")),
        ("named.csv", "Review\n" + LINES),
        ("table.txt", TABLE),
        ("array.json", json.dumps(RECORDS)),
        ("pretty.json", "\n" + json.dumps(RECORDS, indent=2)),
        ("strings.json", json.dumps(CLEAN)),
        ("records.txt", "\n".join(map(json.dumps, RECORDS))),
        (
            "a.jsonl",
            "\n\n".join(json.dumps({"Text": line}) for line in [*LINES.splitlines(), None]),
        ),
    ],
)
def test_files_as_people_save_them_give_the_same_corpus(tmp_path, name, content):
    assert read_file(tmp_path, name, content) == CLEAN


@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")), max_size=5
    ),
    st.sampled_from(",;\t|"),
)
def test_any_cells_read_as_the_same_list_would(tmp_path_factory, cells, separator):
    folder, cells, table = tmp_path_factory.mktemp("any"), ["first one", *cells], io.StringIO()
    csv.writer(table, delimiter=separator).writerows([["n", "body"], *enumerate(cells)])
    records = "".join(json.dumps({"body": cell}, ensure_ascii=False) + "\n" for cell in cells)
    expected = read([*cells, "last one"])[:-1]
    assert read_file(folder, "a.csv", table.getvalue(), column="body") == expected
    assert read_file(folder, "a.jsonl", records, column="body") == expected


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        (
            "a.txt",
            b"fine\n" * 5000 + b"caf\xe9\nfine\n",
            {},
            r"a.txt, line 5001: byte 0xe9.*--encoding",
        ),
        ("a.txt", "hello\n".encode("utf-16"), {}, "line 1.*--encoding"),
        ("a.txt", "hello\n".encode("utf-16-le"), {}, "line 1: a zero byte.*--encoding"),
        ("a.txt", "x", {"encoding": "klingon"}, "--encoding 'klingon'"),
        ("a.txt", " \n\n", {}, "a.txt is empty"),
        ("a.csv", "", {}, "a.csv is empty"),
        ("a.csv", "id;review\n1;fine\n", {}, "columns are 'id', 'review'.*--column"),
        ("a.csv", "text,sentence\na,b\n", {}, "more than one.*'text', 'sentence'"),
        ("a.csv", TABLE, {"column": "body"}, "no column named body.*'id', 'text'"),
        ("a.csv", "id,text\n1,fine\n2,one, two\n", {}, "line 3: 3 cells"),
        ("a.csv", 'id,text\n1,"never closed\n2,fine\n', {}, "line 2"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', {}, "line 2: expected one JSON object"),
        ("a.jsonl", '{"title": "a", "abstract": "b"}\n', {}, "'title', 'abstract'"),
        ("a.gz", gzip.compress(LINES.encode(), mtime=0)[:-9], {}, "cannot read"),
        ("a.csv", "id,message\n1,hello there\n2,text\n3,good day\n", {}, "'id', 'message'"),
        ("a.csv", "who,message\nbo,hello there\n\nal,text\ncy,hi\n", {}, "'who', 'message'"),
        ("a.csv", "hello there\ntext\ngood day\n", {}, "line 2: 'text' may be a header"),
        ("a.csv", "1,hello there\n2,good day\n", {}, "2 and no header.*by number"),
        ("a.csv", TABLE, {"column": "3"}, "no column named 3"),
        ("a.csv", TABLE, {"column": "0"}, "no column named 0"),
        ("a.txt", LINES, {"column": "body"}, "a.txt is plain text"),
        ("a.txt", TABLE, {"column": "body"}, "no column named body"),
        ("a.json", '[{"text": "a"},\n{"text"]', {}, "not valid JSON.*line 2"),
        (
            "a.jsonl",
            '{"mood": "good"}\n{"text": "a", "mood": "bad"}\n',
            {},
            "line 2: its keys differ",
        ),
        ("a.csv", "id,body\n1,a, b, c\n2,d, e\n3,f\n", {}, "columns are 'id', 'body'"),
        ("a.csv", 'id,body\n1,"a\nb\nc\nd"\n2,"e\nf\ng\nh"\n', {}, "columns are 'id', 'body'"),
        ("a.xlsx", "PK", {}, "save it as"),
    ],
)
def test_bad_files_get_a_message_that_names_the_cause(tmp_path, name, content, settings, message):
    with pytest.raises(UserError, match=message):
        read_file(tmp_path, name, content, **settings)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding_is_read(tmp_path, encoding):
    assert read_file(tmp_path, "a.txt", LINES.encode(encoding), encoding=encoding) == CLEAN


def test_limits_stop_a_long_line_a_bomb_and_a_huge_file(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 100_000)
    with pytest.raises(UserError, match="line 2: longer than"):
        read_file(tmp_path, "a.txt", "fine\n" + "word " * 50_000)
    with pytest.raises(UserError, match="unpacks to over 200 times"):
        read_file(tmp_path, "a.txt.xz", lzma.compress(b"a b\n" * 3_000_000, preset=0))
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    for name, pack in (("b.txt", bytes), ("b.txt.gz", gzip.compress)):
        with pytest.raises(UserError, match="larger than"):
            read_file(tmp_path, name, pack(b"a b\n" * 1000))


@pytest.mark.parametrize(
    ("name", "content", "column", "expected"),
    [
        ("a.csv", "id,message\n1,hello there\n2,text\n", "message", ["hello there", "text"]),
        ("a.csv", "id,message\n1,hello there\n2,text\n", 2, ["hello there", "text"]),
        ("a.csv", "Nr;Inhalt\n1;hallo\n2;gut\n", 2, ["hallo", "gut"]),
        ("a.csv", "1,hello there\n2,good day\n", 2, ["hello there", "good day"]),
        ("a.csv", "1,hello there\n2,good day\n", 1, ["1", "2"]),
        ("a.csv", "id,2020\n1,a year\n", "2020", ["a year"]),
        ("a.csv", "text\na photo, text, or call\ntext\n", None, ["a photo, text, or call", "text"]),
        ("a.csv", "text\nphoto,text,call\na\nb\n", None, ["photo,text,call", "a", "b"]),
        ("a.csv", "message\nhello there\ntext\n", None, ["hello there", "text"]),
        ("a.csv", "hello there\ntext\n", 1, ["hello there", "text"]),
        ("a.csv", "Well, yes\nOh, no\n", None, ["Well, yes", "Oh, no"]),
        ("a.csv", "ann\nbo\n", None, ["ann", "bo"]),
        ("a.tsv", 'id\ttext\n1\t"Go\n2\ton\n3\tnow"\n', None, ['"Go', "on", 'now"']),
        ("a.tsv", 'id\ttext\n1\t"Go\non"\n', None, ["Go on"]),
        ("a.tsv", 'text\n"Hello," she said.\n"Go"\n', None, ['"Hello," she said.', '"Go"']),
        ("spam", "ham\tOk\nspam\tWin it now\nham\tSee you\n", 2, ["Ok", "Win it now", "See you"]),
        ("a.txt", "id,body\n1,hello there\n", "body", ["hello there"]),
        ("a.txt", "text\nhello, text\n", None, ["text", "hello, text"]),
        ("a.txt", '{"a": 1}\n{"a": 2}\n', None, ['{"a": 1}', '{"a": 2}']),
        ("a.jsonl", '[1, "a"]\n[2, "b"]\n', 2, ["a", "b"]),
    ],
)
def test_the_right_cells_are_read(tmp_path, name, content, column, expected):
    assert read_file(tmp_path, name, content, column=column) == expected


@search(max_examples=300)
@given(
    st.lists(st.sampled_from([*',;\t|"\n\n 1[', "text", "a b", "review", "sep=", "."])).map(
        "".join
    ),
    st.sampled_from([None, 1, 2, "review"]),
)
def test_any_file_is_read_or_refused_and_plain_text_loses_no_line(
    tmp_path_factory, content, column
):
    folder, content = tmp_path_factory.mktemp("any"), content + "\nThe end."
    for name in ("a.csv", "a.tsv", "a.json", "a.txt"):
        with contextlib.suppress(UserError):
            read_file(folder, name, content, column=column)
    if "text" not in content and "[" not in content:
        assert read(folder / "a.txt") == read(content.splitlines())


def test_a_pipe_is_read_by_its_content_and_only_once(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TABLE.encode())))
    (stdin,) = as_sources("-")
    assert read(stdin, column="text") == read([stdin], column=2) == CLEAN
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[LINES, "utf-8"], daemon=True).start()
    assert read(str(pipe)) == CLEAN


def test_a_data_frame_is_a_table():
    frame = pd.DataFrame(RECORDS)
    assert read(frame) == read(frame, column=2) == read(frame["text"].dropna()) == CLEAN
    with pytest.raises(UserError, match="the DataFrame has no column named.*'id', 'body'"):
        read(frame.rename(columns={"text": "body"}))
    with pytest.raises(UserError, match="item 3 is nan"):
        read(frame["text"])


@pytest.mark.parametrize("given", [5, {"text": ["a"]}, b"a.txt", [["a"]], ["a", None]])
def test_what_is_no_text_is_refused(given):
    with pytest.raises(UserError, match="data must"):
        read(given)


@pytest.mark.parametrize("second", ["b.tx", "b", "my other.txt", "data/b"])
def test_a_mistyped_path_is_not_a_sentence(second, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="a.txt does not exist"):
        read(["a.txt", "b.tx"])
    (tmp_path / "a.txt").write_text("hello")
    with pytest.raises(UserError, match=f"{second} does not exist"):
        read(["a.txt", second])
    assert read(["a.txt", "is a good name"]) == ["a.txt", "is a good name"]


def test_a_folder_of_wrapped_prose_and_abstracts(tmp_path, capsys):
    (tmp_path / "deep").mkdir()
    (tmp_path / "a.txt").write_text('CHAPTER\n\nMr. Lee ran\nhome. "Why?" she asked.\n')
    (tmp_path / "deep/b.jsonl").write_text('{"abstract": "We use e.g. Adam.\\nIt works."}\n')
    (tmp_path / "e.rst").write_text("One more.")
    (tmp_path / "notes").write_text("The last.")
    (tmp_path / "cover.png").write_bytes(b"\x89PNG")
    (tmp_path / "._a.txt").write_bytes(b"\0")
    assert read(tmp_path, split_sentences=True, column="abstract") == [
        "CHAPTER",
        "Mr. Lee ran home.",
        '"Why?" she asked.',
        "We use e.g. Adam.",
        "It works.",
        "One more.",
        "The last.",
    ]
    assert "skipped 1 files of other kinds (.png)" in capsys.readouterr().err


@pytest.mark.parametrize(
    "sentences",
    [
        ["it rained.", "we left.", "why?", "no idea."],
        ["Это книга А. С. Петрова.", "Да, 3.5 раза!"],
        ["Il a dit « Oui. »", "Puis il est parti."],
        ["Er sagte: „Ja.“", "Dann ging er."],
        ["J. K. Smith came.", "Dr. Lee left."],
        ["你好。", "再见！"],
    ],
)
def test_prose_is_cut_between_its_sentences(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_hashes_depend_on_the_tokens_and_their_order_alone():
    def hashes(lines):
        return ScoreTokenizer()(read_text(lines, SourceReader(TextSettings()))).hashes

    first = hashes(["a b", "b a", "a  B", "a b a"])
    assert len(np.unique(first)) == 3 and first[0] == first[2] == hashes(["z z", "a b"])[1]
