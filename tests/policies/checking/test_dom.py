"""The short cuts in reading a page give what the long way gives."""

from pathlib import Path

import pytest
from lxml import etree

from annotator.browser.snapshot.accessible_names import name_of
from annotator.browser.snapshot.dom import from_markup
from policies.checking import dom

NAMES = Path(__file__).parents[2] / "annotator/browser/hard/names.html"
TWINS = """<label for=a>First</label><input id=a><input id=a><label for=a hidden>Too</label>
<div hidden><label>Around <input id=b> <input></label></div><label for="">None</label><input id="">
<b id=c>Far <i hidden>away</i></b><b id=c>Twin</b><input aria-labelledby="c b gone">"""


@pytest.mark.parametrize("html", [NAMES.read_text("utf-8"), TWINS], ids=["names", "twins"])
def test_a_name_from_part_of_a_page_is_the_name_from_all_of_it(html):
    root = dom.parse_html(html)
    whole = from_markup(root)
    named = dom.select(root, "//input | //select | //textarea | //*[@id or @aria-labelledby]")
    assert len(named) > 7
    assert [dom.name_of(node) for node in named] == [name_of(whole[node]) for node in named]


@pytest.mark.parametrize(
    "path", ["//*[@id='a']", '//*[@id="c"]/i', "//*[@id='a'][2]", "//*[@id='c'] | //label"]
)
def test_a_path_by_attribute_finds_the_same_elements(path):
    root = dom.parse_html(TWINS)
    assert dom.select(root, path) == etree.XPath(path)(root) != []


@pytest.mark.parametrize(
    "name", ["fjord", "fj&#111;rd", "fj&#x6F;rd", "fj&#0000000000111rd", "&fjlig;ord"]
)
@pytest.mark.parametrize("selector", [".fjord", "p > b.fjord[class]", ".no, .fjord", "b:not(.no)"])
def test_a_page_is_never_passed_over_if_a_selector_finds_something(name, selector):
    html = f'<p><b class="{name}">Oslo</b></p>'
    assert dom.may_match(dom.spelled_out(html), selector)
    assert not dom.may_match(dom.spelled_out(html), "p > b.fjell")
