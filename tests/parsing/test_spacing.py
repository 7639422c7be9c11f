import random
import re

from clew.parsing.spacing import BREAK, CLOSE, OPEN, collapse_lines, collapse_marked

PIECES = ["a", "é", "\ufdcf", "\ufb01", "©", " ", " ", "\t", "\n", "\r", "\xa0", "\xad", "\x02", "\x7f"]


def slowly(text, line_ends):
    """One gap at a time."""
    text, inside = re.sub("[\xad\x02\x7f]", "", text), False

    def rewritten(gap):
        nonlocal inside
        marks, was_inside = re.findall(f"[{OPEN}{CLOSE}]", gap[0]), inside
        inside = marks[-1] == OPEN if marks else inside
        parting = "\n" if set(gap[0]) & set(line_ends) else " " if len(marks) < len(gap[0]) else ""
        return "\x03" * bool(marks and was_inside) + parting + "\x02" * bool(marks and inside)

    return re.sub(f"[ \t\n\r\xa0{BREAK}{OPEN}{CLOSE}]+", rewritten, text).strip().encode()


def test_collapsing_many_marked_texts_at_once_agrees_with_one_gap_at_a_time():
    chance = random.Random(0)

    def stretch():
        return "".join(chance.choices([*PIECES, BREAK], k=chance.randrange(4)))

    for _ in range(300):
        texts = [
            stretch() + "".join(f"{OPEN}{stretch()}{CLOSE}{stretch()}" for _ in range(chance.randrange(4)))
            for _ in range(chance.randrange(6))
        ]
        assert collapse_marked([text.encode() for text in texts]) == [slowly(text, BREAK) for text in texts]


def test_collapsing_lines_agrees_with_one_gap_at_a_time():
    chance = random.Random(0)
    for _ in range(1000):
        text = "".join(chance.choices(PIECES, k=chance.randrange(9)))
        assert collapse_lines(text.encode()) == slowly(text, "\n\r")


def test_stray_marks_cost_their_own_page_its_links_and_no_other():
    texts = [f"a {OPEN}b", f"c{CLOSE} d", f"{OPEN}e{CLOSE}"]
    assert collapse_marked([text.encode() for text in texts]) == [b"a b", b"c d", b"\x02e\x03"]
