"""The character tables of DVB and ATSC strings."""

import pytest

from highlightd.broadcast_text import decode_atsc_text, decode_dvb_text


@pytest.mark.parametrize(
    ("selector", "codec", "text"),
    [
        (b"\x01", "iso8859-5", "Футбол"),
        (b"\x02", "iso8859-6", "كرة القدم"),
        (b"\x03", "iso8859-7", "Ποδόσφαιρο"),
        (b"\x04", "iso8859-8", "כדורגל"),
        (b"\x05", "iso8859-9", "Beşiktaş"),
        (b"\x06", "iso8859-10", "Þór ŋ"),
        (b"\x07", "iso8859-11", "ฟุตบอล"),
        (b"\x09", "iso8859-13", "Žalgiris"),
        (b"\x0a", "iso8859-14", "Pêl-droed ŵ"),
        (b"\x0b", "iso8859-15", "Cœur €"),
        (b"\x10\x00\x01", "iso8859-1", "Köln"),
        (b"\x10\x00\x02", "iso8859-2", "Piłka nożna"),
        (b"\x11", "utf-16-be", "サッカー"),
        (b"\x12", "euc-kr", "축구"),
        (b"\x13", "gb2312", "篮球"),
        (b"\x14", "utf-16-be", "籃球"),
        (b"\x15", "utf-8", "Köln ⚽"),
    ],
    ids=ascii,
)
def test_dvb_selector_chooses_the_character_table(selector, codec, text):
    assert decode_dvb_text(selector + text.encode(codec)) == text


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (
            b"Fu\xfbball K\xc8oln \xa45 Pi\xf8ka no\xc7zna \xcfSibenik \xcbc",
            "Fußball Köln €5 Piłka nożna Šibenik ç",
        ),
        (b"\x86Sky\x87 Sport\x8aHD", "Sky Sport HD"),
        (b"\x11" + "\ue086A\ue087\ue08aB".encode("utf-16-be"), "A B"),
        (b"\x1f\x01\xc3\x7a", ""),
        (b"\x10\x00\x0cA", ""),
        (b"", ""),
    ],
    ids=["default table", "control codes", "two-byte control codes", "compressed", "reserved", "empty"],
)
def test_dvb_text_is_decoded(data, expected):
    assert decode_dvb_text(data) == expected


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"\x02spa\x02\x00\x00\x03F\xfat\x00\x00\x03boleng\x01\x00\x00\x01X", "Fútbol"),
        (b"\x01rus\x01\x00\x04\x03\x13\x3e\x3b", "Гол"),
        (b"\x01kor\x01\x00\x3f\x04" + "축구".encode("utf-16-be"), "축구"),
        (b"\x01eng\x01\x01\xff\x02\x12\x34", ""),
    ],
    ids=["two segments", "unicode page", "utf-16", "compressed"],
)
def test_first_atsc_string_is_decoded(data, expected):
    assert decode_atsc_text(data) == expected
