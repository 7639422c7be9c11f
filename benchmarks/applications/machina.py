"""Machina, a forum: 150 threads in six boards, some of them several pages long."""

from datetime import timedelta
from pathlib import Path

from benchmarks.applications import django
from benchmarks.applications.content import PEOPLE, TOPICS, Writer
from benchmarks.applications.site import Application, RealPages

THREADS = 150
SHORT_REPLIES = ["Thanks, that worked.", "Same here.", "Any news on this?", "I agree.", "Which version do you use?"]
SETTINGS = """
import machina
PARTS = ["", "_conversation", "_conversation.forum_attachments", "_conversation.forum_polls", "_feeds", "_member",
         "_moderation", "_permission", "_search", "_tracking"]
INSTALLED_APPS = [f"django.contrib.{part}" for part in ["auth", "contenttypes", "sessions", "messages", "staticfiles"]]
INSTALLED_APPS += ["mptt", "haystack", "widget_tweaks", "machina", *(f"machina.apps.forum{part}" for part in PARTS)]
MIDDLEWARE += ["machina.apps.forum_permission.middleware.ForumPermissionMiddleware"]
PROCESSORS += ["machina.core.context_processors.metadata"]
TEMPLATES[0]["DIRS"] = [machina.MACHINA_MAIN_TEMPLATE_DIR]
STATICFILES_DIRS = [machina.MACHINA_MAIN_STATIC_DIR]
MEMORY = {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}
CACHES = {"default": MEMORY, "machina_attachments": MEMORY}
"""
URLS = """
from django.urls import include, path
urlpatterns = [path("", include("machina.urls"))]
"""
FILL = """
from datetime import datetime
from unittest.mock import patch
from django.contrib.auth.models import User
from django.urls import reverse
from machina.apps.forum.models import Forum
from machina.apps.forum_permission.models import ForumPermission, UserForumPermission
from machina.conf.settings import TOPIC_POSTS_NUMBER_PER_PAGE as PER_PAGE

for permission in ForumPermission.objects.filter(codename__in=["can_see_forum", "can_read_forum"]):
    UserForumPermission.objects.create(permission=permission, anonymous_user=True, has_perm=True)
for thread in content:
    forum, _ = Forum.objects.get_or_create(name=thread["board"], type=Forum.FORUM_POST)
    topic = None
    for post in thread["posts"]:
        with patch("django.utils.timezone.now", return_value=datetime.fromisoformat(post["date"])):
            poster, _ = User.objects.get_or_create(username=post["poster"])
            subject = f"Re: {thread['title']}" if topic else thread["title"]
            topic = topic or forum.topics.create(subject=subject, poster=poster, type=0, status=0)
            topic.posts.create(subject=subject, poster=poster, content=post["text"])
    path = reverse("forum_conversation:topic", args=[forum.slug, forum.pk, topic.slug, topic.pk])
    posts = [post.pk for post in topic.posts.all()]
    for page, start in enumerate(range(0, len(posts), PER_PAGE), 1):
        paths = [f"{path}?page={page}", *(f"{path}?post={post}" for post in posts[start : start + PER_PAGE])]
        pages.append([path, *paths] if page == 1 else paths)
"""


def install(home: Path) -> RealPages:
    writer = Writer("machina")
    threads = []
    for date in writer.dates(THREADS):
        posts = [
            {
                "poster": writer.choice(PEOPLE),
                "date": (date + timedelta(hours=5 * number)).isoformat(),
                "text": writer.choice(SHORT_REPLIES) if number and writer.random() < 0.2 else writer.paragraph(),
            }
            for number in range(writer.choice([1, 1, 2, 2, 3, 3, 4, 5, 6, 9, 16, 22, 50]))
        ]
        threads.append({"board": writer.choice(TOPICS).title(), "title": writer.title(), "posts": posts})
    return django.install_project(home, SETTINGS, URLS, FILL, threads)


APPLICATION = Application("machina", install, django.serve, pypi=("django-machina==1.3.1", *django.PACKAGES))
