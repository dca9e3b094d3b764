//! The formats whose parsers run in the sandbox.

use std::fs;

use axum::{Router, extract::Path, http::header::CONTENT_TYPE, routing::get};
use serde_json::json;

use super::{TEAM, search};
use crate::support::*;

/// Writes the sample documents, with the sandbox's own libraries.
const SAMPLES: &str = r#"
from pathlib import Path
import docx, pptx, pypdf
from PIL import Image
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from reportlab.pdfgen.canvas import Canvas

pdf = Canvas("policy.pdf")
for text in ["Welcome.", "", "Laptops last four years."]:
    pdf.drawString(72, 720, text)
    pdf.showPage()
Image.new("L", (8, 8)).save("scan.png")
for draw in [pdf.drawImage, pdf.drawInlineImage]:
    draw("scan.png", 72, 72)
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
        "skipped pages 4, 5 of handbook/policy.pdf: a page with only pictures",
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
    assert_fetch_page_reads_the_samples(&project);
}

fn assert_fetch_page_reads_the_samples(project: &Project) {
    let folder = project.path("handbook");
    let word = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
    let leave = fs::read(folder.join("leave.docx")).unwrap_or_default();
    // A file is known by its media type, or else by its extension.
    let file =
        async move |Path(name): Path<String>| fs::read(folder.join(name)).unwrap_or_default();
    let routes = Router::new()
        .route("/leave", get(([(CONTENT_TYPE, word)], leave)))
        .route("/{name}", get(file));
    let site = HttpServer::new(routes);
    let agents = "agents = [{ name = 'ann', tools = ['fetch_page'] }]";
    project.write_scripted(&format!("{agents}\nweb.http = ['{}']", site.address));
    let fetch = |name: &str| {
        project.call("fetch_page", json!({ "url": format!("http://{}/{name}", site.address) }))
    };
    for (name, expected) in [
        ("policy.pdf", "[page 3]\n\nLaptops last four years.\n\n[page 4]\n\n[This page has only"),
        ("leave", "# Leave\n\n## Parents\n\nSixteen weeks."),
        ("plan.pptx", "[slide 2]\n\n# Budget\n\nRockets cost more."),
    ] {
        assert_has(fetch(name).unwrap_or_else(|error| error), expected);
    }
    assert_has(fetch("locked.pdf").expect_err("it is refused"), "it is encrypted");
}
