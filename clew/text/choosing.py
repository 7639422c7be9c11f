"""Choosing a page's own lines, by what its site repeats and by the model.

The model alone judges a page whose site has no template. Otherwise:

1. Controls, navigation and teasers for other pages are left out.
2. Text that the site does not repeat is the page's own, wherever it stands.
3. Links and repeated lines are kept where they are part of that text.

Either way a table, a numbered list or a block of code is kept whole or not at all.
"""

import re
from itertools import compress, pairwise

import numpy as np

from clew.text.lines import HEADINGS, Lines, Mask, Numbers
from clew.text.model import chances
from clew.text.template import COMMON, FIXED, SIGNATURE, SITE_WIDE, UNIQUE, Template, repeats_of

LIKELY = 0.4  # a probability of the model's
CONTENT_SHARE = 0.8  # of a page's own text
LABEL_BYTES, NAME_BYTES = 40, 24  # a headline is longer than a person's name
MAX_TEASER_BYTES = 200  # the most text that a teaser has for each link
MAX_IN_FLOW_BYTES = 400  # the most that a site repeats within an article as part of it

_MAIN = "main, [role=main]"
_WHOLES = "table, pre, ol:not(:has(article, footer, form, time))"
_CONTROLS = f"nav, select, dialog, [role=navigation], [role$=dialog], button:not({HEADINGS.replace(',', ' *,')} *)"
_PRICE = re.compile(r"[$€£¥₹] ?\d|\d ?[$€£¥₹]")


def own_lines(lines: Lines, title: str, template: Template) -> Mask:
    chance = chances(lines, title)
    repeats = np.array([repeats_of(line, template) for line in lines.marked])
    repeats[lines.is_heading] = [template.get(line, UNIQUE) for line in compress(lines.marked, lines.is_heading)]
    own = _on_a_site(lines, chance, repeats) if (repeats >= FIXED).any() else _likeliest(lines, chance)
    wholes = lines.blocks(_WHOLES)
    kept, is_mostly_links = lines.total(own * lines.size), 2 * lines.total(lines.linked) > lines.total(lines.size)
    return own | lines.inside(wholes & (kept > is_mostly_links * lines.total(lines.size) / 4))


def _on_a_site(lines: Lines, chance: Numbers, repeats: Numbers) -> Mask:
    is_link, is_heading = lines.is_link, lines.is_heading
    is_repeated = (repeats >= FIXED) | ((repeats >= COMMON) & is_link & ~is_heading)
    is_text = (repeats == UNIQUE) & ~is_link
    is_control = lines.inside(_CONTROLS) & (chance < LIKELY)
    is_out = is_control | ((repeats == SIGNATURE) & ~is_heading)
    is_out |= _teasers(lines, is_text & ~is_out, repeats >= COMMON) | _menus(lines, repeats >= FIXED, is_text)
    is_text &= ~is_out
    in_content = _content(lines, lines.size * ~is_repeated * ~is_out * np.where(is_text, 1, chance), repeats >= FIXED)
    own = is_text | (~is_out & ~is_repeated & (in_content | (chance > LIKELY)))
    if not (own & ~is_heading).any():  # an index that lists what the menu does, or one of many views of a listing
        return np.where(lines.inside(_MAIN) | ((repeats < SITE_WIDE) & (chance > LIKELY)), ~is_control, own)
    above = np.cumsum(own & in_content & (~is_link | is_heading))
    is_within, run = (above > 0) & (above < above[-1]), np.cumsum(own | is_out)
    is_short = np.bincount(run, lines.size * ~own)[run] <= MAX_IN_FLOW_BYTES
    in_flow = is_within & is_short & (~is_link | (repeats < FIXED))
    # What only a section repeats is its kind of content, such as an event's labels, unless it is a header or a footer.
    is_framed = is_within | np.where(above > 0, ~in_content[-1], ~in_content[0])
    of_section = is_framed & (repeats != SITE_WIDE) & (is_short | (chance > LIKELY))
    kept: Mask = own | (in_content & ~is_out & (in_flow | of_section))
    return kept


def _content(lines: Lines, weights: Numbers, is_fixed: Mask) -> Mask:
    """The page's `main`, or else the widest block that has most of its own text and the least of the template."""
    fits = (lines.total(weights) >= CONTENT_SHARE * weights.sum()) & (lines.end - lines.first > 1)
    if (stated := fits & lines.blocks(_MAIN)).any():
        return lines.inside(stated)
    template = lines.total(is_fixed * lines.size)
    return lines.inside(fits & (template <= template[fits].min(initial=np.inf) + LABEL_BYTES))


def _likeliest(lines: Lines, chance: Numbers) -> Mask:
    """The most likely lines, as many as give the best expected F1, and the headline and all code."""
    order = np.argsort(-chance, kind="stable")
    expected = np.cumsum((chance * lines.size)[order]) / (np.cumsum(lines.size[order]) + chance @ lines.size)
    kept: Mask = (chance >= min(chance[order[expected.argmax()]], LIKELY)) | lines.inside("pre")
    # The model doubts a paragraph that is short or a link, although it continues the text before it.
    for at in np.flatnonzero(kept[:-1] & (lines.size[1:] <= LABEL_BYTES)):
        before, block = lines.owners[at : at + 2]
        kept[at + 1] |= block.tag == "p" and block.parent == before.parent
    headlines = np.flatnonzero(lines.inside("h1") & ~lines.is_link)
    kept[headlines[:1]] |= ~kept[headlines].any()
    return kept


def _menus(lines: Lines, is_fixed: Mask, is_text: Mask) -> Mask:
    """Blocks of repeated links above or below the text. A list's or a table's short labels go with its links."""
    links, labels = lines.total(is_fixed & lines.is_link), lines.total(is_text)
    is_prose = ~is_fixed & (lines.is_heading | (lines.size > 2 * LABEL_BYTES))
    above = np.cumsum(np.append(0, is_prose))
    is_at_edge = (above[lines.end] == 0) | (above[lines.first] == above[-1])
    is_menu = (links >= np.maximum(2, labels)) & (3 * links >= lines.end - lines.first)
    return lines.inside(is_menu & is_at_edge & ((labels == 0) | lines.blocks("ul, ol, table:not(:has(thead))")))


def _teasers(lines: Lines, is_text: Mask, is_common: Mask) -> Mask:
    """Headlines or products under a repeated heading, after more of the page's own text: "Related stories"."""
    found, headings = np.zeros_like(is_text), np.flatnonzero(lines.is_heading & ~lines.is_link)
    above = np.cumsum(lines.size * is_text)
    for at, following in pairwise([*headings, len(is_text)]):
        if is_common[at] and lines.is_link[at + 1 : at + 3].any():
            ends = (end for _, _, end in lines.around(lines.owners[at]) if end > at + 1)
            part = slice(at, min(following, next(ends, following)))
            has_headline = (lines.is_heading[part] & (lines.linked[part] > NAME_BYTES)).any()
            has_price = any(len(text) <= LABEL_BYTES and _PRICE.search(text) for text in lines.texts[part])
            most = min(above[at], MAX_TEASER_BYTES * lines.is_link[part].sum())
            found[part] = (has_headline or has_price) and above[part][-1] - above[at] < most
    return found
