"""Sanitizing, folding and comparing names."""

import pytest

from highlightd.text import contains_name, decode_text, fold_text, is_same_name, make_printable

SCOTTISH_FLAG = "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


@pytest.mark.parametrize(
    "title", ["Fuß\xadball", "نیم\u200cوقت", "\u26f9\u200d\u2640", SCOTTISH_FLAG], ids=ascii
)
def test_format_characters_of_a_spelling_are_kept(title):
    assert make_printable(title) == title


def test_control_characters_overrides_and_invalid_bytes_are_replaced():
    assert make_printable("a\n\u2028\x1b\x9b\u202eb") == "a  \ufffd\ufffd\ufffdb"
    assert make_printable(b"K\xf6ln") == "K\ufffdln"


def test_only_invalid_bytes_are_decoded_as_windows_1252():
    assert decode_text("München".encode() + b" \x96 K\xf6ln") == "München \u2013 Köln"


@pytest.mark.parametrize(
    "text", ["1. FC Köln", "1_fc_KO\u0308LN", "\uff11 \uff26\uff23 Kö\xadln", b"1.FC K\xf6ln"]
)
def test_spellings_fold_to_the_same_words(text):
    assert fold_text(text) == "1 fc koln"


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        *[
            (f"Fussball_ {form}-1.ts", "Fußball: Köln", True)
            for form in ("Köln", "Koln", "Koeln", "K?ln", "K_ln")
        ],
        ('K"oln2027-01-08', "Köln", True),
        (b"K\xf6ln", "Köln", True),
        ("??????.ts", "Футбол", True),
        ("Futbol.ts", "Футбол", True),
        ("?????.ts", "Футбол", False),
        ("Kiln", "Köln", False),
        ("K?ln", "Koln", False),
        ("Kolner Dom", "Köln", False),
        ("Newsnight", "News", False),
        ("anything", "...", False),
        ("?" * 200, "ö" * 100 + "x", False),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_name_is_found_as_whole_words(text, name, expected):
    assert contains_name(text, name) is expected


def test_same_name_is_symmetric_and_covers_the_whole_text():
    assert (
        is_same_name("K?ln!", "Köln") and is_same_name("Köln", "K?ln") and is_same_name("BBC1 HD", "bbc 1 hd")
    )
    assert not is_same_name("Match of the Day", "Match of the Day Live")
    assert not is_same_name("", "")
