import random

import pytest

from clew.models import Kind
from tests.parsing.reading import read

SENTENCES = {
    "english": "The ferry left at 9, and we watched the town grow small behind us.",
    "german": "Die Fähre legte früh ab, und wir sahen die Stadt hinter uns verschwinden.",
    "russian": "Паром отошёл рано утром, и мы смотрели, как город исчезает вдали.",
    "arabic": "غادرت العبارة في الصباح الباكر، وشاهدنا المدينة تختفي خلفنا.",
    "hindi": "नाव सुबह जल्दी निकली और हम शहर को पीछे छूटते देखते रहे।",
    "chinese": "渡轮在2019年5月的清晨出发，我们看着城市在身后渐渐变小。",
    "japanese": "フェリーは朝9時に出発し、私たちは町が小さくなるのを眺めていた。",
    "korean": "배는 아침 일찍 떠났고 우리는 도시가 멀어지는 것을 보았다.",
    "thai": "เรือข้ามฟากออกแต่เช้า และเรามองดูเมืองค่อยๆเล็กลง",
}
chance = random.Random(1)
DUMPS = {
    "numbers": [" ".join(f"{chance.random():.4f}" for _ in range(6)) for _ in range(400)],
    "log": [f"2020-01-02 10:{n % 60}:07 INFO worker-{n} GET /item/{n} status=200" for n in range(400)],
    "word list": ["".join(chance.choices("abcdefgh", k=7)) for _ in range(2_000)],
    "chinese word list": ["城市", "渡轮", "清晨"] * 700,
    "python": [
        "def area(width, height):",
        "    # Both are given in metres",
        "    return max(width * height, 0)",
    ]
    * 99,
    "c under a licence": ["/*", *[SENTENCES["english"]] * 9, "*/", "int one() {", "return 1;", "}"] * 20,
}


@pytest.mark.parametrize("language", SENTENCES)
@pytest.mark.parametrize("repeats", [1, 600])
def test_prose_in_any_script_is_prose(language, repeats):
    sentence = SENTENCES[language]
    assert read(f"{sentence}\n" * repeats, "text/plain").kind is Kind.PROSE
    assert read(f"<p>{sentence}" * repeats).kind is Kind.PROSE
    assert read("<pre>" + f"{sentence}\n" * repeats).kind is Kind.PROSE


@pytest.mark.parametrize("name", DUMPS)
def test_dumps_are_data_as_text_or_inside_pre(name):
    dump = "\n".join(DUMPS[name])
    assert read(dump, "text/plain").kind is Kind.DATA
    assert read(f"<pre>{dump}</pre>").kind is Kind.DATA


@pytest.mark.parametrize("name", DUMPS)
def test_a_dump_served_as_html_with_no_markup_is_data(name):
    assert read("\n".join(DUMPS[name])).kind is Kind.DATA


def test_a_long_table_of_numbers_is_data():
    assert read("<table>" + "<tr><td>12.5<td>1024<td>7" * 400).kind is Kind.DATA


def test_short_pages_and_pages_of_links_are_prose():
    assert read("<p>1 2 3 4 5").kind is Kind.PROSE
    assert read("".join(f"<li><a href={n}>report-{n}.pdf</a>" for n in range(900))).kind is Kind.PROSE
    assert read("Hello, world!", "text/plain").kind is Kind.PROSE


def test_notes_with_some_code_in_them_are_prose():
    assert read((f"{SENTENCES['english']}\n" * 3 + "x = f(y);\n" * 2) * 50, "text/plain").kind is Kind.PROSE
