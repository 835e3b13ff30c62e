"""Classification of a recording's sport."""

import subprocess
import sys
import tomllib

import pytest

from highlightd.service.config import SportRule
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.service.metadata.sport_classifier import classify_sport, find_rule
from highlightd.service.metadata.vocabulary import VOCABULARY_PATH
from highlightd.settings import SPORTS


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        (RecordingMetadata("Anything"), "generic"),
        (RecordingMetadata("Finale", content_codes=(0x43,)), "soccer"),
        (RecordingMetadata("Finale", content_codes=(0x20, 0x44)), "tennis"),
        (RecordingMetadata("MLB: Mets at Cubs", content_codes=(0x45,)), "baseball"),
        (RecordingMetadata("Rugby", content_codes=(0x45,)), "rugby"),
        (RecordingMetadata("Football Focus", content_codes=(0x42,)), "skip"),
        (RecordingMetadata("Tennis Girl", content_codes=(0x10,)), "skip"),
        (RecordingMetadata("Ryder_Cup", content_codes=(0x00, 0xB3, 0xF0)), "golf"),
        (RecordingMetadata("FUSSBALL live"), "soccer"),
        (RecordingMetadata("NFL Football"), "american-football"),
        (RecordingMetadata("Indian Premier League"), "cricket"),
        (RecordingMetadata("Eishockey"), "ice-hockey"),
        (RecordingMetadata("Hockey"), "generic"),
        (RecordingMetadata("Grand Prix", content_codes=(0x47,)), "motorsport"),
        (RecordingMetadata("Table Tennis"), "generic"),
        (RecordingMetadata("Golfito"), "generic"),
        (RecordingMetadata("Evening", genres=("News",)), "skip"),
        (RecordingMetadata("Evening", genres=("Sports magazines",)), "skip"),
        (RecordingMetadata("Evening", genres=("News", "Sports", "Baseball")), "baseball"),
        (RecordingMetadata("Evening", genres=("Live",)), "generic"),
        (RecordingMetadata("Evening", genres=("Sports", "Sports non-event")), "skip"),
        (RecordingMetadata("Evening", genres=("Sports magazines", "Football / Soccer")), "soccer"),
        (RecordingMetadata("Evening", genres=("Sports event", "Sports talk")), "generic"),
        (RecordingMetadata("Kentucky Derby", genres=("Animals", "Horse")), "generic"),
        (RecordingMetadata("PBR Finals", genres=("Western", "Rodeo")), "generic"),
        (RecordingMetadata("Evening", content_codes=(0x10,), sport="golf"), "golf"),
    ],
)
def test_sport_is_derived_from_metadata(metadata, expected):
    assert classify_sport(metadata, b"/golf/x.ts", b"/golf", [], None) == expected


def test_precedence_of_path_configured_sport_and_rules():
    film, rules = (
        RecordingMetadata("Match of the Day 2", content_codes=(0x10,)),
        [SportRule("match of the day*", "soccer")],
    )
    assert classify_sport(RecordingMetadata("x"), b"/srv/Tennis/x.ts", b"/srv", [], None) == "tennis"
    assert classify_sport(RecordingMetadata("Tennis"), b"/srv/x.ts", b"/srv", [], "golf") == "golf"
    assert classify_sport(film, b"/srv/x.ts", b"/srv", [], "golf") == "skip"
    assert classify_sport(film, b"/srv/x.ts", b"/srv", rules, "golf") == "soccer"


def classify(title, *genres, codes=(), subtitle="", path=b"/srv/x.ts"):
    metadata = RecordingMetadata(title, content_codes=codes, genres=genres, subtitle=subtitle)
    return classify_sport(metadata, path, b"/srv", [], None)


TITLES_BY_SPORT = {
    "american-football": "Monday Night Football|Football américain|Futbol americano|Футбол: НФЛ NFL|美式足球"
    "|Американский футбол|Futbol amerykański|Amerikkalainen jalkapallo",
    "athletics": "Leichtathletik-WM|Athlétisme|Лёгкая атлетика|Yleisurheilun EM|世界陸上2027",
    "baseball": "\uff2d\uff2c\uff22|Béisbol|プロ野球中継|Бейсбол|Oakland Athletics at Texas|프로야구",
    "basketball": "Баскетбол|Koszykówka|Basketball-Bundesliga|Bundesliga Basketball|Μπάσκετ|篮球",
    "cricket": "Indian Premier League|The Ashes|क्रिकेट|Крикет|கிரிக்கெட் நேரலை|Ranji Trophy",
    "golf": "Golf|Golf: Irish Open|Live Golf|golf_2027|Australian Open Golf|Гольф|女子ゴルフ|Golf de Ryder Cup",
    "ice-hockey": "Хоккей|Jääkiekko|Hockey sur glace|Hokej|Hokej na lodzie|Champions League Eishockey",
    "motorsport": "Formel 1|Формула 1|Monaco Grand Prix|Fórmula 1|MotoGP",
    "rugby": "Регби|Rugby Champions Cup|Tournoi des 6 Nations|ラグビーW杯",
    "soccer": "Футбол|Piłka nożna|Pilka nozna|サッカー|サッカー日本代表|ｻｯｶｰ|Jalkapallo|Jalkapallon MM"
    "|Fu\u0301tbol|Fu\udcdfball|Frauenfußball-Länderspiel|Fuß\xadball|AFC Wimbledon v Liverpool|ΠΟΔΟΣΦΑΙΡΟ"
    "|كرة القدم|Boxing Day Football|Wimbledon v Liverpool: FA Cup|足球|축구|K리그1|英超|Süper Lig",
    "tennis": "Wimbledon 2027|Теннис|テニス|Damentennis|Tenis ziemny",
    "generic": "Top Gear - VW Golf GTI|Krieg am Golf|Der Golf von Mexiko|Der neue Golf|Premier League Darts"
    "|Handball-Bundesliga|Настольный теннис|Tischtennis|Australian Rules Football|Arsenal v Chelsea|Atletico",
}


