import bz2
import csv
import gzip
import io
import json
import lzma

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textgan_tf import UserError
from textgan_tf.config import TextSettings
from textgan_tf.data import cache
from textgan_tf.data.io import files, read
from textgan_tf.data.io.prose import split_sentences
from textgan_tf.data.io.read import read_sentences

CLEAN = [["café", "au", "lait", ",", "please", "."], ['"', "no", '"', ";", "he", "said"], ["na"]]
TABLE = 'id,text\n1,"Café au lait, please."\n2,"""No""; he said"\n3,NA\n'
LINES = 'Café au lait, please.\n"No"; he said\nNA\n'


def read_file(folder, name, content, **settings):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_sentences(folder / name, TextSettings(**settings)).sentences()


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
    expected = read_sentences(cells, TextSettings()).sentences()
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


def test_a_folder_of_wrapped_prose_and_abstracts(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "a.txt").write_text('CHAPTER\n\nMr. Lee ran\nhome. "Why?" she asked.\n')
    (tmp_path / "deep/b.jsonl").write_text('{"abstract": "We use e.g. Adam.\\nIt works."}\n')
    (tmp_path / "cover.png").write_bytes(b"\x89PNG")
    (tmp_path / "._a.txt").write_bytes(b"\0")
    text = read_sentences(
        tmp_path, TextSettings(split_sentences=True, column="abstract", tokens="space")
    )
    expected = [
        "chapter",
        "mr. lee ran home.",
        '"why?" she asked.',
        "we use e.g. adam.",
        "it works.",
    ]
    assert [" ".join(words) for words in text.sentences()] == expected


def test_sentences_split_in_other_scripts():
    assert split_sentences("你好。「再见！」好") == ["你好。", "「再见！」", "好"]
    assert split_sentences("Да, 3.5 раза. Нет! J. K. Smith") == [
        "Да, 3.5 раза.",
        "Нет!",
        "J. K. Smith",
    ]


def test_the_cache_is_used_and_follows_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTGAN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "SMALLEST_BYTES", 0)
    assert read_file(tmp_path, "a.txt", LINES) == CLEAN
    (entry,) = (tmp_path / "cache").iterdir()
    assert entry.parent.stat().st_mode & 0o077 == 0
    with monkeypatch.context() as patch:
        patch.delattr(read, "read_records")
        assert read_sentences(tmp_path / "a.txt", TextSettings()).sentences() == CLEAN
    entry.write_bytes(entry.read_bytes()[:-30])
    assert read_sentences(tmp_path / "a.txt", TextSettings()).sentences() == CLEAN
    assert read_sentences(tmp_path / "a.txt", TextSettings(keep_case=True)).sentences() != CLEAN
    assert read_file(tmp_path, "a.txt", "other\n") == [["other"]]


def test_hashes_depend_on_the_tokens_and_their_order_alone():
    first = read_sentences(["a b", "b a", "a  B", "a b a"], TextSettings()).hashes
    assert len(np.unique(first)) == 3 and first[0] == first[2]
    assert read_sentences(["z z", "a b"], TextSettings()).hashes[1] == first[0]
