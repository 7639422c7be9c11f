"""Generated reports against pages for reading, in several languages and layouts."""

import random

import pytest

from clew.models import Kind
from tests.parsing.reading import read

WORDS = {
    "english": "river light morning north market stone garden winter paper harbour window evening forest bridge valley",
    "german": "Fluss Licht morgens über Markt steinig Garten Winter leichte Hafen Fenster abends Wälder Brücke teils",
    "russian": "река свет утром север рынок камень сад зима бумага гавань окно вечером лес мост долина",
    "arabic": "نهر ضوء صباح شمال سوق حجر حديقة شتاء ورق ميناء نافذة مساء غابة جسر وادي",
    "hindi": "नदी रोशनी सुबह उत्तर बाजार पत्थर बगीचा सर्दी कागज बंदरगाह खिड़की शाम जंगल पुल घाटी",
    "japanese": "河川 光線 朝の 北部 市場 石が 庭園 冬は 紙を 港湾 窓に 夕方 森林 橋梁 谷間",
}
DIGITS = {"arabic": "٠١٢٣٤٥٦٧٨٩", "hindi": "०१२३४५६७८९"}


class Writer(random.Random):
    def speak(self, language):
        self.language = language
        self.states = [self.words(count) for count in (1, 2, 4, 5)]
        return self

    def words(self, count):
        return ("" if self.language == "japanese" else " ").join(self.choices(WORDS[self.language].split(), k=count))

    def sentence(self, count=14):
        return self.words(count) + ("。" if self.language == "japanese" else ".")

    def state(self):
        return self.choice(self.states)

    def whole(self, most=99):
        return str(self.randint(0, most))

    def decimal(self):
        return f"{self.uniform(0, 40):.1f}".replace(".", "," if self.language in ("german", "russian") else ".")

    def page(self, rows, layout, paragraphs=0):
        text = [" ".join(self.sentence() for _ in range(5)) for _ in range(paragraphs)]
        if layout == "text":
            body = "\n".join([self.words(4), *text, *("   ".join(row) for row in rows)])
        else:
            menu = "".join(f"<li><a href=/m{n}>{self.words(2)}</a>" for n in range(12))
            table = {
                "table": "<table>" + "".join("<tr><td>" + "<td>".join(row) for row in rows) + "</table>",
                "links": "".join(
                    f"<div><a href=/r>{first}</a><div>{'</div><div>'.join(rest)}</div></div>" for first, *rest in rows
                ),
                "pre": "<pre>" + "\n".join(" | ".join(row) for row in rows) + "</pre>",
            }[layout]
            body = f"<title>{self.words(4)}</title><ul>{menu}</ul><p>{'<p>'.join(text)}</p>{table}<p>{self.sentence(9)}"
        body = body.translate(str.maketrans("0123456789", DIGITS.get(self.language, "0123456789")))
        return read(body, "text/plain" if layout == "text" else "text/html")


REPORTS = {
    "weather": lambda w, n: [f"{n % 24:02}:00", w.state(), f"{w.decimal()} °C", f"{w.whole()} %", f"{w.whole()} km/h"],
    "league": lambda w, n: [w.words(3), *(w.whole(38) for _ in range(7))],
    "tests": lambda w, n: [w.words(5), w.state(), w.whole(9), f"{w.decimal()} s"],
    "coverage": lambda w, n: [f"src/part_{n}/main.py", w.whole(900), w.whole(), f"{w.whole()}%"],
    "server": lambda w, n: [f"2021-03-{n % 28 + 1:02}", w.state(), w.whole(90_000), f"{w.decimal()} MB"],
    "stock": lambda w, n: [w.words(4), f"AB-{w.whole(999)}", w.whole(), f"€{w.decimal()}"],
    "science": lambda w, n: [w.words(2), f"{w.random():.2e}", f"{w.random():.0e}"],
    "sensor": lambda w, n: [f"{n % 24:02}:30", f"{w.state()} t={w.decimal()} p={w.decimal()}"],
    "forecast": lambda w, n: [f"{w.states[0]} {n}", w.state(), f"{w.states[1]} {w.whole()} mm", f"{w.whole()}%"],
}
READING = {
    "staff": lambda w, n: [w.words(3), w.state(), w.whole(999), f"+44 20 7946 0{n:03}", f"p{n}@site.test"],
    "glossary": lambda w, n: [w.words(1), w.sentence(8)],
    "timetable": lambda w, n: [f"{n % 12 + 8}:00", f"{n % 12 + 8}:45", w.words(4), w.sentence(9), w.whole()],
    "poem": lambda w, n: [w.words(6), str(n)],
    "news": lambda w, n: [w.words(6), f"2021-03-{n % 28 + 1:02}"],
    "contents": lambda w, n: [f"{n // 9}.{n % 9} {w.words(5)}", w.whole(400)],
    "bill of fare": lambda w, n: [w.words(3), w.words(8), f"${w.decimal()}"],
}
LAYOUTS = ("table", "links", "pre", "text")


