//! Serves `/openapi.json`. The schemas of the bodies come from the types that the routes use.

mod document;

use axum::Json;
use serde_json::{Value, json};

use document::{Document, any_object, boolean, limit, string};

use crate::{
    ag_ui::RunInput,
    api::{
        accounts::{AuditLog, Me},
        files::FileList,
        mcp_sign_in::{BegunSignIn, FinishedSignIn, McpAccount},
        runs::{
            AnswerRequest, ForkRequest, MessageRequest, Readers, ResumeRequest, RunDetail, RunList,
            RunView, StartRequest,
        },
        team_files::{TeamFileList, UnsavedText, Verdict, VersionedText},
        teams::TeamList,
        usage::UsageList,
    },
    app::AppState,
    auth,
    error::ApiError,
    oidc::SignInMethods,
    openai::{ChatRequest, ResponsesRequest},
};

pub(crate) async fn schema(app: AppState) -> Result<Json<Value>, ApiError> {
    let mut document = Document::new();
    document.add_run_routes();
    document.add_account_routes();
    document.add_team_routes();
    document.add_sign_in_routes();
    document.add_mcp_sign_in_routes();
    document.add_openai_routes();
    document.add_mcp_routes();
    document.add_other_routes();
    Ok(Json(document.finish(!auth::is_open(&app).await?)))
}

impl Document {
    fn add_run_routes(&mut self) {
        let run = self.content::<RunView>();
        let list = self.content::<RunList>();
        let detail = self.content::<RunDetail>();
        let start = self.request_body::<StartRequest>();
        let message = self.request_body::<MessageRequest>();
        let resume = self.request_body::<ResumeRequest>();
        let answer = self.request_body::<AnswerRequest>();
        let fork = self.request_body::<ForkRequest>();
        let readers = self.request_body::<Readers>();

        self.add("post /v1/runs", "startRun", "Start a run")
            .parameter("header", "Idempotency-Key", string())
            .body(start)
            .response("200", "The run that this idempotency key has started already.", &run)
            .response(
                "201",
                "The new run, which is stored by now. With `wait`, it is a Detail.",
                &run,
            );

        self.add("get /v1/runs", "listRuns", "List or search runs, newest first")
            .parameter("query", "q", json!({ "type": "string", "maxLength": 500 }))
            .parameter("query", "limit", limit())
            .parameter("query", "before", string())
            .parameter("query", "team", string())
            .parameter("query", "user", string())
            .parameter("query", "session", string())
            .parameter("query", "status", string())
            .parameter("query", "shared", boolean())
            .parameter("query", "evaluations", boolean())
            .returns(&list);
        self.add("get /v1/runs/{id}", "readRun", "Read a run").returns(&detail);
        self.add("delete /v1/runs/{id}", "deleteRun", "Delete it, or its whole session")
            .parameter("query", "session", boolean())
            .empty_response("204", "It is deleted.");
        self.add("post /v1/runs/{id}/fork", "forkRun", "Start a run from its earlier turns")
            .body(fork)
            .response("201", "The fork, which is stored by now.", &run);
        self.add("put /v1/runs/{id}/readers", "shareRun", "Say who else may read it")
            .returns(&readers["content"])
            .body(readers);

        let event_id = json!({ "type": "string", "pattern": r"^([0-9]{1,9}(\.[a-z]+)?)?$" });
        self.add("get /v1/runs/{id}/events", "followRun", "Follow its events, up to run_finished")
            .parameter("header", "Last-Event-ID", event_id)
            .parameter("query", "html", boolean())
            .parameter("query", "drafts", boolean())
            .returns(&json!({ "text/event-stream": {} }))
            .empty_response("204", "Nothing has come since that event.");

        self.add(
            "post /v1/runs/{id}/messages",
            "sendMessage",
            "Add a message before its next turn",
        )
        .body(message)
        .returns(&run);
        self.add("post /v1/runs/{id}/cancel", "cancelRun", "Cancel it").returns(&run);
        self.add("post /v1/runs/{id}/resume", "resumeRun", "Go on with it")
            .body(resume)
            .returns(&run);
        self.add("post /v1/runs/{id}/questions/{question}", "answerRun", "Answer, approve or deny")
            .body(answer)
            .returns(&run);

        let summary = "Read the request behind a model's reply";
        self.add("get /v1/runs/{id}/request", "readRequest", summary)
            .required_parameter("query", "step", string())
            .returns(&any_object());
        let files = self.content::<FileList>();
        self.add("get /v1/runs/{id}/files", "listFiles", "List its files that still exist")
            .returns(&files);
        let summary = "Download a file that its code wrote";
        self.add("get /v1/runs/{id}/files/{path}", "downloadFile", summary)
            .returns(&json!({ "application/octet-stream": {} }));
    }

    fn add_account_routes(&mut self) {
        let me = self.content::<Me>();
        let usage = self.content::<UsageList>();
        let log = self.content::<AuditLog>();
        self.add("get /v1/me", "readCaller", "Read the caller's name and budget").returns(&me);
        let group = "(day|team|user|model)";
        let groups = json!({ "type": "string", "pattern": format!("^{group}(,{group})*$") });
        self.add("get /v1/usage", "readUsage", "Add up runs, tokens and cost")
            .parameter("query", "by", groups)
            .parameter("query", "since", string())
            .parameter("query", "until", string())
            .parameter("query", "team", string())
            .parameter("query", "user", string())
            .returns(&usage);
        self.add("get /v1/audit", "readAuditLog", "Read the audit log, as an admin")
            .parameter("query", "limit", limit())
            .parameter("query", "before", json!({ "type": "integer", "format": "int64" }))
            .returns(&log);
    }

