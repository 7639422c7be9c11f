"""WordPress: 180 posts and ten pages, with categories, tags, monthly archives, a calendar and paged comments."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from getpass import getuser
from pathlib import Path
from typing import Any

from benchmarks.applications.content import PEOPLE, TAGS, TOPICS, Writer
from benchmarks.applications.processes import PHP, php_server, run, server
from benchmarks.applications.site import Application, RealPages

POSTS, PAGES = 180, 10
COMMENTS_PER_PAGE = 5
CONFIG = """<?php
define('DB_NAME', 'blog');
define('DB_USER', 'blog');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:' . getenv('DATABASE_SOCKET'));
define('WP_HOME', 'http://wordpress.example');
define('WP_SITEURL', WP_HOME);
define('WP_DEFAULT_THEME', 'twentytwentyone');
define('DISABLE_WP_CRON', true);
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-includes/plugin.php';
add_filter('pre_http_request', fn() => new WP_Error('offline', 'This site makes no requests.'));
add_filter('pre_wp_mail', '__return_true');
require_once ABSPATH . 'wp-settings.php';
"""
# The usual rewrite rule: whatever is not a file or a folder goes to index.php.
ROUTER = """<?php
if (file_exists($_SERVER['DOCUMENT_ROOT'] . explode('?', $_SERVER['REQUEST_URI'])[0])) return false;
$_SERVER['PHP_SELF'] = $_SERVER['SCRIPT_NAME'] = '/index.php';
unset($_SERVER['PATH_INFO']);
require $_SERVER['DOCUMENT_ROOT'] . '/index.php';
"""
CREATE = """<?php
define('WP_INSTALLING', true);
require 'www/wp-load.php';
require 'www/wp-admin/includes/upgrade.php';
wp_install('Notebook', 'editor', 'editor@wordpress.example', true);
foreach (get_posts(['post_type' => 'any', 'post_status' => 'any']) as $sample) wp_delete_post($sample->ID, true);
$options = ['permalink_structure' => '/%year%/%monthnum%/%day%/%postname%/', 'rewrite_rules' => '', 'show_avatars' => 0,
    'page_comments' => 1, 'comments_per_page' => getenv('COMMENTS_PER_PAGE'), 'default_comments_page' => 'oldest'];
foreach (['search', 'recent-posts', 'pages', 'categories', 'tag_cloud', 'archives', 'calendar', 'meta'] as $widget) {
    $options["widget_$widget"] = [2 => ['title' => ''], '_multiwidget' => 1];
    $options['sidebars_widgets']['sidebar-1'][] = "$widget-2";
}
$options['sidebars_widgets']['array_version'] = 3;
foreach ($options as $name => $value) update_option($name, $value);
"""
FILL = """<?php
require 'www/wp-load.php';
require 'www/wp-admin/includes/taxonomy.php';
foreach (json_decode(file_get_contents('posts.json'), true) as $post) {
    $category = wp_create_category($post['category']);
    $id = wp_insert_post($post + ['post_status' => 'publish', 'post_author' => 1, 'post_category' => [$category]]);
    foreach ($post['comments'] as $comment) wp_insert_comment($comment + ['comment_post_ID' => $id]);
    echo substr(wp_make_link_relative(get_permalink($id)), 1), "\\n";
}
"""


def install(home: Path) -> RealPages:
    shutil.copytree("/usr/share/wordpress", home / "www", ignore=shutil.ignore_patterns(".htaccess"))
    (home / "www/wp-config.php").write_text(CONFIG)
    (home / "router.php").write_text(ROUTER)
    (home / "database/blog").mkdir(parents=True)
    posts = list(_posts(Writer("wordpress")))
    (home / "posts.json").write_text(json.dumps(posts))
    with _database(home, home / "database") as socket:
        run(PHP, home, CREATE, DATABASE_SOCKET=socket, COMMENTS_PER_PAGE=str(COMMENTS_PER_PAGE))
        paths = run(PHP, home, FILL, DATABASE_SOCKET=socket).split()

    pages = []
    for path, post in zip(paths, posts, strict=True):
        pages.append([path, f"{path}comment-page-1/"])
        pages += [[f"{path}{n + 2}/"] for n in range(post["post_content"].count("<!--nextpage-->"))]
        pages += [[f"{path}comment-page-{n + 2}/"] for n in range((len(post["comments"]) - 1) // COMMENTS_PER_PAGE)]
    return pages


def _posts(writer: Writer) -> Iterator[dict[str, Any]]:
    for number, date in enumerate(writer.dates(POSTS + PAGES)):
        title, text = writer.title(), writer.paragraphs(writer.choice([1, 3, 4, 6]))
        if number % 12 == 1:  # a series whose posts differ only in their figures
            title, text = "Monthly figures", [f"We closed {writer.randint(9, 99)} reports and opened {number}."]
        day = f"{date:%Y-%m-%d %H:%M:%S}"
        comments = writer.paragraphs(writer.choice([0] * 12 + [1, 2, 3, 4, 13]) if number < POSTS else 0)
        yield {
            "post_type": "post" if number < POSTS else "page",
            "post_title": title,
            "post_content": ("<!--nextpage-->" if number % 45 == 0 else "\n\n").join(text),
            "post_date": day,
            "category": writer.choice(TOPICS),
            "tags_input": writer.sample(TAGS, 2),
            "comments": [
                {"comment_author": writer.choice(PEOPLE), "comment_content": comment, "comment_date": day}
                for comment in comments
            ],
        }


@contextmanager
def _database(home: Path, data: Path) -> Iterator[str]:
    """Run MariaDB on a private socket, and give the socket's path."""
    options = ["--skip-networking", "--skip-grant-tables", "--skip-innodb", "--default-storage-engine=MyISAM"]
    with tempfile.TemporaryDirectory() as private:
        socket = Path(private, "socket")
        command = ["/usr/sbin/mariadbd", "--no-defaults", f"--user={getuser()}", f"--datadir={data}"]
        with server([*command, f"--socket={socket}", *options], home, socket):
            yield str(socket)


@contextmanager
def serve(home: Path, port: int) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as copy:  # two MariaDB servers cannot share a folder
        shutil.copytree(home / "database/blog", Path(copy, "blog"))
        with (
            _database(home, Path(copy)) as socket,
            php_server(home, port, "-t", home / "www", home / "router.php", DATABASE_SOCKET=socket),
        ):
            yield


DEBIAN = ("wordpress", "wordpress-theme-twentytwentyone", "mariadb-server", "php-cli", "php-mysql", "php-xml")
APPLICATION = Application("wordpress", install, serve, debian=DEBIAN)