def kinds(row, sizes, layouts=LAYOUTS, paragraphs=0):
    found = {}
    for language in WORDS:
        for layout in layouts:
            for size in sizes:
                writer = Writer(size).speak(language)
                rows = [row(writer, n) for n in range(size)]
                found[language, layout, size] = writer.page(rows, layout, paragraphs).kind
    return found


@pytest.mark.parametrize("name", REPORTS)
def test_figures_with_a_few_words_in_each_row_are_data(name):
    assert [case for case, kind in kinds(REPORTS[name], (30, 300)).items() if kind is not Kind.DATA] == []


@pytest.mark.parametrize("name", READING)
def test_lists_that_are_for_reading_are_prose(name):
    layouts = LAYOUTS[:2] if name == "staff" else LAYOUTS  # as bare text it has no running words
    assert [case for case, kind in kinds(READING[name], (20, 60), layouts).items() if kind is not Kind.PROSE] == []


@pytest.mark.parametrize("name", REPORTS)
def test_an_article_with_a_table_is_prose(name):
    assert [case for case, kind in kinds(REPORTS[name], (30,), paragraphs=4).items() if kind is not Kind.PROSE] == []


@pytest.mark.parametrize("layout", ["table", "links"])
def test_paragraphs_make_an_article_though_the_sample_misses_them(layout):
    writer = Writer(1).speak("english")
    rows = [REPORTS["tests"](writer, n) for n in range(600)]
    assert writer.page(rows, layout).kind is Kind.DATA
    assert writer.page(rows, layout, paragraphs=3).kind is Kind.PROSE


def test_one_sentence_filled_in_with_figures_again_and_again_is_a_report():
    rows = (f"<li>Station {n} recorded {n * 1.37:.1f} mm of rain and {n % 9}.5 hours of sun." for n in range(40))
    assert read("".join(rows)).kind is Kind.DATA


def test_race_results_are_data():
    writer = Writer(1).speak("english")
    rows = [[str(n), writer.words(3), writer.state(), f"1:{n % 60:02}:{n * 7 % 60:02}"] for n in range(80)]
    assert writer.page(rows, "table").kind is Kind.DATA


@pytest.mark.parametrize(
    "row",
    [
        "<tr><td><a href=/{n}>{name}</a><td>${n}.99<td>Add to basket",
        "<tr><td><a href=/{n}>{name}</a><td>{n}<td>{n}7<td>2021-03-04 10:22",
        "<tr><td><a href=/{n}>{name}.pdf</a><td>2021-03-04 10:22:07<td>{n}K",
        "<tr><td><a href=/{n}><h3>{name}</h3><p>${n}.99<p>4.5<p>{n} kg</a>",
        "<tr><td>{n}<td>10/4<td>{name}<td>Section {n}.2",
        "<tr><td>{n}, 10/4, {name}, Ch. {n}.2",
        "<tr><td>{name}<td>Exercises: 7, 14, 18, 20, 25, {n}",
    ],
    ids=["shop", "forum", "folder", "cards", "syllabus", "syllabus in lines", "exercises"],
)
def test_an_index_or_a_syllabus_is_prose(row):
    writer = Writer(1).speak("english")
    assert read("<table>" + "".join(row.format(n=n, name=writer.words(3)) for n in range(60))).kind is Kind.PROSE


def test_a_box_of_facts_is_no_report():
    assert set(kinds(REPORTS["stock"], (6,), LAYOUTS[:2]).values()) == {Kind.PROSE}