    fn add_sign_in_routes(&mut self) {
        let methods = self.content::<SignInMethods>();
        self.add("get /auth/methods", "readSignInMethods", "Whether there is an OIDC provider")
            .without_token()
            .returns(&methods);
        self.add("get /auth/login", "signIn", "Begin to sign in, in a browser")
            .without_token()
            .empty_response("303", "Go to the provider.");
        self.add("get /auth/callback", "finishSignIn", "Come back from the provider")
            .without_token()
            .parameter("query", "code", string())
            .parameter("query", "state", string())
            .parameter("query", "error", string())
            .empty_response("303", "Go to the page, with a cookie that every route accepts.");
        self.add("post /auth/logout", "signOut", "Remove that cookie")
            .without_token()
            .empty_response("204", "Done.");
    }

    fn add_mcp_sign_in_routes(&mut self) {
        let account = self.content::<McpAccount>();
        let begun = self.content::<BegunSignIn>();
        let finished = self.request_body::<FinishedSignIn>();
        self.add(
            "get /v1/mcp-servers/{server}/sign-in",
            "readMcpServer",
            "Which MCP server this is",
        )
        .returns(&account);
        self.add(
            "post /v1/mcp-servers/{server}/sign-in",
            "beginMcpSignIn",
            "Begin to sign in to it",
        )
        .returns(&begun);
        self.add("put /v1/mcp-servers/{server}/sign-in", "finishMcpSignIn", "Finish that sign-in")
            .body(finished)
            .returns(&account);
        self.add(
            "delete /v1/mcp-servers/{server}/sign-in",
            "signOutOfMcp",
            "Forget the caller's tokens",
        )
        .empty_response("204", "Done.");
        self.add("get /auth/mcp/callback", "returnFromMcpSignIn", "Come back from that sign-in")
            .without_token()
            .parameter("query", "code", string())
            .parameter("query", "state", string())
            .empty_response("303", "Go to the page, which finishes the sign-in.");
    }

    fn add_openai_routes(&mut self) {
        let chat = self.request_body::<ChatRequest>();
        let responses = self.request_body::<ResponsesRequest>();
        let mut json_or_stream = any_object();
        json_or_stream["text/event-stream"] = json!({});

        self.add("get /v1/models", "listModels", "List the teams as OpenAI's models")
            .returns(&any_object());
        self.add("get /v1/models/{model}", "readModel", "Read one of those").returns(&any_object());
        self.add(
            "post /v1/chat/completions",
            "complete",
            "Run a team as OpenAI's Chat Completions",
        )
        .parameter("header", "Idempotency-Key", string())
        .body(chat)
        .returns(&json_or_stream);
        self.add("post /v1/responses", "respond", "Run a team as OpenAI's Responses")
            .parameter("header", "Idempotency-Key", string())
            .body(responses)
            .returns(&json_or_stream);
    }

    fn add_team_routes(&mut self) {
        let teams = self.content::<TeamList>();
        let files = self.content::<TeamFileList>();
        let text = self.content::<VersionedText>();
        let verdict = self.content::<Verdict>();
        let unsaved = self.request_body::<UnsavedText>();
        let edited = self.request_body::<VersionedText>();

        self.add("get /v1/teams", "listTeams", "List the teams").returns(&teams);
        self.add("get /v1/team-files", "listTeamFiles", "List the team files and their faults")
            .returns(&files);
        self.add("get /v1/team-files/{path}", "readTeamFile", "Read a team file").returns(&text);
        self.add("post /v1/team-files/{path}", "checkTeamFile", "Check a new text for it")
            .body(unsaved)
            .returns(&verdict);
        self.add("put /v1/team-files/{path}", "saveTeamFile", "Replace it")
            .body(edited)
            .returns(&text);
    }

    fn add_mcp_routes(&mut self) {
        let stream = json!({ "text/event-stream": {} });
        self.add("post /mcp", "sendMcpMessage", "Call teams as the tools of an MCP server")
            .parameter("header", "MCP-Protocol-Version", string())
            .parameter("header", "Mcp-Session-Id", string())
            .body(json!({ "required": true, "content": any_object() }))
            .returns(&stream)
            .empty_response("202", "The notification or the response is accepted.");
        self.add("get /mcp", "followMcpSession", "Follow an MCP session's notifications")
            .required_parameter("header", "Mcp-Session-Id", string())
            .returns(&stream);
        self.add("delete /mcp", "endMcpSession", "End an MCP session")
            .required_parameter("header", "Mcp-Session-Id", string())
            .empty_response("204", "It has ended.");
        let summary = "Find the OIDC provider whose tokens /mcp takes";
        self.add("get /.well-known/oauth-protected-resource/mcp", "readMcpMetadata", summary)
            .without_token()
            .returns(&any_object());
    }

    fn add_other_routes(&mut self) {
        let input = self.request_body::<RunInput>();
        self.add("post /ag-ui/{team}", "runAgent", "Run a team over AG-UI")
            .body(input)
            .returns(&json!({ "text/event-stream": {} }));
        self.add("get /a2a", "findAgents", "List Agent Cards, or find them by skill")
            .parameter("query", "skill", string())
            .returns(&any_object());
        let summary = "Read a team's Agent Card";
        self.add("get /a2a/{team}/.well-known/agent-card.json", "readCard", summary)
            .without_token()
            .returns(&any_object());
        self.add("get /metrics", "readMetrics", "Read Prometheus metrics")
            .returns(&json!({ "text/plain": {}, "application/openmetrics-text": {} }));
        self.add("get /healthz", "readHealth", "Whether it takes new runs")
            .without_token()
            .returns(&any_object());
    }
}
