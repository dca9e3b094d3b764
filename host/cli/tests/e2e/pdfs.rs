//! PDFs that are attached to a task.

use folkmoot_host::{Attachments, Content, Provider, RunOptions, message::Pdf};
use serde_json::json;

use crate::{
    providers::mock::{Mock, say},
    support::*,
};

pub(crate) const PDF: &[u8] = b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\ntrailer\n<<>>\n%%EOF\n";

#[tokio::test]
async fn a_pdf_reaches_each_provider_that_takes_one_and_is_refused_for_the_others()
-> anyhow::Result<()> {
    let pdf = Pdf::new("a.pdf", PDF)?;
    let mut takers = Vec::new();
    for provider in Provider::all() {
        let mock = Mock::new(provider, [say("Read.")]);
        let team = team([mock.member("ann", |model| model)]).max_turns(1).build()?;
        match Attachments::new().with("a.pdf", PDF.into())?.onto("Read.", &team) {
            Ok(options) => {
                assert_eq!(run_on(&host(), &team, options).await.said(), ["Read."], "{provider}");
                assert_eq!(mock.requests()[0].to_string().matches(pdf.base64()).count(), 1);
                takers.push(provider.to_string());
            }
            Err(error) => assert_has(error.to_string(), "none of the team's models reads PDFs"),
        }
    }
    let expected = "openai openai-responses anthropic gemini azure openrouter bedrock vertex";
    assert_eq!(takers.join(" "), expected);
    Ok(())
}

#[tokio::test]
async fn a_model_that_reads_no_pdfs_is_told_so_and_so_is_the_user() -> anyhow::Result<()> {
    let mock = Mock::new(Provider::Ollama, [say("I cannot.")]);
    let team = team([mock.member("ann", |model| model)]).max_turns(1).build()?;
    let pdf = Pdf::new("a.pdf", PDF)?;
    let task = Content::from("Read.").with_pdfs([pdf.clone()]);
    assert_has(run_on(&host(), &team, RunOptions::new(task)).await.log(), "reads no PDFs");
    let sent = mock.requests()[0].to_string();
    assert!(sent.contains("You cannot read the PDFs") && !sent.contains(pdf.base64()), "{sent}");
    Ok(())
}

#[test]
fn the_command_attaches_a_pdf_and_names_what_is_wrong_with_one() -> anyhow::Result<()> {
    let project = Project::scripted(
        "max_turns = 1\nagents = [{ name = 'ann' }]",
        "replies = [{ agent = 'ann', text = 'Read.' }]",
    );
    let data = Pdf::new("", PDF)?.base64().to_owned();
    project.write("报告.pdf", ["\u{feff}\r\n".as_bytes(), PDF].concat());
    let captured = project.events(&["run", ".", "Read.", "--attach", "报告.pdf"]);
    assert_eq!(captured.all("message")[0]["pdfs"], json!([{ "name": "报告.pdf", "data": data }]));
    assert_has(project.cli(&["runs", "show", "--request", "1/@ann/0"]).stdout, &data);
    assert_eq!(project.events(&["replay", captured.run()]).stop(), "turns");

    project.write("half.pdf", &PDF[..20]);
    project.cli(&["run", ".", "Read.", "--attach", "half.pdf"]).assert_fails(2, "cut short");
    Ok(())
}
