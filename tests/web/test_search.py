from tests.running import wait_for
from tests.server import Site
from tests.text.sites import blog, only
from tests.web.serving import client, start


def test_the_overview_leads_with_own_words_and_the_search_tab_marks_text_as_text(tmp_path):
    with Site(blog(only(3, "<p>A jar of &lt;b>Marmalade.</p>"))) as site, client(tmp_path) as web:
        job = start(web, site.url(), wait=60)

        def view(path, sign):
            return wait_for(lambda: sign in (text := web.get(f"/jobs/{job['id']}/{path}").text) and text)

        overview = view("", "Top own words")
        assert overview.index("Top own words") < overview.index("Top words")
        assert "A jar of &lt;b&gt;<mark>Marmalade</mark>." in view("search?q=marmalade", 'id="hits"')
        assert 'id="hits"' not in view("search?q=cookies%22(", "No page matches")
