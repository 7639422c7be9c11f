"""What each HTML element means for a page's text. Any tag that is not named here is inline, and separates no words."""

# Browsers show no text from the first four. The rest hold ruby readings, which would break up the sentence below them.
HIDDEN = frozenset({"script", "style", "noembed", "noframes", "rp", "rt", "rtc"})
PREFORMATTED = frozenset({"pre", "listing", "plaintext", "textarea", "xmp"})
BREAKS = frozenset({"br", "hr", "input", "frame", "iframe"})  # these end a line, and show no text

_BLOCKS = """
    address article aside blockquote button caption center dd desc details dialog dir div dl dt fieldset figcaption
    figure footer form frameset h1 h2 h3 h4 h5 h6 header hgroup legend li main menu nav ol optgroup option p search
    section select summary svg table tbody td text tfoot th thead title tr ul
"""  # the page's own title is taken out first
BLOCKS = PREFORMATTED.union(_BLOCKS.split())
