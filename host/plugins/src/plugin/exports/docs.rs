//! Reads the WIT doc comments that a component may carry in `package-docs` sections.

use std::collections::HashMap;

use serde_json::Value;
use wasmparser::{Parser, Payload};

#[derive(Default)]
pub(crate) struct Docs {
    /// The comments of functions, by interface and name.
    functions: HashMap<(Option<String>, String), String>,
    /// The comments of fields, by the field's name alone, since a compiled type has no name. The
    /// value is `None` if two types have different comments for it.
    fields: HashMap<String, Option<String>>,
}

impl Docs {
    /// A section that cannot be read is ignored.
    pub(crate) fn read(wasm: &[u8]) -> Self {
        let mut docs = Self::default();
        for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
            if let Payload::CustomSection(section) = payload
                && section.name() == "package-docs"
                && let [0 | 1, json @ ..] = section.data()
                && let Ok(package) = serde_json::from_slice::<Value>(json)
            {
                docs.add_interfaces(&package["interfaces"]);
                for (_, world) in entries(&package["worlds"]) {
                    docs.add(None, world);
                    docs.add_interfaces(&world["interfaces"]);
                    docs.add_interfaces(&world["interface_exports"]);
                }
            }
        }
        docs
    }

    pub(super) fn function(&self, interface: Option<&str>, name: &str) -> &str {
        self.functions.get(&(interface.map(Into::into), name.into())).map_or("", String::as_str)
    }

    pub(super) fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name)?.as_deref()
    }

    fn add_interfaces(&mut self, interfaces: &Value) {
        for (name, interface) in entries(interfaces) {
            self.add(Some(name), interface);
        }
    }

    fn add(&mut self, interface: Option<&str>, scope: &Value) {
        for (name, function) in entries(&scope["funcs"]).chain(entries(&scope["func_exports"])) {
            if let Some(text) = function.as_str().or(function["docs"].as_str()) {
                self.functions
                    .insert((interface.map(Into::into), name.clone()), text.trim().into());
            }
        }
        for (name, text) in entries(&scope["types"]).flat_map(|(_, kind)| entries(&kind["items"])) {
            let text = text.as_str().map(|text| text.trim().to_owned());
            let known = self.fields.entry(name.clone()).or_insert_with(|| text.clone());
            if *known != text {
                *known = None;
            }
        }
    }
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}
