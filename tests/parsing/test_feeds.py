from clew.parsing.sitemaps import Sitemap, read_sitemap

SITE = "http://site.test"
A, B = f"{SITE}/a", f"{SITE}/b"


def read(body):
    return read_sitemap(body.encode(), f"{SITE}/feed.xml")


def test_a_feeds_links_are_relative_to_the_nearest_xml_base():
    body = (
        "<feed xml:base='/blog/'><entry xml:base='2020/'><link href='a'/></entry><entry><link href='b'/></entry>"
        "<entry><link xml:base='http://other.test/' href='c'/></entry></feed>"
    )
    assert read(body) == Sitemap([f"{SITE}/blog/2020/a", f"{SITE}/blog/b", "http://other.test/c"])
    assert read("<rss xml:base='/blog/'><channel><item><link>a</link></item></channel></rss>").pages == [
        f"{SITE}/blog/a"
    ]


def test_a_feed_may_quote_an_entity_declaration():
    quoted = '<description><![CDATA[<!DOCTYPE x [<!ENTITY e "words">]> &e;]]></description>'
    body = f"<rss><channel><item>{quoted}<link>{A}</link></item><item><link>{B}</link></item></channel></rss>"
    assert read(body) == Sitemap([A, B])
