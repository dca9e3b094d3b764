use super::*;

#[test]
fn a_file_reads_as_if_a_person_had_written_it() {
    let handoff = json!({
        "target": "bob",
        "name": "transfer_to_bob",
        "description": "Handoff to bob.",
        "message": "Transferred to bob, adopting the role of bob immediately.",
    });
    let ann = json!({
        "description": "Sorts requests.",
        "system_message": "Be brief.\nIt costs ${PRICE}.",
        "handoffs": [handoff, "user"],
        "model_client_stream": true,
        "reflect_on_tool_use": false,
        "metadata": {},
    });
    let bob = json!({
        "model_client_stream": true,
        "tools": [function("add", "def add(a: int): ...", json!({}))],
    });
    let export = team(
        "Swarm",
        json!({
            "name": "Swarm",
            "participants": [assistant("ann", ann), assistant("bob", bob)],
            "termination_condition": component("HandoffTermination", json!({ "target": "user" })),
            "max_turns": 8,
        }),
    );
    let expected = r#"name = "export"
pattern = "swarm"
max_turns = 8
stop = { handoff = "user" }

# The key is masked or left out, so it is read from OPENAI_API_KEY. Set OPENAI_API_KEY, or put it
# in a .env beside the team's file.
[models.default]
provider = "openai"
model = "gpt-4o"

[[agents]]
name = "ann"
description = "Sorts requests."
instructions = """
Be brief.
It costs $${PRICE}."""
handoffs = ["bob", "user"]

[[agents]]
name = "bob"
tools = ["add"]
after_tools = "result"
"#;
    assert_eq!(translated(&export).text("team.toml"), expected);
}

fn stop(condition: Value) -> Value {
    let export = team("RoundRobinGroupChat", json!({ "termination_condition": condition }));
    translated(&export).top()["stop"].take()
}

#[test]
fn each_condition_has_its_counterpart() {
    for (class, config, expected) in [
        ("MaxMessage", json!({ "max_messages": 4 }), json!({ "messages": 4 })),
        ("TextMention", json!({ "text": "DONE" }), json!({ "text": "DONE" })),
        ("Timeout", json!({ "timeout_seconds": 90.5 }), json!({ "timeout": "1m 30s 500ms" })),
        ("SourceMatch", json!({ "sources": ["bob", "nobody"] }), json!({ "source": "bob" })),
        ("TextMessage", json!({ "source": "ann" }), json!({ "reply": "ann" })),
        ("TextMessage", json!({}), json!({ "reply": true })),
        ("FunctionCall", json!({ "function_name": "CodeExecutor" }), json!({ "call": "run_code" })),
        (
            "TokenUsage",
            json!({ "max_prompt_token": 9, "max_completion_token": 5 }),
            json!({ "any": [{ "input_tokens": 9 }, { "output_tokens": 5 }] }),
        ),
        ("StopMessage", json!({}), Value::Null),
    ] {
        assert_eq!(stop(component(&format!("{class}Termination"), config)), expected, "{class}");
    }
}

#[test]
fn conditions_are_flattened_and_one_that_never_holds_takes_its_conjunction_with_it() {
    let pair = |class: &str, left, right| {
        component(&format!("{class}TerminationCondition"), json!({ "conditions": [left, right] }))
    };
    let text = |text: &str| component("TextMentionTermination", json!({ "text": text }));
    let never = pair("And", text("d"), component("ExternalTermination", json!({})));
    let condition = pair("Or", pair("Or", text("a"), text("b")), pair("Or", text("c"), never));
    let expected = json!({ "any": [{ "text": "a" }, { "text": "b" }, { "text": "c" }] });
    assert_eq!(stop(condition), expected);
}

#[test]
fn a_selectors_prompt_stops_being_a_format_string() {
    let selector = |prompt: &str| {
        let config = json!({
            "model_client": client(json!({ "model": "o3-mini" })),
            "selector_prompt": prompt,
            "allow_repeated_speaker": true,
            "max_selector_attempts": 3,
        });
        team("SelectorGroupChat", config)
    };
    let translation = translated(&selector("{{a}} of {roles}: {history}"));
    assert_eq!(
        translation.top()["selector"],
        json!({ "model": "o3_mini", "allow_repeat": true, "prompt": "{a} of {roles}: {history}" })
    );
    assert!(translation.remarks.iter().any(|remark| remark.message.contains("selector_func")));
    assert!(error_text(&selector("{task}")).starts_with("config.selector_prompt: "));
}

