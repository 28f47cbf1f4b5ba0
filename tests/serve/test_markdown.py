"""The page's Markdown, in headless Chromium."""

import re

import pytest
from markdown_it import MarkdownIt

pytestmark = pytest.mark.xdist_group("site")

TEXTS = [
    "# One\n\nSome *light*, **heavy**, ***both***, ~~gone~~ and `co*de*`.\n\n## Two ##\nUnder\n---\n\n* * *",
    "snake_case_name, 2 * 3 * 4, _a_ __b__ \\*c\\* *a**b**c* **a *b* c** **(x)** **open `` a`b `` ~5",
    "- a\n  - c\n    runs on\n  - d\n\n    more\n- e\n\n3. x\n4. y\n   ```\n   code\n   ```\n\nAfter\n1984. Then",
    "Steps:\n1. a\nlazy\n2) b\n\n+ c\n\n\tin c",
    "> quoted\nlazy\n> - a\n>\n> > deeper\n\n    indented\n\n      code\n\nEnd",
    "```python\n# not a heading\n\n  <b>x</b>\n```\n~~~\n```\n~~~\n```\nstill open",
    "Before\n| a | b |\n|---|--:|\n| `x\\|y` | **2** |\n| 3 | |\n\na | b\nnot | a table",
    '[a *b*](https://example.com/a_(b) "title"), <https://example.com/x_y_>, [mail](mailto:a@example.com)',
    "<script>alert(1)</script> <img src=x onerror=alert(1)> [x](javascript:alert(1))\r\nnext",
]
RENDER = "async (texts) => { const { markdown } = await import('./page/markdown.js'); return texts.map(%s) }"


@pytest.fixture
def page(tab, site):
    """These tests change nothing in it, so it isn't loaded again."""
    if not tab.url.startswith(site.url):
        tab.goto(site.address)
    return tab


def outline(html):
    """The elements, addresses and words, without what the two renderers are free to differ in."""
    html = re.sub(r"(?<=[</]h)\d", "", html.replace("&quot;", '"').replace("<hr />", "<hr>"))
    html = re.sub(
        r'</?(p|div)\b[^>]*>| (class|style|title|target|rel|tabindex)="[^"]*"| start="1"', " ", html
    )
    return re.findall(r"[<>]|[^\s<>]+", html)


def test_it_agrees_with_markdown_it(page):
    reference = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    for text, html in zip(
        TEXTS, page.evaluate(RENDER % "(text) => markdown(text).innerHTML", TEXTS), strict=True
    ):
        assert outline(html) == outline(reference.render(text)), text


def test_nothing_is_loaded_and_only_web_and_mail_addresses_are_links(page):
    text = "![a](https://example.com/a.png) [b](data:text/html,x) [c](/api/runs) [d](//example.com) (http://example.com/e)."
    elements = (
        "(text) => [...markdown(text).querySelectorAll('p *')].map((node) => [node.tagName, node.href])"
    )
    assert page.evaluate(RENDER % elements, [text]) == [
        [["A", "https://example.com/a.png"], ["A", "http://example.com/e"]]
    ]


def test_a_growing_text_keeps_its_finished_blocks_and_ends_as_if_it_came_whole(page):
    grow = """(text) => {
      const node = markdown("First\\n\\n"), first = node.firstChild;
      for (let end = 0; end <= text.length; end++) markdown(`First\\n\\n${text.slice(0, end)}`, node);
      const isWhole = node.innerHTML === markdown(`First\\n\\n${text}`).innerHTML;
      return isWhole && node.firstChild === first && markdown("", node).childNodes.length === 0;
    }"""
    assert page.evaluate(RENDER % grow, TEXTS) == [True] * len(TEXTS)


def test_endless_nesting_is_shown_as_text(page):
    texts = [f"{mark * 5000}end" for mark in ("> ", "- ", "[", "*a ", "*", "`a``", "[a](")]
    assert all(page.evaluate(RENDER % "(text) => markdown(text).textContent.endsWith('end')", texts))


def test_fenced_code_keeps_its_tabs(page):
    assert page.evaluate(RENDER % "(text) => markdown(text).textContent", ["```\na:\n\tb\n```"]) == [
        "a:\n\tb"
    ]
