"""Reads documents in the sandbox, and prints a line of JSON for each.

The one argument lists the documents, as JSON. A line is `{"Ok": BLOCKS}` or `{"Err": REASON}`, and
`passage.rs` defines the blocks. Each parser imports its own library, because imports are slow.
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

Block = dict[str, object]

WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# Office wraps an encrypted document in the container of its old formats, which starts with this.
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"

HTML_HEADINGS = {"title": 0, "h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6}
HTML_IGNORED = {"noscript", "script", "style", "svg", "template"}
HTML_BLOCKS = {
    *("address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dt"),
    *("figcaption", "footer", "header", "hr", "li", "main", "nav", "option", "p", "pre", "section", "tr"),
    *("summary", "table"),
}


class UnreadableError(Exception):
    """Says why a document cannot be read, in words for people."""


def main() -> None:
    for job in json.loads(sys.argv[1]):
        result: dict[str, object]
        try:
            result = {"Ok": list(read(Path(job["path"]), job["format"], job["url"]))}
        except UnreadableError as error:
            result = {"Err": str(error)}
        except FileNotFoundError:
            result = {"Err": "there is no such file"}
        except PermissionError:
            result = {"Err": "it is protected, or is outside the folder"}
        except MemoryError:
            result = {"Err": "reading it takes too much memory"}
        except Exception as error:
            # Given a damaged file, these libraries raise errors of every type.
            result = {"Err": f"it is damaged ({type(error).__name__}: {error!s:.200})"}
        print(json.dumps(result), flush=True)


def read(path: Path, format_name: str, url: str | None) -> Iterable[Block]:
    if format_name == "html":
        return read_html(path, url)
    return {"pdf": read_pdf, "word": read_word, "powerpoint": read_powerpoint}[format_name](path)


def heading(level: int, title: str) -> Block:
    return {"heading": {"level": level, "title": " ".join(title.split())}}


def table_row(cells: Iterable[str]) -> str:
    return " | ".join(" ".join(cell.split()) for cell in cells)


def read_pdf(path: Path) -> Iterator[Block]:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    try:
        pages = PdfReader(path).pages
        texts = [page.extract_text() for page in pages]
    except (DependencyError, FileNotDecryptedError):
        raise UnreadableError("it is encrypted") from None
    if not any(text.strip() for text in texts):
        raise UnreadableError("it has no text, so it may be a scan; run OCR on it first")
    for number, text in enumerate(texts, start=1):
        yield {"page": f"page {number}"}
        if text.strip():
            yield {"text": text}
        elif has_picture(pages[number - 1]):
            yield {"scan": number}


def has_picture(page: Any) -> bool:
    """Tells a scan from a page that was left blank, without decoding any image."""
    contents = page.get_contents()
    return contents is not None and any(name in (b"Do", b"INLINE IMAGE") for _, name in contents.operations)


def check_office_file(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(len(COMPOUND_FILE)) == COMPOUND_FILE:
            raise UnreadableError("it is encrypted, or in the format of Office 2003")


def read_word(path: Path) -> Iterator[Block]:
    """Reads the XML itself, since python-docx omits tracked insertions, text boxes and form fields."""
    from docx import Document
    from lxml.etree import strip_elements

    check_office_file(path)
    with path.open("rb") as file:
        document = Document(file)
    levels = {style.style_id: heading_level(style) for style in document.styles}
    body = document.element.body
    # The first two repeat text that is elsewhere, and the third holds tab stops.
    strip_elements(body, "{*}Fallback", f"{WORD}moveFrom", f"{WORD}tabs")
    for element in body.xpath(".//*[self::w:p or self::w:tr][not(ancestor::w:p or ancestor::w:tr)]"):
        if element.tag == f"{WORD}tr":
            yield {"text": table_row(map(word_text, element.iterchildren(f"{WORD}tc", f"{WORD}sdt")))}
        elif (level := levels.get(element.style)) is not None:
            yield heading(level, word_text(element))
        else:
            yield {"text": word_text(element)}


def heading_level(style: Any) -> int | None:
    """Word stores the names of its own styles in English, whatever language it shows them in."""
    name = (style.name or "").lower()
    if name == "title":
        return 0
    match = re.fullmatch(r"heading ([1-9])", name)
    return int(match[1]) if match else None


def word_text(element: Any) -> str:
    marks = {f"{WORD}p": "\n", f"{WORD}br": "\n", f"{WORD}tab": "\t", f"{WORD}noBreakHyphen": "-"}
    return "".join(marks.get(part.tag) or part.text or "" for part in element.iter(f"{WORD}t", *marks))


def read_powerpoint(path: Path) -> Iterator[Block]:
    from pptx import Presentation

    check_office_file(path)
    with path.open("rb") as file:
        presentation = Presentation(file)
    for number, slide in enumerate(presentation.slides, start=1):
        yield {"page": f"slide {number}"}
        title = slide.shapes.title
        if title is not None:
            yield heading(1, title.text)
        for text in shape_texts(shape for shape in slide.shapes if shape != title):
            yield {"text": text.replace("\v", "\n")}
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
            yield {"text": notes.text}


def shape_texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from shape_texts(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield "\n".join(table_row(cell.text for cell in row.cells) for row in shape.table.rows)


def read_html(path: Path, url: str | None) -> list[Block]:
    from bs4.dammit import UnicodeDammit

    reader = HtmlReader(url)
    reader.feed(UnicodeDammit(path.read_bytes(), is_html=True, user_encodings=["utf-8"]).unicode_markup or "")
    reader.close()
    reader.end_block()
    return reader.blocks


class HtmlReader(HTMLParser):
    """Collects the headings and the text that a reader of the page would see.

    Given the page's URL, it also keeps what leads to other pages: the links and the menus.
    """

    def __init__(self, url: str | None) -> None:
        super().__init__()
        self.url = url
        self.ignored = HTML_IGNORED if url else {*HTML_IGNORED, "nav"}
        self.link: str | None = None
        self.blocks: list[Block] = []
        self.parts: list[str] = []
        self.heading_level: int | None = None
        self.ignored_depth = 0
        self.is_preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in self.ignored:
            self.ignored_depth += 1
        elif self.ignored_depth:
            return
        elif tag in HTML_HEADINGS:
            self.end_block()
            self.heading_level = HTML_HEADINGS[tag]
        elif tag in HTML_BLOCKS and self.heading_level is not None:
            self.parts.append(" ")
        elif tag in HTML_BLOCKS:
            self.end_block()
            self.is_preformatted |= tag == "pre"
        elif tag in ("td", "th") and "".join(self.parts).strip():
            self.parts.append(" | ")
        elif tag == "a":
            self.begin_link(dict(attrs).get("href") or "")

    def handle_endtag(self, tag: str) -> None:
        if tag in self.ignored:
            self.ignored_depth = max(self.ignored_depth - 1, 0)
        elif self.ignored_depth:
            return
        elif tag in HTML_HEADINGS or (tag in HTML_BLOCKS and self.heading_level is None):
            self.end_block()
            self.is_preformatted &= tag != "pre"
        elif tag == "a":
            self.end_link()

    def handle_data(self, data: str) -> None:
        if not self.ignored_depth:
            self.parts.append(data)

    def begin_link(self, target: str) -> None:
        self.end_link()
        if self.url and target and not target.startswith(("#", "javascript:")):
            with suppress(ValueError):
                self.link = urljoin(self.url, target)
                self.parts.append("[")

    def end_link(self) -> None:
        if self.link:
            self.parts.append(f"]({self.link})")
            self.link = None

    def end_block(self) -> None:
        text = "".join(self.parts)
        text = "\n".join(text.splitlines()) if self.is_preformatted else " ".join(text.split())
        if self.heading_level is not None:
            self.blocks.append(heading(self.heading_level, text))
        elif text:
            self.blocks.append({"text": text})
        self.parts = []
        self.heading_level = None


if __name__ == "__main__":
    main()
