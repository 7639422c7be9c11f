"""Apps for the tests to crawl: hand-written ones of a line or two, and two built with real frameworks."""

import json

from tests.server import Reply

QUICK = {"delay": 0, "per_host": 4, "retries": 0}
REACT = ("react@18.3.1", "react-dom@18.3.1", "react-router-dom@6.28.0")
VUE = ("vue@3.5.13", "vue-router@4.5.0")
BIRDS = ("avocet", "bittern", "curlew", "dunlin", "eider")


def script(code):
    return Reply(code, headers={"content-type": "text/javascript"})


def data(value, **headers):
    return Reply(json.dumps(value), headers={"content-type": "application/json", **headers})


def prose(subject, words=40):
    return " ".join(f"{subject}{chr(97 + at % 26)}{chr(97 + at // 26)}" for at in range(words))


def shell(code, mount='<div id="app"></div>'):
    """A page that is certainly an app, unless it is given another `mount`. `show(html)` fills it."""
    return (
        f"<!doctype html><title>Shell</title><body>{mount}<script>const show = (html) => "
        f"{{ document.querySelector('div').innerHTML = html }}; /* {'-' * 60} */ {code}</script>"
    )


def showing(html, then="", **options):
    return shell(f"show({json.dumps(html)}); {then}", **options)


def bird_data():
    """Each bird leads to the next, so a route is found only by rendering the one before."""
    names = ["home", *BIRDS]
    return {
        f"/api/{name}": data({"text": f"{name} {prose(name)}", "next": names[at + 1 : at + 2]})
        for at, name in enumerate(names)
    }


def _files(modules, *paths):
    return {f"/lib/{path.rpartition('/')[2]}": script((modules / path).read_text("utf-8")) for path in paths}


def _index(mount, files):
    tags = "".join(f'<script defer src="{path}"></script>' for path in files)
    return (
        f"<!doctype html><html><head><title>Birds</title>{tags}</head><body>"
        f'<noscript>You need to enable JavaScript to run this app.</noscript><div id="{mount}"></div></body></html>'
    )


def react_app(modules, fallback=True):
    """History routing. With `fallback`, the server answers every route with the shell."""
    files = _files(
        modules,
        "react/umd/react.production.min.js",
        "react-dom/umd/react-dom.production.min.js",
        "@remix-run/router/dist/router.umd.min.js",
        "react-router/dist/umd/react-router.production.min.js",
        "react-router-dom/dist/umd/react-router-dom.production.min.js",
    )
    files["/main.js"] = script("""
        const h = React.createElement, { BrowserRouter, Routes, Route, Link, useParams } = ReactRouterDOM;
        function Bird() {
          const { name = "home" } = useParams(), [bird, setBird] = React.useState(null);
          React.useEffect(() => { fetch("/api/" + name).then((r) => r.json()).then(setBird) }, [name]);
          if (!bird) return h("p", null, "Loading");
          return h("main", null, h("p", null, bird.text), h(Link, { to: "/" }, "Start"),
            bird.next.map((next) => h("p", { key: next }, h(Link, { to: "/birds/" + next }, "Onward"))));
        }
        ReactDOM.createRoot(document.getElementById("root")).render(h(BrowserRouter, null, h(Routes, null,
          h(Route, { path: "/", element: h(Bird) }), h(Route, { path: "/birds/:name", element: h(Bird) }))));
    """)
    routes = ["/", *(f"/birds/{name}" for name in BIRDS if fallback)]
    return files | bird_data() | dict.fromkeys(routes, _index("root", files))


def vue_app(modules):
    """Hash routing."""
    files = _files(modules, "vue/dist/vue.global.prod.js", "vue-router/dist/vue-router.global.prod.js")
    files["/main.js"] = script("""
        const Bird = {
          data: () => ({ bird: null }),
          async created() { this.bird = await (await fetch("/api/" + (this.$route.params.name ?? "home"))).json() },
          template: `<main v-if="bird"><p>{{ bird.text }}</p><router-link to="/">Start</router-link>
            <p v-for="next in bird.next"><router-link :to="'/birds/' + next">Onward</router-link></p></main>
            <p v-else>Loading</p>`,
        };
        const routes = [{ path: "/", component: Bird }, { path: "/birds/:name", component: Bird }];
        Vue.createApp({ template: "<router-view/>" })
          .use(VueRouter.createRouter({ history: VueRouter.createWebHashHistory(), routes })).mount("#app");
    """)
    return files | bird_data() | {"/": _index("app", files)}


def found(crawled, site):
    return [row["final_url"].removeprefix(site.origin) for row in crawled.rows("pages") if row["status"] == 200]


def words(crawled):
    return {row["word"]: row["count"] for row in crawled.rows("words")}
