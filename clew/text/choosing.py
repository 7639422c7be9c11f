"""Choosing the lines that are a page's own, by what its site repeats and by its structure.

1. Set aside what the markup itself calls navigation, sidebars, footers and controls.
2. Find the content: the page's `main`, or else the element with the most unique text and the least template.
3. Keep its unique lines, and those repeated ones that are part of it, such as headings, labels and code.

A page's result never depends on the other pages of its batch.
"""

import numpy as np

from clew.text.lines import Lines, Mask, Numbers
from clew.text.template import COMMON, FIXED, FREQUENT_LINK, SIGNATURE, SITE_WIDE, UNIQUE

# What a byte adds to an element's claim to be the content.
UNIQUE_WEIGHT, LINK_WEIGHT, COMMON_WEIGHT = 20, 6, 4
LABEL_WEIGHT, DOUBT_WEIGHT, TEMPLATE_WEIGHT = -2, -5, -20
CONTENT_SHARE = 0.6  # of a page's own text, that the content must hold
MAIN_SHARE = 0.5  # the same for a `main` element to be believed
WRAPPER_SHARE = 0.8  # a landmark with more was left unclosed, or is misused
SLACK_SHARE = 0.1  # of a page's template, that the content may take in by being a wider element

PASSAGE_BYTES = 200  # of unlinked text, which is then more than a caption or a date
LABEL_BYTES = 40
IN_FLOW_BYTES = 400  # the most template that can stand within an article as part of it
MENU_LINES = 3
MIN_TEASERS = 2
NAME_BYTES = 24  # a headline is longer than a person's name
SENTENCE_BYTES = 100
BAR_LINES, BAR_LINKS = 12, 2

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_CONTAINERS = ("div", "section", "article", "main", "form", "table", "tr", "td", "blockquote")


def own_lines(lines: Lines, repeats: Numbers, is_title: Mask, is_pager: Mask) -> Mask:
    """`repeats` says how often the site has each line. `is_pager` marks links with arrows, as to the next post."""
    is_frequent = repeats == FREQUENT_LINK
    repeats = np.where(is_frequent, COMMON, repeats)
    size, linked = lines.size * ~is_title, lines.linked
    is_link, is_heading, is_short = 2 * linked > size, lines.inside(*HEADINGS), size <= LABEL_BYTES
    is_template = (repeats >= FIXED) | ((repeats == COMMON) & is_link & ~is_heading)
    plain = (size - linked) * ~is_template
    set_aside = _landmarks(lines, plain, is_link, is_heading) | _forms(lines, repeats == UNIQUE) | is_title
    set_aside |= (repeats == SIGNATURE) & ~is_heading & ~lines.inside("pre", "td")
    set_aside |= _bars(lines, (repeats >= FIXED) & is_link, ~is_template & ~set_aside, is_heading)
    set_aside |= _teasers(lines, plain * ~set_aside, repeats >= FIXED, is_link, is_heading) | _line_numbers(lines)
    candidate = ~is_template & ~set_aside
    plain *= candidate
    has_passage = lines.on_page(plain) >= PASSAGE_BYTES

    # With no template to go by, short links are taken for a menu.
    is_menu = is_link & is_short & ~is_heading & has_passage & (lines.on_page(is_template) == 0)
    is_label = is_template & is_short & ~is_link & (repeats < SITE_WIDE)
    weights = size * np.select(
        [set_aside, is_label, is_template & (repeats == COMMON), is_template, repeats == COMMON, is_menu, is_link],
        [DOUBT_WEIGHT, LABEL_WEIGHT, DOUBT_WEIGHT, TEMPLATE_WEIGHT, COMMON_WEIGHT, DOUBT_WEIGHT, LINK_WEIGHT],
        UNIQUE_WEIGHT,
    )
    content, is_stated = _content(lines, weights, plain, size * candidate)
    own: Mask = candidate & content

    h1 = lines.inside("h1") & candidate
    body = own & (~is_link | is_heading | ~has_passage)
    body_above = lines.before(body)
    is_after = body_above == lines.on_page(body)
    is_within = (body_above > 0) & ~is_after
    above_h1 = (lines.before(h1) == 0) & (lines.on_page(h1) > 0) & ~is_heading
    own &= ~(is_link & has_passage & ~is_within & (above_h1 | is_pager))
    # A menu shows the page that one is on without a link, which makes that line unique.
    in_menu = lines.behind(is_template & is_link) & lines.ahead(is_template & is_link) & lines.inside("li")
    own &= ~(in_menu & is_short & ~is_heading)

    repeated = is_template & content & ~set_aside
    # Content with no template beyond one of its ends may have taken in the header or the footer there.
    frame = ~content & (is_template | set_aside) & ~is_title
    frame_above, frame_below = lines.before(frame), lines.on_page(frame) - lines.before(frame)
    is_framed = np.where(is_within, frame_above + frame_below, np.where(is_after, frame_below, frame_above)) > 0
    own |= _in_flow(lines, own, repeated, repeats, is_within)
    of_section = repeated & is_framed & (repeats < SITE_WIDE) & ~(is_frequent & is_after)
    own |= _of_section(lines, of_section, repeats, is_link, is_within)
    own |= lines.also_among(repeated & is_stated & is_link, ~content & is_template)  # an index lists what the menu does
    own |= is_heading & (is_framed | ~is_link) & repeated & lines.ahead(own)

    outside = lines.runs(candidate & ~content & ~is_stated & (repeats == UNIQUE))
    own |= outside.cover(outside.total(plain) >= np.maximum(PASSAGE_BYTES, outside.total(linked)))
    # Text that goes on from the content, with no template or link between, is part of it. So is that under the h1.
    is_text = candidate & ~is_link & (repeats == UNIQUE) & (lines.on_page(is_template) > 0)
    texts = lines.runs(is_text)
    own |= texts.cover(texts.total((content & ~is_stated) | h1) > 0) | (is_text & is_heading & lines.ahead(content))
    # Where there is a template, an h1 that is not in it is the page's, even in the site's header.
    own |= (h1 | (lines.inside("h1") & (lines.on_page(is_template) > 0))) & ~is_link & (repeats == UNIQUE)
    return own


