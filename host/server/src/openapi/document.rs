//! Builds an OpenAPI document, one operation at a time.

use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

pub(super) struct Document {
    generator: SchemaGenerator,
    paths: Value,
}

impl Document {
    pub(super) fn new() -> Self {
        let generator = SchemaSettings::draft2020_12()
            .with(|settings| settings.definitions_path = "/components/schemas".into())
            .into_generator();
        Self { generator, paths: json!({}) }
    }

    pub(super) fn finish(mut self, needs_key: bool) -> Value {
        json!({
            "openapi": "3.1.0",
            "info": { "title": "Folkmoot", "version": env!("CARGO_PKG_VERSION") },
            "security": if needs_key { json!([{ "bearer": [] }]) } else { json!([]) },
            "paths": self.paths,
            "components": {
                "schemas": self.generator.take_definitions(true),
                "responses": { "Refusal": error_response() },
                "securitySchemes": { "bearer": { "type": "http", "scheme": "bearer" } },
            },
        })
    }

    /// Adds a route, given as its method and path, with its path parameters and error responses.
    pub(super) fn add(&mut self, route: &str, id: &str, summary: &str) -> Operation<'_> {
        let (method, path) = route.split_once(' ').unwrap_or_default();
        let error = json!({ "$ref": "#/components/responses/Refusal" });
        self.paths[path][method] = json!({
            "operationId": id,
            "summary": summary,
            "parameters": [],
            "responses": { "4XX": error, "5XX": error },
        });
        let mut operation = Operation { json: &mut self.paths[path][method] };
        for segment in path.split('/') {
            if let Some(name) = segment.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
                let schema = json!({ "type": "string", "minLength": 1 });
                operation.required_parameter("path", name, schema);
            }
        }
        operation
    }

    pub(super) fn content<T: JsonSchema>(&mut self) -> Value {
        json_content(self.generator.subschema_for::<T>().into())
    }

    pub(super) fn request_body<T: JsonSchema>(&mut self) -> Value {
        json!({ "required": true, "content": self.content::<T>() })
    }
}

/// Fills in one operation of the document.
pub(super) struct Operation<'a> {
    json: &'a mut Value,
}

impl Operation<'_> {
    pub(super) fn parameter(&mut self, location: &str, name: &str, schema: Value) -> &mut Self {
        self.push_parameter(
            json!({ "in": location, "name": name, "required": false, "schema": schema }),
        )
    }

    pub(super) fn required_parameter(
        &mut self,
        location: &str,
        name: &str,
        schema: Value,
    ) -> &mut Self {
        self.push_parameter(
            json!({ "in": location, "name": name, "required": true, "schema": schema }),
        )
    }

    fn push_parameter(&mut self, parameter: Value) -> &mut Self {
        if let Some(parameters) = self.json["parameters"].as_array_mut() {
            parameters.push(parameter);
        }
        self
    }

    pub(super) fn body(&mut self, body: Value) -> &mut Self {
        self.json["requestBody"] = body;
        self
    }

    pub(super) fn returns(&mut self, content: &Value) -> &mut Self {
        self.response("200", "Done.", content)
    }

    pub(super) fn response(
        &mut self,
        status: &str,
        description: &str,
        content: &Value,
    ) -> &mut Self {
        self.json["responses"][status] = json!({ "description": description, "content": content });
        self
    }

    pub(super) fn empty_response(&mut self, status: &str, description: &str) -> &mut Self {
        self.json["responses"][status] = json!({ "description": description });
        self
    }

    pub(super) fn without_token(&mut self) -> &mut Self {
        self.json["security"] = json!([]);
        self
    }
}

fn error_response() -> Value {
    let error = json!({
        "type": "object",
        "required": ["message", "type"],
        "properties": { "message": string(), "type": string() },
    });
    let body = json!({ "type": "object", "required": ["error"], "properties": { "error": error } });
    json!({ "description": "Why the request was not carried out.", "content": json_content(body) })
}

pub(super) fn string() -> Value {
    json!({ "type": "string" })
}

pub(super) fn boolean() -> Value {
    json!({ "type": "boolean" })
}

pub(super) fn limit() -> Value {
    json!({ "type": "integer", "minimum": 1, "maximum": 1000, "default": 50 })
}

pub(super) fn any_object() -> Value {
    json_content(json!({ "type": "object" }))
}

fn json_content(schema: Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}
