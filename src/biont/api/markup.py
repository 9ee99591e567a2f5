"""Markdown that a creature wrote, as HTML that can neither run nor fetch anything."""

import functools
import html

import nh3
from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

LONGEST = 20_000  # past this it is shown as plain text, so that no text can keep the parser busy
LONGEST_CODE = 4000
LANGUAGES = frozenset(
    {"python", "py", "bash", "sh", "shell", "json", "toml", "yaml", "diff", "sql", "javascript", "js", "c", "go"}
)  # fmt: skip
TAGS = {
    "a", "blockquote", "br", "code", "em", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "li", "ol", "p", "pre", "s",
    "span", "strong", "table", "tbody", "td", "th", "thead", "tr", "ul",
}  # fmt: skip


def rendered(text: str) -> str:
    if len(text) > LONGEST:
        return f"<pre>{html.escape(text)}</pre>"
    parser, cleaner = _tools()
    return cleaner.clean(parser.render(text))


@functools.cache
def _tools() -> tuple[MarkdownIt, nh3.Cleaner]:
    # No images: loading one would carry data out of the sandbox through the owner's browser.
    parser = MarkdownIt("js-default", {"breaks": True, "highlight": _coloured, "maxNesting": 20}).disable("image")
    cleaner = nh3.Cleaner(
        tags=TAGS,
        attributes={"a": {"href"}, "ol": {"start"}, "span": {"class"}},
        url_schemes={"http", "https", "mailto"},
        attribute_filter=_absolute_links_only,
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )
    return parser, cleaner


def _absolute_links_only(_tag: str, name: str, value: str) -> str | None:
    """A relative link would point at the owner's API."""
    return None if name == "href" and not value.lower().startswith(("http://", "https://", "mailto:")) else value


def _coloured(code: str, language: str, _attributes: str) -> str:
    if language.lower() not in LANGUAGES or len(code) > LONGEST_CODE:
        return ""
    return str(highlight(code, get_lexer_by_name(language), HtmlFormatter(nowrap=True, classprefix="t-")))
