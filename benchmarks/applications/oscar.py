"""Oscar, a shop: 200 products in nested categories, with facets and reviews."""

from pathlib import Path

from benchmarks.applications import django
from benchmarks.applications.content import PEOPLE, TOPICS, Writer
from benchmarks.applications.site import Application, RealPages

PRODUCTS = 200
SETTINGS = """
from oscar import INSTALLED_APPS
from oscar.defaults import *
INSTALLED_APPS += ["sorl.thumbnail"]
SITE_ID = 1
MEDIA_ROOT, MEDIA_URL = "media", "/media/"
MIDDLEWARE += ["oscar.apps.basket.middleware.BasketMiddleware"]
PROCESSORS += ["oscar.apps.search.context_processors.search_form", "oscar.core.context_processors.metadata"]
HAYSTACK_SIGNAL_PROCESSOR = "haystack.signals.BaseSignalProcessor"
OSCAR_SEARCH_FACETS["queries"] = {}  # Whoosh has no facets by range
"""
URLS = """
from django.apps import apps
from django.urls import include, path
urlpatterns = [path("", include(apps.get_app_config("oscar").urls[0]))]
"""
FILL = """
from oscar.apps.catalogue.categories import create_from_breadcrumbs
from oscar.apps.catalogue.models import Product, ProductClass
from oscar.apps.partner.models import Partner

partner = Partner.objects.create(name="Warehouse")
for item in content:
    kind, _ = ProductClass.objects.get_or_create(name=item["kind"])
    product = Product.objects.create(product_class=kind, **item["fields"])
    Product.objects.filter(pk=product.pk).update(date_created=item["date"], date_updated=item["date"])
    product.categories.add(create_from_breadcrumbs(item["category"]))
    product.stockrecords.create(partner=partner, partner_sku=product.upc, **item["stock"])
    for review in item["reviews"]:
        product.reviews.create(status=1, **review)
    pages.append([product.get_absolute_url()])
"""


def install(home: Path) -> RealPages:
    writer = Writer("oscar")
    products = [
        {
            "fields": {
                "title": writer.title(),
                "upc": str(9780000 + number),
                "description": "".join(f"<p>{text}</p>" for text in writer.paragraphs(writer.choice([0, 1, 1, 2]))),
            },
            "date": date.isoformat(),
            "kind": writer.choice(["Book", "Course", "Poster", "Video"]),
            "category": f"{writer.choice(TOPICS).title()} > {writer.choice(['Beginners', 'Experts'])}",
            "stock": {"price": f"{writer.randint(3, 80)}.99", "num_in_stock": writer.randint(0, 30)},
            "reviews": [
                {"name": writer.choice(PEOPLE), "score": writer.randint(1, 5), "title": writer.title(), "body": text}
                for text in writer.paragraphs(writer.choice([0, 0, 0, 1, 2]))
            ],
        }
        for number, date in enumerate(writer.dates(PRODUCTS))
    ]
    return django.install_project(home, SETTINGS, URLS, FILL, products)


PACKAGES = ("django-oscar[sorl-thumbnail]==4.2.1", *django.PACKAGES)
APPLICATION = Application("oscar", install, django.serve, pypi=PACKAGES)
