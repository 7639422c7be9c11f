"""The course's Corpus class, for a loop of your own: it finds a URL's record in the corpus folder, and reads it.

A record's file is named by a hash of the URL without its scheme, fragment and last slash. So
http://host/a, https://host/a and http://host/a/ are one record: compare get_file_name() to count it once.
"""

from clew.starter import BaseCorpus


class Corpus(BaseCorpus):
    """Corpus(folder) has two methods, which you may override here.

    get_file_name(url)  The path of the URL's record, or None if the corpus has none.
    fetch_url(url)      A dict of url, content, http_code, content_type, size, is_redirected and final_url.
                        With no record, http_code is 404 and content is None.
    """
