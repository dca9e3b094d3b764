# /// script
# [tool.folkmoot]
# name = "jira"
# version = "1.0.0"
#
# [tool.folkmoot.needs]
# settings.url.description = "Your site, such as https://example.atlassian.net"
# settings.project.description = "The project's key"
#
# [tool.folkmoot.needs.secrets.token]
# host = "{url}"
# header = "Authorization"
# scheme = "Basic"
# description = "EMAIL:API_TOKEN, in base64"
# ///
"""Searches for and creates issues in one project of Jira Cloud.

The host adds the credential to each request, so this file never holds it.
"""

import re
from typing import Any

import folkmoot
import requests


def search_issues(words: str) -> str:
    """Finds the project's open issues that mention some words. Use it before creating one."""
    project = folkmoot.settings()["project"]
    # Only letters and digits are kept, so the model cannot inject JQL.
    text = re.sub(r"\W", " ", words).strip()
    jql = f'project = "{project}" AND statusCategory != Done AND text ~ "{text}" ORDER BY created DESC'
    issues = _call("POST", "search/jql", {"jql": jql, "fields": ["summary", "status"], "maxResults": 10})[
        "issues"
    ]
    if issues:
        return "\n".join(map(_describe, issues))
    # A search also finds nothing if there was no login, or the project is hidden or misspelt.
    try:
        _call("GET", f"project/{project}")
    except requests.HTTPError as error:
        message = f"Jira does not show the project {project}. Check the login and the key. {error}"
        raise folkmoot.ToolError(message) from None
    return "No open issue matches."


def create_issue(summary: str, description: str) -> str:
    """Creates an issue, and gives its link.

    Args:
        summary: One line.
        description: What was seen, and what should be done.
    """
    settings = folkmoot.settings()
    # Jira takes a document tree, in which no text may be empty.
    lines = [line for line in description.splitlines() if line.strip()]
    paragraphs = [{"type": "paragraph", "content": [{"type": "text", "text": line}]} for line in lines]
    fields = {
        "project": {"key": settings["project"]},
        "issuetype": {"name": settings.get("issue_type", "Task")},
        "summary": summary,
        "description": {"type": "doc", "version": 1, "content": paragraphs},
    }
    created = _call("POST", "issue", {"fields": fields})
    return _url(f"browse/{created['key']}")


def _url(path: str) -> str:
    return f"{folkmoot.settings()['url'].rstrip('/')}/{path}"


def _call(method: str, route: str, body: object = None) -> Any:
    response = requests.request(method, _url(f"rest/api/3/{route}"), json=body, timeout=30)
    # After a failed login, Jira continues as an anonymous user and may still answer 200.
    login = response.headers.get("X-Seraph-LoginReason", "")
    if "FAILED" in login or "DENIED" in login:
        raise folkmoot.ToolError(f"Jira refused the login ({login}). The token may have expired.")
    if not response.ok:
        raise requests.HTTPError(f"Jira answered {response.status_code}: {response.text[:500]}")
    return response.json()


def _describe(issue: dict[str, Any]) -> str:
    fields = issue["fields"]
    return f"{issue['key']} ({fields['status']['name']}): {fields['summary']}"