def _landmarks(lines: Lines, plain: Numbers, is_link: Mask, is_heading: Mask) -> Mask:
    """The lines that the markup says are no content."""
    elements, page = lines.elements, lines.element_page
    in_main = lines.inside("main", "article")
    # An article has its own header, and its asides are notes, unless they are links or have headings as widgets do.
    is_note = lines.are("aside") & (elements.total(is_heading) == 0)
    is_note &= 2 * elements.total(lines.linked) < elements.total(lines.size)
    is_inner = in_main.take(elements.first) & (lines.are("header") | is_note)
    is_inner |= lines.are("header") & lines.inside("section").take(elements.first) & (elements.total(is_link) == 0)
    is_inner |= lines.are("footer") & lines.inside("blockquote", "figure").take(elements.first)  # it names the source
    is_headline = lines.are("header") & (elements.total(is_link) == 0) & (elements.total(lines.inside("h1")) > 0)
    landmarks = lines.are("nav", "aside", "header", "footer", "dialog") & ~is_inner & ~is_headline

    held, whole = elements.total(plain), lines.pages.total(plain).take(page)
    main_lines = lines.pages.total(in_main).take(page)
    wraps_main = (elements.total(in_main) == main_lines) & (elements.end - elements.first > main_lines)
    is_wrapper = (held > WRAPPER_SHARE * whole) & (held >= PASSAGE_BYTES) & ((main_lines == 0) | wraps_main)
    is_control = lines.inside("button", "select") & ~is_heading  # in a heading, a button only folds its section
    return elements.cover(landmarks & ~is_wrapper) | is_control


def _forms(lines: Lines, is_unique: Mask) -> Mask:
    """The forms that other pages have too, as for comments, each with the box and heading around it."""
    elements = lines.elements
    is_shared = elements.total(is_unique) == 0
    in_form = elements.cover(lines.are("form") & is_shared)
    return elements.cover(lines.are("form", "div", "section") & is_shared & (elements.total(in_form) > 0))


def _bars(lines: Lines, is_fixed_link: Mask, is_own: Mask, is_heading: Mask) -> Mask:
    """Small boxes of repeated links above or below all the text, such as "Prev, Up, Next" with their titles."""
    elements = lines.elements
    is_text = is_own & (is_heading | (lines.size > SENTENCE_BYTES))
    above, in_all = lines.before(is_text).take(elements.first), lines.on_page(is_text).take(elements.first)
    is_at_edge = (in_all > 0) & (elements.total(is_text) == 0) & ((above == 0) | (above == in_all))
    is_at_edge &= elements.total(is_own) > 0
    count, links = elements.end - elements.first, elements.total(is_fixed_link)
    return elements.cover(is_at_edge & (count <= BAR_LINES) & (links >= BAR_LINKS) & (3 * links >= count))


