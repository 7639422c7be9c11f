"""Choosing the lines that are a page's own, by what its site repeats and by its structure.

1. Set aside what the markup itself calls navigation, sidebars, footers and controls.
2. Find the content: the page's `main`, or else the element with the most unique text and the least template.
3. Keep its unique lines, and those repeated ones that are part of the flow, such as headings, labels and code.

A page's result never depends on the other pages of its batch.
"""

import numpy as np

from clew.text.lines import Lines, Mask, Numbers
from clew.text.template import COMMON, FIXED, UNIQUE

# What a byte adds to an element's claim to be the content.
UNIQUE_WEIGHT, LINK_WEIGHT, COMMON_WEIGHT, MENU_WEIGHT, LANDMARK_WEIGHT, TEMPLATE_WEIGHT = 20, 3, 4, -6, -4, -20
CONTENT_SHARE = 0.6  # of a page's own unlinked text, that the content must hold
MAIN_SHARE = 0.5  # the same for a `main` element to be believed
WRAPPER_SHARE = 0.8  # a landmark with more was left unclosed, or is misused

PASSAGE_BYTES = 200  # of unlinked text, which is then more than a caption or a date
LABEL_BYTES = 40
MENU_ITEM_BYTES = 30
IN_FLOW_BYTES = 400  # the most template that can stand within an article as part of it

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_CONTAINERS = ("div", "section", "article", "main", "form", "table", "tr", "td", "blockquote")


def own_lines(lines: Lines, repeats: Numbers, is_title: Mask, is_pager: Mask) -> Mask:
    """`repeats` says how often the site has each line. `is_pager` marks links with arrows, as to the next post."""
    size, linked = lines.size * ~is_title, lines.linked
    is_link, is_heading = 2 * linked > size, lines.inside(*HEADINGS)
    is_template = (repeats == FIXED) | ((repeats == COMMON) & is_link & ~is_heading)
    plain = (size - linked) * ~is_template
    set_aside = _landmarks(lines, plain, is_link) | is_title
    candidate = ~is_template & ~set_aside
    plain *= candidate
    has_passage = lines.on_page(plain) >= PASSAGE_BYTES

    # With no template to go by, short links are taken for a menu.
    is_menu = is_link & (size <= MENU_ITEM_BYTES) & has_passage & (lines.on_page(is_template) == 0)
    weights = np.select(
        [set_aside, is_template, repeats == COMMON, is_menu],
        [LANDMARK_WEIGHT * size, TEMPLATE_WEIGHT * size, COMMON_WEIGHT * size, MENU_WEIGHT * size],
        UNIQUE_WEIGHT * plain + LINK_WEIGHT * linked,
    )
    content, is_stated = _content(lines, weights, plain, size * candidate)
    own: Mask = candidate & content

    h1 = lines.inside("h1") & candidate
    body = own & (~is_link | is_heading)
    is_within = (lines.before(body) > 0) & (lines.before(body) < lines.on_page(body))
    above_h1 = (lines.before(h1) == 0) & (lines.on_page(h1) > 0) & ~is_heading
    own &= ~(is_link & has_passage & ~is_within & (above_h1 | is_pager))
    own &= ~_current_menu_items(lines, own & ~is_heading, is_template & is_link)
    own |= _in_flow(lines, is_template & content & ~set_aside, repeats, is_within)
    own |= is_heading & ~is_link & content & ~set_aside & lines.ahead(own)

    outside = lines.runs(candidate & ~content & ~is_stated & (repeats == UNIQUE))
    passages = outside.cover(outside.total(plain) >= np.maximum(PASSAGE_BYTES, outside.total(linked)))
    own |= passages | (h1 & ~is_link & (repeats == UNIQUE))
    return own


