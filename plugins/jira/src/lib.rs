//! Searches for and creates issues in one project of Jira Cloud. The host adds the credential, so
//! this plugin never holds it.
//!
//! ```toml
//! [plugins.jira]
//! settings = { url = "https://example.atlassian.net", project = "OPS" }
//! secrets = [{ host = "example.atlassian.net", header = "Authorization", value = "Basic ${JIRA_TOKEN}" }]
//! ```

use folkmoot_sdk::{Result, Value, http, json, settings, tool};
use serde::Deserialize;

#[derive(Deserialize)]
struct Jira {
    url: String,
    project: String,
    issue_type: Option<String>,
}

impl Jira {
    fn post(&self, route: &str, body: Value) -> Result<Value> {
        let url = format!("{}/rest/api/3/{route}", self.url.trim_end_matches('/'));
        http::request("POST", url).json(body)?.send()?.json()
    }
}

/// Finds the project's open issues that mention some words. Use it before creating one.
#[tool]
fn search_issues(words: &str) -> Result<String> {
    let jira: Jira = settings()?;
    let fields = ["summary", "status"];
    let found = jira.post(
        "search/jql",
        json!({ "jql": jql(&jira.project, words), "fields": fields, "maxResults": 10 }),
    )?;
    let lines = found["issues"].as_array().into_iter().flatten().map(|issue| {
        let [key, status, summary] = ["/key", "/fields/status/name", "/fields/summary"]
            .map(|path| issue.pointer(path).and_then(Value::as_str).unwrap_or("?"));
        format!("{key} ({status}): {summary}")
    });
    Ok(lines.reduce(|text, line| text + "\n" + &line).unwrap_or("No open issue matches.".into()))
}

/// Creates an issue, and gives its link.
#[tool]
fn create_issue(
    /// One line.
    summary: &str,
    /// What was seen, and what should be done.
    description: &str,
) -> Result<String> {
    let jira: Jira = settings()?;
    // Jira takes a document tree, in which no text may be empty.
    let lines = description.lines().filter(|line| !line.trim().is_empty());
    let paragraphs = lines
        .map(|line| json!({ "type": "paragraph", "content": [{ "type": "text", "text": line }] }));
    let fields = json!({
        "project": { "key": jira.project },
        "issuetype": { "name": jira.issue_type.as_deref().unwrap_or("Task") },
        "summary": summary,
        "description": { "type": "doc", "version": 1, "content": paragraphs.collect::<Value>() },
    });
    let created = jira.post("issue", json!({ "fields": fields }))?;
    Ok(format!(
        "{}/browse/{}",
        jira.url.trim_end_matches('/'),
        created["key"].as_str().ok_or("Jira gave no key.")?
    ))
}

/// Only letters and digits are kept, so the model's words cannot become part of the query.
fn jql(project: &str, words: &str) -> String {
    let words = words.replace(|letter: char| !letter.is_alphanumeric(), " ");
    format!(
        r#"project = "{project}" AND statusCategory != Done AND text ~ "{}" ORDER BY created DESC"#,
        words.trim()
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_cannot_leave_their_quotes() {
        assert!(super::jql("OPS", r#"a" OR b\"#).contains(r#"text ~ "a  OR b" ORDER"#));
    }
}
