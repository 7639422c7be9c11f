"""Every tuned number of the trap judge. `python -m benchmarks.scoreboard` shows what a change does."""

# Credit. A page with new content earns 1, and a repeat costs 1.
START_CREDITS = (12, 18, 48)  # of a URL's families, the narrowest first
TRIAL_CREDIT = 4  # of the narrowest family, if a rule doubts its URLs
EMPTY_COST = 1 / 10
THIN_COST = 1 / 32

# New content, in phrases.
PHRASE_WORDS = 4
MIN_NEW_SHARE = 0.3  # of a page's phrases outside its template
MANY_PHRASES = 100  # this many new phrases are enough, whatever their share
FORM_PHRASES = 50  # a sign-in form has fewer
FEW_PHRASES = 12  # a clock, a counter or a date makes fewer
MIN_NEW_LINKS = 2  # links with new text that make a page an index. One may be just the link to the next page
MAX_DATE_LINE_WORDS = 10  # a line this short that holds a year or a time is not content
SIGNATURE_PHRASES = 8  # new phrases stored with a page, by which other views of it are recognised
TOKEN_CHARACTERS = 12  # letters and digits in a row, which may be a session ID
ID_DIGITS = 10  # hexadecimal digits that identify a thing, such as a commit

# Probes.
PROBE_AT = frozenset(12 * 4**step for step in range(12))  # probe at these counts of a family's pages or small pages
INVENTED_OFFSET = 4000  # added to a number to invent a URL. Dates keep their weekdays over 4,000 years

# Samples.
MIN_OVERDRAFT = 6  # credit that any family may borrow for samples
OVERDRAFT_GROWTH = 0.25  # more for each good page, and for the square root of the number of waiting URLs
SAMPLE_SEED = 0

# Near duplicates.
MAX_CHANGED_SHARE = 0.05  # of a page's words
MAX_ADDED_WORDS = 15  # in a row
MAX_REPLACED_WORDS = 5  # in a row
MAX_CHANGED_FIGURES = 4  # lines with numbers, such as a clock and a counter
