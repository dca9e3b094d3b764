use super::*;

#[test]
fn a_component_that_we_lack_is_named_with_its_place() {
    let second =
        |agent| team("Swarm", json!({ "participants": [assistant("ann", json!({})), agent] }));
    // It is not taken for its namesake.
    let custom = json!({ "provider": "my_package.AssistantAgent", "config": { "name": "bob" } });
    assert_eq!(
        refusal(&second(custom)),
        "config.participants[1]: the agent `my_package.AssistantAgent` is not supported"
    );
    let ollama = json!({ "provider": "autogen_ext.models.ollama.Ollama", "config": {} });
    assert_eq!(
        refusal(&second(assistant("bob", json!({ "model_client": ollama })))),
        "config.participants[1].config.model_client: \
         the model client `autogen_ext.models.ollama.Ollama` is not supported"
    );
}

#[test]
fn a_key_that_nobody_reads_is_reported() {
    let translation = translated(&assistant("ann", json!({ "mood": "calm", "unset": null })));
    assert_eq!(translation.warned(), ["config.mood: the key `mood` is unknown, and has no effect"]);
}

#[test]
fn a_comment_stands_by_its_line_and_the_lines_below_keep_their_places() {
    let participants = [assistant("ann", json!({ "mood": 1 })), assistant("bob", json!({}))];
    let translation = translated(&team("Swarm", json!({ "participants": participants })));
    let file = &translation.files[0];
    assert!(file.text.contains("has no effect.\n[[agents]]\nname = \"ann\""), "{}", file.text);
    let last = file.text.lines().count();
    let places = [last - 3, last - 1].map(|line| file.place(line));
    assert_eq!(places, ["config.participants[0]", "config.participants[1]"]);
}

#[test]
fn size_and_depth_have_limits() {
    let fault = |json: String| translate(&json, "export", None).err().map(|fault| fault.message);
    assert!(fault(" ".repeat(5 << 20)).is_some_and(|fault| fault.contains("4 MiB")));
    assert!(fault("[".repeat(100_000)).is_some_and(|fault| fault.contains("128 levels")));
}

#[test]
fn a_file_is_the_same_however_it_was_saved() {
    let export = assistant("ann", json!({ "system_message": "One.\nTwo." }));
    let saved = format!("\u{feff}{export:#}\n").replace('\n', "\r\n");
    let translation = translate(&saved, "export", None).expect("it is JSON");
    assert_eq!(translation.text("team.toml"), translated(&export).text("team.toml"));
}

/// The JSON pointer of everything within a value.
fn pointers(value: &Value, start: &str) -> Vec<String> {
    let inner: Vec<_> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, it)| (at.to_string(), it)).collect()
        }
        Value::Object(fields) => fields.iter().map(|(key, it)| (key.clone(), it)).collect(),
        _ => Vec::new(),
    };
    let below = inner.into_iter().flat_map(|(step, it)| pointers(it, &format!("{start}/{step}")));
    below.chain([start.into()]).collect()
}

#[test]
fn any_value_in_any_place_gives_a_refusal_or_sound_toml() {
    let server =
        json!({ "command": "run", "args": ["a"], "env": { "A": "b" }, "read_timeout_seconds": 5 });
    let ann = json!({
        "model_client": client(json!({ "api_key": "k", "temperature": 1, "stop": ["x"], "seed": 1 })),
        "tools": [function("f", "def f(): ...", json!({ "global_imports": ["os"] }))],
        "workbench": [component("McpWorkbench", json!({ "server_params": server }))],
        "handoffs": [{ "target": "user" }],
    });
    let config = json!({
        "participants": [assistant("ann", ann), team("Swarm", json!({ "name": "inner" }))],
        "graph": { "nodes": { "ann": { "edges": [{ "target": "inner", "condition": "GO" }] } } },
        "termination_condition": component("TimeoutTermination", json!({ "timeout_seconds": 1 })),
    });
    let export = team("GraphFlow", config);
    let odd = json!([null, true, -1, 1e300, "", "é\u{0}\n${", [], [null], {}, { "a": [] }]);
    for pointer in pointers(&export, "") {
        for value in odd.as_array().into_iter().flatten() {
            let mut changed = export.clone();
            *changed.pointer_mut(&pointer).expect("it is there") = value.clone();
            let Ok(translation) = translate(&changed.to_string(), "export", None) else { continue };
            for file in translation.files.iter().filter(|file| file.path.ends_with(".toml")) {
                assert!(file.text.parse::<toml::Table>().is_ok(), "{pointer}: {}", file.text);
            }
        }
    }
}
