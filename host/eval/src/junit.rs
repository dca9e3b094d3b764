//! Writes a report as JUnit XML, which CI systems display.

use std::io;

use quick_xml::{
    Writer,
    events::{BytesDecl, BytesText, Event},
};

use crate::report::{CaseResult, Report};

type XmlWriter = Writer<Vec<u8>>;

impl Report {
    /// Returns a JUnit XML document, with a test for each case.
    pub fn to_junit(&self) -> Vec<u8> {
        let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
        write_document(&mut writer, self).expect("writing to memory cannot fail");
        let mut document = writer.into_inner();
        document.push(b'\n');
        document
    }
}

fn write_document(writer: &mut XmlWriter, report: &Report) -> io::Result<()> {
    let team = xml_text(&report.team);
    let tests = report.cases.len().to_string();
    let failures = (report.cases.len() - report.passes()).to_string();
    let time = format!("{:.3}", report.cases.iter().map(seconds).sum::<f64>());
    let totals = [
        ("name", &*team),
        ("tests", &*tests),
        ("failures", &*failures),
        ("errors", "0"),
        ("time", &*time),
    ];
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    writer.create_element("testsuites").with_attributes(totals).write_inner_content(|writer| {
        let suite = writer.create_element("testsuite").with_attributes(totals);
        suite.write_inner_content(|writer| {
            report.cases.iter().try_for_each(|case| write_case(writer, &team, case))
        })?;
        Ok(())
    })?;
    Ok(())
}

fn write_case(writer: &mut XmlWriter, team: &str, case: &CaseResult) -> io::Result<()> {
    let name = xml_text(&case.name);
    let time = format!("{:.3}", seconds(case));
    let attributes = [("classname", team), ("name", &*name), ("time", &*time)];
    let element = writer.create_element("testcase").with_attributes(attributes);
    if case.passed() {
        element.write_empty()?;
        return Ok(());
    }
    let message = format!("{} of {} runs passed", case.passes(), case.trials.len());
    // The reasons are in the element's text, because some systems do not show `message`.
    let reasons = xml_text(&reasons(case));
    element.write_inner_content(|writer| {
        let failure = writer.create_element("failure").with_attribute(("message", &*message));
        failure.write_text_content(BytesText::new(&reasons))?;
        Ok(())
    })?;
    Ok(())
}

fn reasons(case: &CaseResult) -> String {
    let mut text = String::new();
    for trial in case.trials.iter().filter(|trial| !trial.passed) {
        text += &format!("run {}\n", trial.run);
        for check in trial.checks.iter().filter(|check| !check.passed) {
            let reason = check.reason.as_deref().unwrap_or_default();
            text += &format!("  {}: {reason}\n", check.label());
        }
    }
    text
}

fn seconds(case: &CaseResult) -> f64 {
    case.trials.iter().map(|trial| trial.duration_ms as f64 / 1000.0).sum()
}

/// Replaces the characters that XML 1.0 does not allow, even when they are escaped.
fn xml_text(text: &str) -> String {
    let is_forbidden = |character| matches!(character, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    text.replace(is_forbidden, "\u{fffd}")
}
