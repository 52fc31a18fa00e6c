import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.text import declared_charset, decode

SAMPLES = [
    ("A café, for 5 €.", "cp1252"),
    ("name,price\nchair,£5\n", "cp1252"),
    ("name;ort\nMüller;Köln\n", "cp1252"),
    ("It’s “fine” – really", "cp1252"),
    ("电池的保修期是两年。", "gb18030"),
    ("姓名,金额\n张三,12\n", "gb18030"),
    ("名前,金額\n田中,12\n", "cp932"),
    ("имя,сумма\nИван,12\n", "cp1251"),
]


@pytest.mark.parametrize("times", [1, 300])
@pytest.mark.parametrize(("text", "legacy"), SAMPLES)
def test_a_text_reads_the_same_however_it_was_saved(text, legacy, times):
    for encoding in (legacy, "utf-8", "utf-8-sig", "utf-16", "utf-32"):
        assert decode((text * times).encode(encoding)) == text * times, encoding


@pytest.mark.parametrize(
    "text", ["", "€", "5 °C", "Ã©", "+/v8 hi", "~{ab~}", "\x1b[31mred", "GIF89a é", '<meta charset="cp1252">é']
)
def test_utf8_that_resembles_something_else_is_utf8(text):
    assert decode(text.encode()) == text


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_any_utf8_is_utf8(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(encoding):
    text = "plain words\n" * 30_000 + "Où est le café ?"
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("content_type", "data", "text"),
    [
        ("text/plain; charset=KOI8-R", "да".encode("koi8-r"), "да"),
        ('application/json;charset="Shift_JIS"', '"あ\\n"'.encode("shift_jis"), '"あ\\n"'),
        ("text/plain; charset=utf-8", "é".encode("utf-8-sig"), "é"),
        ("text/plain; charset=binary", "é".encode(), "é"),
        ("text/plain; charset=punycode", b"a-b", "a-b"),
        ("text/plain; charset=windows-874", "สวัสดี".encode("cp874"), "สวัสดี"),
        ("text/plain; charset=iso-8859-8-i", "שלום".encode("iso8859-8"), "שלום"),
        ("text/plain; charset=iso-8859-1", "“5 €”".encode("cp1252"), "“5 €”"),
        ("text/plain; charset=gb2312", "朱镕基".encode("gbk"), "朱镕基"),
        ("text/plain; charset=shift_jis", "①髙橋".encode("cp932"), "①髙橋"),
        ("", "é".encode(), "é"),
    ],
)
def test_a_declared_charset_is_used_if_it_is_one(content_type, data, text):
    assert decode(data, declared_charset(content_type)) == text


def test_a_text_that_is_cut_off_in_a_character_is_refused_with_the_line():
    with pytest.raises(ValueError, match=r"cut off.* at line 2"):
        decode("café\nolé né".encode()[:-1])
