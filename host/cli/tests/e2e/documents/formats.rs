//! The formats whose parsers run in the sandbox.

use super::{TEAM, search};
use crate::support::*;

/// Writes the sample documents, with the sandbox's own libraries.
const SAMPLES: &str = r#"
from pathlib import Path
import docx, pptx, pypdf
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from reportlab.pdfgen.canvas import Canvas

pdf = Canvas("policy.pdf")
for text in ["Welcome.", "", "Laptops last four years."]:
    pdf.drawString(72, 720, text)
    pdf.showPage()
pdf.save()
scan = Canvas("scan.pdf")
scan.rect(72, 72, 100, 100, fill=True)
scan.save()
locked = pypdf.PdfWriter(clone_from="policy.pdf")
locked.encrypt("password", algorithm="RC4-128")
locked.write("locked.pdf")
Path("cut.pdf").write_bytes(Path("policy.pdf").read_bytes()[:300])
Path("cut.pptx").write_bytes(b"PK")
Path("locked.docx").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")

word = docx.Document()
word.add_heading("Leave", 1)
word.add_heading("Parents", 2)
insertion = f"<w:ins {nsdecls('w')}><w:r><w:t> weeks.</w:t></w:r></w:ins>"
word.add_paragraph("Sixteen")._p.append(parse_xml(insertion))
for cell, text in zip(word.add_table(1, 2).rows[0].cells, ["Twins", "Twenty"]):
    cell.text = text
word.save("leave.docx")

deck = pptx.Presentation()
for title, body in [("Intro", "Hello."), ("Budget", "Rockets cost more.")]:
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = title
    slide.placeholders[1].text = body
slide.notes_slide.notes_text_frame.text = "Pause here."
deck.save("plan.pptx")

page = "<meta charset=latin-1><title>Wiki</title><nav>Bikes</nav><script>bikes()</script>"
page += "<h2>Café</h2><p>Bikes &amp; <b>prams</b>\ngo outside.<table><tr><td>Racks<td>12</table>"
Path("wiki.html").write_text(page, encoding="latin-1")
"#;

#[test]
#[ignore = "downloads Python"]
fn each_format_is_cited_by_page_or_heading_and_what_cannot_be_read_is_named() {
    let project = Project::scripted(TEAM, "");
    let write = ["exec", "-c", SAMPLES, "--workspace", "handbook"];
    assert_succeeds(&mut project.command_with_own_env(&write));

    let stderr = search(&project, "anything").stderr;
    for warning in [
        "scan.pdf: it has no text, so it may be a scan",
        "locked.pdf: it is encrypted",
        "locked.docx: it is encrypted",
        "cut.pdf: it is damaged",
        "cut.pptx: it is damaged",
    ] {
        assert_has(&stderr, warning);
    }
    for (query, expected) in [
        ("laptop", "[handbook/policy.pdf, page 3]\nLaptops last four years."),
        ("twins", "[handbook/leave.docx, Leave > Parents]\nSixteen weeks.\n\nTwins | Twenty"),
        ("rocket", "[handbook/plan.pptx, slide 2, Budget]\nRockets cost more.\n\nPause here."),
        ("bikes", "[handbook/wiki.html, Wiki > Café]\nBikes & prams go outside.\n\nRacks | 12"),
    ] {
        assert_eq!(search(&project, query).result, expected);
    }
}
