//! The API's schema. Its bodies come from the types that the routes use.

use axum::Json;
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

use crate::{
    State,
    api::{
        TeamList,
        runs::{Detail, Reply, Resume, RunList, Start, Summary},
    },
    openai::{Completion, NewResponse},
};

struct Document {
    types: SchemaGenerator,
    paths: Value,
}

pub(crate) async fn schema(app: State) -> Json<Value> {
    let types = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let mut document = Document { types, paths: json!({}) };
    document.runs();
    document.openai();
    document.others();
    let error = json!({ "type": "object", "required": ["message", "type"], "properties": { "message": { "type": "string" }, "type": { "type": "string" } } });
    let fault =
        json!({ "type": "object", "required": ["error"], "properties": { "error": error } });
    Json(json!({
        "openapi": "3.1.0",
        "info": { "title": "Folkmoot", "version": env!("CARGO_PKG_VERSION") },
        "security": Vec::from_iter(app.settings.token.as_ref().map(|_| json!({ "bearer": [] }))),
        "paths": document.paths,
        "components": {
            "schemas": document.types.take_definitions(true),
            "responses": { "Refusal": { "description": "Why the request was not carried out.", "content": as_json(fault) } },
            "securitySchemes": { "bearer": { "type": "http", "scheme": "bearer" } },
        },
    }))
}

impl Document {
    fn runs(&mut self) {
        let (summary, list, detail) =
            (self.of::<Summary>(), self.of::<RunList>(), self.of::<Detail>());
        let (start, resume, reply) =
            (self.body::<Start>(), self.body::<Resume>(), self.body::<Reply>());
        let text = || json!({ "type": "string" });

        let route = self.add(
            "post /v1/runs",
            "startRun",
            "Start a run",
            summary.clone(),
            [parameter("header", "Idempotency-Key", text())],
        );
        route["requestBody"] = start;
        route["responses"]["200"]["description"] =
            "The run that this idempotency key has started already.".into();
        route["responses"]["201"] =
            json!({ "description": "The new run, which is stored by now.", "content": summary });
        let limit = parameter(
            "query",
            "limit",
            json!({ "type": "integer", "minimum": 1, "maximum": 1000, "default": 50 }),
        );
        self.add(
            "get /v1/runs",
            "listRuns",
            "List runs, newest first",
            list,
            [
                limit,
                parameter("query", "before", text()),
                parameter("query", "team", text()),
                parameter("query", "user", text()),
            ],
        );
        self.add("get /v1/runs/{id}", "readRun", "Read a run", detail, []);
        let last = parameter(
            "header",
            "Last-Event-ID",
            json!({ "type": "string", "pattern": r"^([0-9]{1,9}(\.[a-z]+)?)?$" }),
        );
        let options = [last, parameter("query", "html", json!({ "type": "boolean" }))];
        let route = self.add(
            "get /v1/runs/{id}/events",
            "followRun",
            "Follow its events, up to run_finished",
            json!({ "text/event-stream": {} }),
            options,
        );
        route["responses"]["204"] = json!({ "description": "Nothing has come since that event." });
        self.add("post /v1/runs/{id}/cancel", "cancelRun", "Cancel it", summary.clone(), []);
        self.add("post /v1/runs/{id}/resume", "resumeRun", "Go on with it", summary.clone(), [])
            ["requestBody"] = resume;
        self.add(
            "post /v1/runs/{id}/questions/{question}",
            "answerRun",
            "Answer, approve or deny",
            summary,
            [],
        )["requestBody"] = reply;
        let mut step = parameter("query", "step", text());
        step["required"] = true.into();
        self.add(
            "get /v1/runs/{id}/request",
            "readRequest",
            "Read the request behind a model's reply",
            object(),
            [step],
        );
        self.add(
            "get /v1/runs/{id}/files/{path}",
            "downloadFile",
            "Download a file that its code wrote",
            json!({ "application/octet-stream": {} }),
            [],
        );
    }

    fn openai(&mut self) {
        self.add("get /v1/models", "listModels", "List the teams as OpenAI's models", object(), []);
        self.add("get /v1/models/{model}", "readModel", "Read one of those", object(), []);

        let mut json_or_stream = object();
        json_or_stream["text/event-stream"] = json!({});
        let key = parameter("header", "Idempotency-Key", json!({ "type": "string" }));
        let completion = self.body::<Completion>();
        self.add(
            "post /v1/chat/completions",
            "complete",
            "Run a team as OpenAI's Chat Completions",
            json_or_stream.clone(),
            [key.clone()],
        )["requestBody"] = completion;
        let new_response = self.body::<NewResponse>();
        self.add(
            "post /v1/responses",
            "respond",
            "Run a team as OpenAI's Responses",
            json_or_stream,
            [key],
        )["requestBody"] = new_response;
    }

    fn others(&mut self) {
        let teams = self.of::<TeamList>();
        self.add("get /v1/teams", "listTeams", "List the teams", teams, []);
        self.add(
            "get /a2a",
            "findAgents",
            "List Agent Cards, or find them by skill",
            object(),
            [parameter("query", "skill", json!({ "type": "string" }))],
        );
        self.add(
            "get /a2a/{team}/.well-known/agent-card.json",
            "readCard",
            "Read a team's Agent Card",
            object(),
            [],
        )["security"] = json!([]);
        self.add(
            "get /metrics",
            "readMetrics",
            "Read Prometheus metrics",
            json!({ "text/plain": {} }),
            [],
        );
        self.add("get /healthz", "readHealth", "Whether it takes new runs", object(), [])["security"] =
            json!([]);
    }

    fn add(
        &mut self,
        route: &str,
        id: &str,
        summary: &str,
        content: Value,
        parameters: impl IntoIterator<Item = Value>,
    ) -> &mut Value {
        let (method, path) = route.split_once(' ').unwrap_or_default();
        let names =
            path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
        let parameters: Value = names
            .map(|name| parameter("path", name, json!({ "type": "string", "minLength": 1 })))
            .chain(parameters)
            .collect();
        let refusal = json!({ "$ref": "#/components/responses/Refusal" });
        let responses = json!({ "200": { "description": "Done.", "content": content }, "4XX": refusal, "5XX": refusal });
        self.paths[path][method] = json!({ "operationId": id, "summary": summary, "parameters": parameters, "responses": responses });
        &mut self.paths[path][method]
    }

    fn of<T: JsonSchema>(&mut self) -> Value {
        as_json(self.types.subschema_for::<T>().into())
    }

    fn body<T: JsonSchema>(&mut self) -> Value {
        json!({ "required": true, "content": self.of::<T>() })
    }
}

fn parameter(place: &str, name: &str, schema: Value) -> Value {
    json!({ "in": place, "name": name, "required": place == "path", "schema": schema })
}

fn object() -> Value {
    as_json(json!({ "type": "object" }))
}

fn as_json(schema: Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}