def _teasers(lines: Lines, plain: Numbers, is_fixed: Mask, is_link: Mask, is_heading: Mask) -> Mask:
    """A box that follows an `article`, with a repeated heading over linked headlines: "Related stories"."""
    elements = lines.elements
    headlines, held = elements.total(is_heading & is_link), elements.total(plain)
    is_box = lines.are("div", "section") & (is_heading & is_fixed & ~is_link).take(elements.first)
    is_box &= (headlines >= MIN_TEASERS) & (elements.total(is_heading) == headlines + 1)
    is_box &= elements.total(lines.linked * is_heading) > NAME_BYTES * headlines  # or they head readers' comments
    article_above = lines.before(plain * lines.inside("article")).take(elements.first)
    is_box &= (article_above >= np.maximum(PASSAGE_BYTES, held)) & (held <= PASSAGE_BYTES * headlines)
    return elements.cover(is_box)


def _line_numbers(lines: Lines) -> Mask:
    """The numbers that a highlighter puts in a cell beside code."""
    elements, is_code = lines.elements, lines.inside("pre")
    count = elements.end - elements.first
    is_column = lines.are("td") & (elements.total(is_code) == count) & (elements.total(lines.size) <= 4 * count)
    is_column &= lines.ahead(is_code).take(elements.end - 1)
    for at in np.flatnonzero(is_column):
        numbers = lines.text[elements.first[at] : elements.end[at]]
        is_column[at] = numbers == [b"%d" % (n + 1) for n in range(len(numbers))]
    return elements.cover(is_column)


def _content(lines: Lines, weights: Numbers, plain: Numbers, own_size: Numbers) -> tuple[Mask, Mask]:
    """The lines of each page's content, and the lines of the pages that state where it is."""
    elements, page = lines.elements, lines.element_page
    held, whole = elements.total(plain), lines.pages.total(plain).take(page)
    is_main = lines.are("main") & (elements.total(own_size) > 0)
    is_main &= (held >= MAIN_SHARE * whole) | (whole - held < PASSAGE_BYTES)
    is_stated = np.bincount(page[is_main], minlength=len(lines.has_layout)) > 0

    gains = np.maximum(weights, 0)
    fits = lines.are(*_CONTAINERS) & (elements.total(gains) >= CONTENT_SHARE * lines.pages.total(gains).take(page))
    scores = np.where(fits, elements.total(weights), np.iinfo(np.intp).min)
    best = np.maximum.reduceat(scores, np.flatnonzero(np.diff(page, prepend=-1)))
    slack = np.minimum(SLACK_SHARE * lines.pages.total(gains - weights), -TEMPLATE_WEIGHT * LABEL_BYTES)
    good = np.flatnonzero(scores >= (best - slack).take(page))
    outermost = good[np.diff(page.take(good), prepend=-1) > 0]
    content = elements.cover(is_main) | elements.cover(outermost[~is_stated])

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


def _in_flow(lines: Lines, own: Mask, repeated: Mask, repeats: Numbers, is_within: Mask) -> Mask:
    """The repeated lines that any article may have: code, cells, and short passages between lines of its own."""
    elements, runs = lines.elements, lines.runs(repeated)
    is_code = lines.inside("pre")
    is_widget = lines.are("div", "section", "form") & (elements.total(~repeated) == 0)
    size, in_widget = runs.total(lines.size * ~is_code), runs.total(elements.cover(is_widget) & ~is_code) > 0
    is_text = 2 * runs.total(lines.linked) <= size
    is_short = (size <= LABEL_BYTES) | ((size <= IN_FLOW_BYTES) & ~in_widget)
    between = runs.cover((is_text & is_short) | (runs.total(repeats >= FIXED) == 0)) | is_code

    rows = lines.are("tr") & (elements.total(~repeated) > 0) & (elements.total(lines.size * repeated) <= LABEL_BYTES)
    headers = lines.inside("th") & elements.cover(lines.are("table") & (elements.total(own) > 0))
    return repeated & ((between & is_within) | elements.cover(rows) | headers)


def _of_section(lines: Lines, repeated: Mask, repeats: Numbers, is_link: Mask, is_within: Mask) -> Mask:
    """What only a section repeats, inside the site's frame, is its kind of content: an event's labels, say.

    That does not go for its menus, its links before and after the text, or its long notices.
    """
    links, texts = lines.runs(repeated & is_link), lines.runs(repeated & ~is_link)
    is_menu = links.cover(links.total(repeats == FIXED) >= MENU_LINES)
    is_notice = texts.cover(texts.total(lines.size) > IN_FLOW_BYTES)
    is_common: Mask = repeats == COMMON
    return repeated & ~is_menu & ~is_notice & (is_within | ~is_link | is_common)
