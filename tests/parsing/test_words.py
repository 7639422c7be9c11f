import random
import unicodedata

import pytest

from clew.parsing.words import count_words, words_of


def slow_words(text):
    text = unicodedata.normalize("NFC", text.replace("\x02", "").replace("\x03", "")).replace("’", "'")
    found = [""]
    for at, character in enumerate(text):
        word = found[-1]
        if (
            character.isalpha()
            or character.isdecimal()
            or (word and unicodedata.category(character).startswith("M"))
            or (character == "'" and word and not word[-1].isdecimal() and text[at + 1 : at + 2].isalpha())
        ):
            found[-1] += character
        else:
            found.append("")
    return [unicodedata.normalize("NFC", word.casefold()) for word in found if word]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t 'quote' the dogs' rock'n'roll", "don't quote the dogs rock'n'roll"),
        ("1990's a''b x'1", "1990 s a b x 1"),
        ("snake_case well-known 3.14 CS121", "snake case well known 3 14 cs121"),
        ("Cafe\u0301 STRASSE Straße ΟΔΟΣ", "café strasse strasse οδοσ"),
        ("हिन्दी भाषा، العربية", "हिन्दी भाषा العربية"),
        ("love ❤\ufe0f you—always", "love you always"),
        ("我们在北京学习Python语言", "我们 在 北京 学习 python 语言"),
        ("そのパッケージの説明", "その パッケージ の 説明"),
        ("ภาษาไทยเป็นภาษา", "ภาษา ไทย เป็น ภาษา"),
        ("un\x02link\x03ed", "unlinked"),
        ("", ""),
    ],
)
def test_words_follow_the_definition(text, expected):
    assert words_of(text.encode()).decode().split() == expected.split()


def test_the_fast_path_agrees_with_the_obvious_one():
    chance = random.Random(1)
    alphabet = "abIZ09''’   \n_-.=\x02\x03éßİΣǰ한क\u093f\u0301\u0307\u0338\ufe0f٣²—\xa0😀"
    for _ in range(10_000):
        text = "".join(chance.choices(alphabet, k=chance.randrange(25)))
        found = words_of(text.encode())
        assert found.decode().split() == slow_words(text), ascii(text)
        assert count_words(found) == len(slow_words(text))


def test_a_long_text_in_another_script_keeps_every_word():
    assert words_of(("Слово, " * 5_000).encode()).decode().split() == ["слово"] * 5_000


def test_line_ends_stay_between_words():
    lines = words_of("One, two\nÉté à\nÇa\n—\nend".encode()).decode().split("\n")
    assert [line.split() for line in lines] == [["one", "two"], ["été", "à"], ["ça"], [], ["end"]]
