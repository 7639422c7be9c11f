"""The web's common names for files, sessions, tracking and actions, which the rules look for."""

import re

ASSET_EXTENSIONS = """
    bmp gif ico jpeg jpg png svg tif tiff webp avif heic psd eps ppm pgm xbm
    aac aif aiff au flac m4a mid midi mp2 mp3 oga ogg ra ram wav wma
    3gp avi flv m4v mkv mov mp4 mpeg mpg ogv qt rm smil swf webm wmv
    doc docx dvi epub key odp ods odt pdf pps ppsx ppt pptx ps rtf thmx mso xls xlsx
    7z bz2 cab gz hqx rar sit tar tgz xz z zip zst
    apk bin class deb dll dmg exe img ipa iso jar msi o pyc rpm so war wasm whl
    arff csv dat data db h5 ics mat names npy pkl rdata sav sha1 sql sqlite
    css js mjs map eot otf ttf woff woff2
"""
# These extensions are ambiguous: they also end names of libraries, modules and domains, such as Node.js.
WORDLIKE_EXTENSIONS = "js mjs css map sql sqlite data dat db names key class so au z ps bin mat wasm"
DOTTED_NAME = re.compile(r"[a-z]{2,}(?:\.(?!tar\.)[a-z_]{2,}){2,}")  # scipy.stats.norm.pdf
ABOUT_A_FILE = re.compile(r"/(?:blob|blame|tree|browser?)/|/(?:wiki|tags?|topics?|packages?)/[^/]+$|(?::|%3a)[^/]*$")

SESSION_NAME = re.compile(r"(j|php|asp|ci_)sess(ion)?[_-]?id|aspsessionid\w+|cfid|cftoken|oscsid|zenid")
# These parameters are ambiguous: they may also identify a story or a conference session.
LONG_SESSION_NAME = re.compile(r"sess(ion)?[_-]?id")
SHORT_SESSION_NAME = re.compile(r"s|sid|sess|session")
SESSION_VALUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[0-9A-Za-z]{12,}|[0-9a-fA-F-]{32,}")
SESSION_IN_PATH = re.compile(r";(?:(?:j|php)?sess(?:ion)?_?id|sid)=[^/;]*|/\((?:[a-z]\([\w-]{16,}\))+\)(?=/)", re.I)

TRACKING_NAME = re.compile(r"utm_\w+|(fb|g|d|ms|y|tt|tw)clid|[gw]braid|mc_[ce]id|_ga|_gl|_hs(enc|mi)|igshid|mkt_tok")

VERB_NAMES = frozenset({"action", "do", "act", "op", "cmd", "task", "mode", "veaction"})
ACTIONS = {
    "reply": r"reply|replytocom|quote|addcomment",
    "share": r"share|sharer?|emailfriend",
    "login": r"log[_-]?(?:in|out|on|off)|sign[_-]?(?:in|out|up)|register|lostpassword|resendpwd",
    "edit": r"edit|delete|upload|revert|add[_-]to[_-]cart",
}
ACTION_VERB = re.compile("|".join(f"(?P<{name}>{words})" for name, words in ACTIONS.items()))
ACTION_NAME = re.compile(r"(?P<reply>replytocom|replyto)|(?P<share>share)|(?P<edit>add[_-]to[_-]cart)")
ACTION_PATH = re.compile(
    r"/(?:(?P<login>(?:wp-|special:user)?(?:log|sign)[_-]?(?:in|out|on|off)(?:\.(?:php|aspx?|jsp|cgi|do))?/?$)"
    r"|(?P<reply>comment/reply/)|(?P<edit>\d+/(?:edit|delete)/?$))"
)
SHARE_TARGET = re.compile(
    r"|1|true|yes|e?mail|print|x|twitter|facebook|linkedin|reddit|pinterest|tumblr|pocket|telegram|skype|mastodon"
    r"|threads|bluesky|nextdoor|(?:jetpack-)?whatsapp|google.*|custom-\d+"
)
SORTED_LISTING = re.compile(r"(?P<sort>[CNMSD]=[NMSDA](?:[;&]O=[AD])?)")  # the column heads of a folder listing

CMS_API = re.compile(r"/(?:(?:wp-json|wp-admin)(?:/|$)|xmlrpc\.php|trackback/?$|api\.php\?)")