@pytest.mark.parametrize(
    ("title", "expected"),
    [(title, sport) for sport, titles in TITLES_BY_SPORT.items() for title in titles.split("|")],
    ids=ascii,
)
def test_title_identifies_the_sport(title, expected):
    assert classify(title) == expected


@pytest.mark.parametrize(
    ("title", "genre", "expected"),
    [
        ("UFC 300", "Mixed martial arts", "generic"),
        ("Judo", "Martial arts", "generic"),
        ("Gala", "Arts martiaux", "generic"),
        ("Gala", "Nature of the unknown", "generic"),
        ("Aachen", "Show jumping", "generic"),
        ("NBA", "Sports : Team sports (excluding football)", "basketball"),
        ("Six Nations", "Sports : Team sports (excluding football)", "rugby"),
        ("Premier League", "Sports : Team sports (excluding football)", "generic"),
        ("NHL", "Mannschaftssport (ohne Fußball)", "ice-hockey"),
        ("AFC Wimbledon v Liverpool", "Football / Soccer", "soccer"),
        ("Wimbledon v Rugby Town", "Sports : Football / Soccer", "soccer"),
        ("Wimbledon v Liverpool", "Football", "soccer"),
        ("NFL: Bills at Jets", "Football", "american-football"),
        ("NHL: Bruins at Jets", "Hockey", "ice-hockey"),
        ("Der neue Golf", "Sport", "golf"),
        ("Final", "Sports : Motor sport", "motorsport"),
        ("Final", "Футбол", "soccer"),
        ("Final", "Sportübertragung / Kultur", "generic"),
        ("Final", "Športový prenos / Správy", "generic"),
        ("Dallas Cowboys at New York Giants", "Football", "american-football"),
    ],
    ids=ascii,
)
def test_genre_text_outranks_the_title(title, genre, expected):
    assert classify(title, genre) == expected


NON_SPORT_GENRES = (
    "Nachrichten|Noticias|Krimi|Leisure hobbies|Leisure hobbies : Motoring|Новости|ニュース|Crime drama|Comédie"
    "|Movie / Drama|News / Current affairs|Show / Game show|Children's / Youth programs|Music / Ballet / Dance"
    "|Arts / Culture (without music)|Social / Political issues / Economics|Education / Science / Factual topics"
    "|Sports : Sports magazines|Sports non-event"
)


@pytest.mark.parametrize("genre", NON_SPORT_GENRES.split("|"), ids=ascii)
def test_non_sport_genre_is_skipped(genre):
    assert classify("Tennis", genre) == "skip"


@pytest.mark.parametrize(
    ("title", "genre", "codes", "expected"),
    [
        ("Tennis", "Golf", (0x43,), "soccer"),
        ("Final", "News", (0x40,), "generic"),
        ("Final", "Football", (0x21,), "skip"),
        ("Final", "Rugby", (0x45,), "rugby"),
        ("Champions League", "", (0x45,), "generic"),
        ("Eishockey", "", (0x49,), "ice-hockey"),
        ("Wimbledon Boxing", "Tennis", (0x4B,), "generic"),
        ("Final", "", (0x45, 0x43), "soccer"),
        ("Final", "News", (0xB3,), "skip"),
    ],
)
def test_content_codes_outrank_genre_text(title, genre, codes, expected):
    assert classify(title, genre, codes=codes) == expected


def test_subtitle_and_path_apply_when_the_title_names_no_sport():
    assert classify("Sportschau live", subtitle="Biathlon und Eishockey", codes=(0x49,)) == "generic"
    assert classify("Sportschau live", subtitle="Fußball: Köln - Mainz") == "soccer"
    assert classify("Tennis", subtitle="Followed by soccer") == "tennis"
    assert classify("x", path=b"/srv/Fu\xdfball/x.ts") == "soccer"
    assert classify("x", path=b"/srv/golf/x.ts") == "golf"


def test_first_matching_rule_applies_even_without_a_sport():
    rules = [SportRule("ko\u0308ln*", programme=2), SportRule("*", "skip")]
    metadata = RecordingMetadata("Tennis")
    assert find_rule(metadata, "/srv/Köln.ts".encode(), rules) is rules[0]
    assert classify_sport(metadata, "/srv/Köln.ts".encode(), b"/srv", rules, None) == "tennis"


def test_vocabulary_covers_exactly_the_built_in_sports():
    assert tomllib.loads(VOCABULARY_PATH.read_text())["sports"].keys() == SPORTS.keys()


def test_ascii_metadata_imports_no_transliteration_and_no_decoder():
    program = (
        "import sys; from highlightd.service.metadata import reader, sport_classifier; path = b'Pilka nozna.ts';"
        "sport = sport_classifier.classify_sport(reader.read_metadata(path), path, b'', [], None);"
        "print(sport, {'anyascii', 'numpy', 'av'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "soccer set()\n"
