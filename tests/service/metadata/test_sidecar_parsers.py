"""Parsing of DVR sidecar contents."""

from contextlib import suppress

import pytest
from hypothesis import given

from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.service.metadata.sidecar_parsers import (
    MalformedSidecarError,
    parse_eit,
    parse_enigma2_meta,
    parse_nfo,
    parse_vdr_info,
)
from tests.service.metadata.samples import (
    EDITS,
    EIT,
    ENIGMA2_META,
    FUZZ_SETTINGS,
    NFO,
    VDR_INFO,
    apply_edits,
    assert_printable_and_storable,
)

SAMPLE_BY_PARSER = {
    parse_vdr_info: VDR_INFO.encode(),
    parse_enigma2_meta: ENIGMA2_META.encode(),
    parse_nfo: NFO.encode(),
    parse_eit: EIT,
}


@pytest.mark.parametrize(
    "convert_text", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["unix", "windows"]
)
@pytest.mark.parametrize(
    ("parse_sidecar", "text", "expected"),
    [
        (parse_vdr_info, VDR_INFO, RecordingMetadata("Fußball", "Das Erste HD", 1780164900, (0x40, 0x43))),
        (
            parse_enigma2_meta,
            ENIGMA2_META,
            RecordingMetadata("The Open", "BBC Two", 1784458800, subtitle="Day four"),
        ),
        (parse_nfo, NFO, RecordingMetadata("Mets & Cubs", genres=("Sports",))),
    ],
    ids=["vdr", "enigma2", "jellyfin"],
)
def test_text_sidecar_is_parsed(parse_sidecar, text, expected, convert_text):
    assert parse_sidecar(convert_text(text).encode()) == expected


@pytest.mark.parametrize(
    "content",
    [
        "<movie><title>Fußball</title><genre>Sport</genre></movie>\nhttps://example.org/?a=1&b=<2>".encode(),
        "https://example.org/?a=1&b=2\n<movie><title>Fußball</title><genre>Sport</genre></movie>".encode(),
        "<?xml version='1.0'?><e><title>Fußball</title></e>\n<?xml version='1.0'?><e><title>2</title>"
        "<genre>Sport</genre></e>".encode(),
        "<!DOCTYPE e><e><title>Fußball</title><genre>Sport</genre></e><e><title>Unclosed".encode(),
        "<e><title>Fußball</title><genre>Sport</genre></e>".encode("latin-1"),
        "<?xml version='1.0' encoding='UTF-16'?><e><title>Fußball</title><genre>Sport</genre></e>".encode(
            "utf-16"
        ),
        "<?xml version='1.0' encoding='cp850'?><e><title>Fußball</title><genre>Sport</genre></e>".encode(
            "cp850"
        ),
    ],
    ids=["trailing link", "leading link", "two roots", "truncated", "latin-1", "utf-16", "declared encoding"],
)
def test_nfo_variants_give_title_and_genre(content):
    assert parse_nfo(content) == RecordingMetadata("Fußball", genres=("Sport",))


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_vdr_info_has_a_subtitle_in_either_encoding(encoding):
    metadata = parse_vdr_info("T Länderspiel\nS Fußball\n".encode(encoding))
    assert metadata == RecordingMetadata("Länderspiel", subtitle="Fußball")


def test_exponential_entity_expansion_is_rejected():
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    document = f'<!DOCTYPE m [<!ENTITY e0 "goal">{entities}]><m><title>&e9;</title></m>'
    with pytest.raises(MalformedSidecarError):
        parse_nfo(document.encode())


@pytest.mark.parametrize("parse_sidecar", SAMPLE_BY_PARSER, ids=lambda parser: parser.__name__)
@FUZZ_SETTINGS
@given(edits=EDITS)
def test_corrupt_sidecar_gives_printable_text_or_is_rejected(parse_sidecar, edits):
    with suppress(MalformedSidecarError):
        assert_printable_and_storable(parse_sidecar(apply_edits(SAMPLE_BY_PARSER[parse_sidecar], edits)))


@pytest.mark.parametrize(
    "title",
    [b"Brighton & Hove", b"Brighton &amp; Hove", b"Brighton &#38; Hove", b"<![CDATA[Brighton & Hove]]>"],
)
def test_nfo_may_have_unescaped_ampersands_and_html_entities(title):
    metadata = parse_nfo(
        b"<movie><plot>a&nbsp;b</plot><title>%s</title><genre>Soccer</genre></movie>" % title
    )
    assert (metadata.title, metadata.genres) == ("Brighton & Hove", ("Soccer",))