#[test]
fn a_graph_keeps_its_conditions_groups_and_joins() {
    let nodes = json!({
        "a": { "name": "a", "edges": [{ "target": "b" }, { "target": "c" }] },
        "b": { "name": "b", "edges": [{ "target": "d", "activation_condition": "any" }] },
        "c": { "name": "c", "edges": [{ "target": "d", "activation_condition": "any" }] },
        "d": { "edges": [{ "target": "a", "condition": "AGAIN", "activation_group": "back" }] },
    });
    let graph = json!({ "nodes": nodes, "default_start_node": "a" });
    let participants = ["a", "b", "c", "d"].map(|name| assistant(name, json!({})));
    let export = team("GraphFlow", json!({ "participants": participants, "graph": graph }));
    let edges = json!([
        { "from": "a", "to": ["b", "c"] },
        { "from": "b", "to": "d", "join": "any" },
        { "from": "c", "to": "d", "join": "any" },
        { "from": "d", "to": "a", "when": "AGAIN", "group": "back" },
    ]);
    assert_eq!(translated(&export).top()["graph"], json!({ "start": "a", "edges": edges }));
}

#[test]
fn inner_teams_get_files_of_their_own_and_share_the_models() {
    let inner = team("RoundRobinGroupChat", json!({ "name": "../Team", "max_turns": 2 }));
    let mind = json!({
        "name": "mind",
        "team": inner,
        "model_client": client(json!({})),
        "instruction": "Read.",
        "response_prompt": "Sum up.",
    });
    let participants = [inner, component("SocietyOfMindAgent", mind)];
    let translation = translated(&team("Swarm", json!({ "participants": participants })));
    let agents = json!([
        { "name": "../Team", "team": "team_2.toml" },
        { "name": "mind", "instructions": "Read.", "team": "mind.toml", "report": "Sum up." },
    ]);
    assert_eq!(translation.top()["agents"], agents);
    assert_eq!(
        translation.toml("mind.toml"),
        json!({ "name": "mind", "max_turns": 2, "agents": [{ "name": "ann" }, { "name": "bob" }] })
    );
}

#[test]
fn a_gallery_gives_the_team_whose_label_is_asked_for() {
    let teams = ["First", "Second"]
        .map(|label| merged(team("RoundRobinGroupChat", json!({})), json!({ "label": label })));
    let gallery = json!({ "components": { "teams": teams } });
    assert_eq!(error_text(&gallery), "the gallery has several teams");
    let chosen = translate(&gallery.to_string(), "gallery", Some("Second"));
    assert_eq!(chosen.expect("it has that label").top()["name"], "Second");
}

#[test]
fn magentic_one_becomes_a_planner_with_the_same_limits() {
    let conditions = [
        component("MaxMessageTermination", json!({ "max_messages": 4 })),
        component("TimeoutTermination", json!({ "timeout_seconds": 60 })),
    ];
    let config = json!({
        "model_client": client(json!({})),
        "max_turns": 5,
        "max_stalls": 2,
        "final_answer_prompt": "Answer {task}.",
        "termination_condition": component("OrTerminationCondition", json!({ "conditions": conditions })),
    });
    let translation = translated(&team("MagenticOneGroupChat", config));
    let top = translation.top();
    let planner = json!({
        "name": "MagenticOneOrchestrator",
        "max_steps": 6,
        "max_stalls": 2,
        "max_attempts": 10,
        "answer_prompt": "Answer {task}.",
    });
    assert_eq!(top["pattern"], "planner");
    assert_eq!(top["planner"], planner);
    assert_eq!(top["max_turns"], Value::Null);
    assert_eq!(top["stop"]["any"][0], json!({ "messages": 5 }));
    assert_eq!(translation.warning_texts(), [""; 0]);
}