def _landmarks(lines: Lines, plain: Numbers, is_link: Mask) -> Mask:
    """The lines that the markup says are no content."""
    elements, page = lines.elements, lines.element_page
    in_main = lines.inside("main", "article")
    # An article has its own header, and its asides are notes, unless they are links or have headings as widgets do.
    is_note = lines.are("aside") & (elements.total(lines.inside(*HEADINGS)) == 0)
    is_note &= 2 * elements.total(lines.linked) < elements.total(lines.size)
    is_inner = in_main.take(elements.first) & (lines.are("header") | is_note)
    is_heading_only = lines.are("header") & (elements.total(is_link) == 0) & (elements.total(lines.inside("h1")) > 0)
    landmarks = lines.are("nav", "aside", "header", "footer", "dialog") & ~is_inner & ~is_heading_only

    held, whole = elements.total(plain), lines.pages.total(plain).take(page)
    main_lines = lines.pages.total(in_main).take(page)
    wraps_main = (elements.total(in_main) == main_lines) & (elements.end - elements.first > main_lines)
    is_wrapper = (held > WRAPPER_SHARE * whole) & (held >= PASSAGE_BYTES) & ((main_lines == 0) | wraps_main)
    in_heading = lines.inside(*HEADINGS)  # where a button only folds the section
    return elements.cover(landmarks & ~is_wrapper) | (lines.inside("button", "select") & ~in_heading)


def _content(lines: Lines, weights: Numbers, plain: Numbers, own_size: Numbers) -> tuple[Mask, Mask]:
    """The lines of each page's content, and the lines of the pages that state where it is."""
    elements, page = lines.elements, lines.element_page
    held, whole = elements.total(plain), lines.pages.total(plain).take(page)
    is_main = lines.are("main") & (elements.total(own_size) > 0)
    is_main &= (held >= MAIN_SHARE * whole) | (whole - held < PASSAGE_BYTES)
    is_stated = np.bincount(page[is_main], minlength=len(lines.has_layout)) > 0

    fits = lines.are(*_CONTAINERS) & ((held >= CONTENT_SHARE * whole) | (whole - held < LABEL_BYTES))
    scores = np.where(fits, elements.total(weights), np.iinfo(np.intp).min)
    bodies = np.flatnonzero(np.diff(page, prepend=-1))
    best = np.flatnonzero(scores == np.maximum.reduceat(scores, bodies).take(page))
    best = best[np.diff(page.take(best), prepend=-1) > 0]  # of those that tie, the outermost
    content = elements.cover(is_main) | elements.cover(best[~is_stated])

    for at in np.flatnonzero(~lines.has_layout):
        stretch = slice(lines.pages.first[at], lines.pages.end[at])
        content[stretch] = _best_stretch(weights[stretch])
    return content, is_stated.take(lines.page)


def _best_stretch(weights: Numbers) -> Mask:
    """For a page whose elements are not known: the run of lines with the greatest weight."""
    sums = np.append(0, np.cumsum(weights))
    end = int(np.argmax(sums - np.minimum.accumulate(sums)))
    chosen = np.zeros(len(weights), np.bool_)
    chosen[np.argmin(sums[: end + 1]) : end] = True
    return chosen


def _current_menu_items(lines: Lines, own: Mask, is_menu: Mask) -> Mask:
    """A menu shows the page that one is on without a link, which makes that line unique."""
    return own & (lines.size <= MENU_ITEM_BYTES) & lines.behind(is_menu) & lines.ahead(is_menu) & lines.inside("li")


def _in_flow(lines: Lines, template: Mask, repeats: Numbers, is_within: Mask) -> Mask:
    """The repeated lines of the content that belong to it: code, and short passages between lines of its own."""
    elements, runs = lines.elements, lines.runs(template)
    is_code, in_table = lines.inside("pre"), lines.inside("td", "th")
    is_widget = lines.are("div", "section", "form") & (elements.total(~template) == 0)
    size, in_widget = runs.total(lines.size * ~is_code), runs.total(elements.cover(is_widget) & ~is_code) > 0
    is_text = 2 * runs.total(lines.linked) <= size
    is_short = (size <= LABEL_BYTES) | ((size <= IN_FLOW_BYTES) & ~in_widget)
    between = runs.cover((is_text & is_short) | (runs.total(repeats == FIXED) == 0)) & is_within

    rows = lines.are("tr") & (elements.total(~template) > 0) & (elements.total(lines.size * template) <= LABEL_BYTES)
    return template & (between | (is_code & is_within) | (in_table & elements.cover(rows)))
