import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import ipmkit
from ipmkit.report.figures import Easel

MARKUP = '<script>alert("x")</script>'
FORMULA = r"$\nonsense{$ 幅"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, *names):
        return [each[name] for _, each in self.tags for name in names if name in each]


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(0)

    def table(shift, labels):
        return pd.DataFrame(
            {
                MARKUP: rng.normal(shift, 1, 90),
                "label": rng.choice(labels, 90),
                "born": pd.Timestamp("1990-01-01")
                + pd.to_timedelta(rng.integers(9000, size=90), "D"),
                "vector": list(rng.normal(size=(90, 4))),
                "constant": 3.0,
                "huge": rng.normal(size=90) * 1e307,
                "emptied": np.nan if shift else rng.normal(size=90),
            }
        )

    tables = table(0, ["plain", FORMULA]), table(2, ["plain", FORMULA, "<img src=x>"])
    return ipmkit.compare(*tables, alpha=0.005)


@pytest.fixture(scope="module")
def page(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    assert result.to_html(path) == path.read_text(encoding="utf-8")
    return Page(path.read_text(encoding="utf-8"))


def test_the_page_holds_the_verdict_every_column_and_the_settings(result, page):
    assert result.sentence in page.text
    assert all(column.sentence in page.text for column in result.columns)
    assert "Most changed rows" in page.text
    assert "alpha=0.005, min_effect=0.1, seed=0" in page.text
    assert len(page.values("src")) == len(result.columns) == 7


def test_the_page_loads_nothing_and_keeps_text_as_text(page):
    assert all(each.startswith(("data:image/svg+xml;", "#")) for each in page.values("src", "href"))
    assert not {"script", "link", "iframe"} & {tag for tag, _ in page.tags}
    assert MARKUP in page.text
    pictures = [base64.b64decode(each.partition(",")[2]) for each in page.values("src")]
    texts = {text for each in pictures for text in ElementTree.fromstring(each).itertext()}
    assert {FORMULA, "<img src=x>", "witness"} <= texts


def test_a_picture_keeps_nothing_of_the_one_before(result):
    easel = Easel()
    for column in result.columns:
        texts = []
        for address in (easel.address(column), Easel().address(column)):
            image = ElementTree.fromstring(base64.b64decode(address.partition(",")[2]))
            texts.append([(each.text, each.get("d"), each.get("x")) for each in image.iter()])
        assert texts[0] == texts[1]


def test_a_notebook_shows_only_the_changed_columns_pictures(result):
    shown = Page(result._repr_html_())
    assert result.sentence in shown.text
    assert len(shown.values("src")) == 3
    assert "html" not in {tag for tag, _ in shown.tags}
