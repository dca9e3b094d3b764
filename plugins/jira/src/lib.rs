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
    fn get(&self, route: &str) -> Result<Value> {
        send(http::get(self.api(route)))
    }

    fn post(&self, route: &str, body: Value) -> Result<Value> {
        send(http::request("POST", self.api(route)).json(body)?)
    }

    fn api(&self, route: &str) -> String {
        format!("{}/rest/api/3/{route}", self.url.trim_end_matches('/'))
    }
}

fn send(request: http::Request) -> Result<Value> {
    let response = request.send()?;
    // After a failed login, Jira continues as an anonymous user and may still answer 200.
    let login = response.header("X-Seraph-LoginReason").unwrap_or_default();
    if login.contains("FAILED") || login.contains("DENIED") {
        return Err(format!("Jira refused the login ({login}). The token may have expired.").into());
    }
    response.json()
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
    let issues = found["issues"].as_array().ok_or("Jira gave no list of issues.")?;
    if issues.is_empty() {
        // A search also finds nothing if there was no login, or the project is hidden or misspelt.
        let project = &jira.project;
        jira.get(&format!("project/{project}")).map_err(|error| {
            format!(
                "Jira does not show the project {project}. Check the login and the key. {error}"
            )
        })?;
        return Ok("No open issue matches.".into());
    }
    let lines = issues.iter().map(|issue| {
        let field = |path| issue.pointer(path).and_then(Value::as_str).unwrap_or("?");
        let status = field("/fields/status/name");
        format!("{} ({status}): {}", field("/key"), field("/fields/summary"))
    });
    Ok(lines.collect::<Vec<_>>().join("\n"))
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
    let key = created["key"].as_str().ok_or("Jira gave no key.")?;
    Ok(format!("{}/browse/{key}", jira.url.trim_end_matches('/')))
}

/// Builds the search query. It keeps only letters and digits, so the model cannot inject JQL.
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
