//! The exports of ordinary components, which know nothing of Folkmoot, as tools.

use folkmoot_host::{Member, ModelReply, PluginOptions};
use serde_json::{Value, json};

use crate::support::*;

fn project() -> Project {
    let project = Project::with_team("");
    project.install(plain());
    project
}

/// A value that uses every kind of WIT type.
pub(crate) fn everything() -> Value {
    json!({
        "yes": true, "big": u64::MAX, "small": i64::MIN, "letter": "你", "some_words": ["a"], "shade": "light_grey",
        "extras": ["gift_wrap"], "shapes": [{ "dot": null }, { "round_one": 0.1 }, { "sides": [255, -128] }],
        "outcome": { "err": "no" }, "twice": { "some": null },
    })
}

#[test]
fn every_kind_of_value_goes_in_and_comes_back_exactly() {
    let project = project();
    let echo = |value: &Value| project.call("echo", json!({ "the_value": value }));
    let mut value = everything();
    assert_eq!(echo(&value), Ok(value.to_string()));

    value["shade"] = Value::Null;
    value["twice"] = Value::Null;
    let mut shorter = value.clone();
    shorter.as_object_mut().expect("an object").remove("shade");
    assert_eq!(echo(&shorter), Ok(value.to_string()));
}

#[test]
fn a_value_that_does_not_fit_is_refused_by_name() {
    let project = project();
    for (field, bad) in [
        ("big", json!(-1)),
        ("big", json!(18_446_744_073_709_551_616.0)),
        ("letter", json!("ab")),
        ("shade", json!("light-grey")),
        ("shapes", json!([{ "dot": null, "round_one": 1 }])),
        ("shapes", json!([{ "round_one": 1e300 }])),
        ("shapes", json!([{ "sides": [1] }])),
    ] {
        let mut value = everything();
        value[field] = bad;
        let error = project.call("echo", json!({ "the_value": value })).expect_err(field);
        assert!(error.contains("Invalid arguments") && error.contains(field), "{error}");
    }
}

#[test]
fn results_errors_and_names_follow_the_mapping() {
    let project = project();
    assert_eq!(project.call("invert", json!({ "number": 0 })), Ok(r#""inf""#.into()));
    assert_has(
        project.call("invert", json!({ "number": -1 })).expect_err("an err"),
        r#"error: "light_grey""#,
    );
    assert_eq!(project.call("right_name", json!({})), Ok("right".into()));
    assert_eq!(project.call("only_here", json!({})), Ok("[1,2]".into()));
    assert_has(
        project.cli(&["tools", "list"]).stderr,
        "the export `[constructor]counter` is skipped",
    );
}

#[test]
fn descriptions_come_from_the_component_and_from_the_team_file() -> anyhow::Result<()> {
    let docs = json!({ "worlds": { "plain": {
        "func_exports": { "echo": { "docs": "Gives it back." } },
        "types": { "everything": { "items": { "big": "Huge." } } },
    } } });
    let section = wat::parse_str(format!(
        r#"(component (@custom "package-docs" "\01" {:?}))"#,
        docs.to_string()
    ))?;
    let project = Project::with_team("[plugins.plain.descriptions]\ninvert = 'One over it.'");
    project.write("plugins/plain.wasm", [&std::fs::read(plain())?, &section[8..]].concat());

    let tools: Vec<Value> =
        serde_json::from_str(&project.cli(&["tools", "list", "--json", "--team", "."]).stdout)?;
    let find = |name| tools.iter().find(|tool| tool["name"] == name).expect("it is listed");
    assert_eq!(
        [&find("echo")["description"], &find("invert")["description"]],
        ["Gives it back.", "One over it."]
    );
    assert_eq!(
        find("echo")["parameters"]["properties"]["the_value"]["properties"]["big"]["description"],
        "Huge."
    );
    Ok(())
}

#[test]
fn maps_and_lists_of_fixed_length_are_arguments_too() -> anyhow::Result<()> {
    let project = Project::with_team("");
    let text = r#"(component
        (core module $m (memory (export "memory") 1)
            (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 0)
            (func (export "sum") (param i32 i32 i32 i32) (result i32)
                (i32.add (i32.add (local.get 0) (local.get 1)) (i32.load8_u (local.get 2)))))
        (core instance $i (instantiate $m))
        (func (export "sum") (param "pair" (list u8 2)) (param "keyed" (map u8 string)) (result u32)
            (canon lift (core func $i "sum") (memory (core memory $i "memory")) (realloc (core func $i "realloc")))))"#;
    project.write("plugins/new.wasm", wat::parse_str(text)?);
    assert_eq!(
        project.call("sum", json!({ "pair": [1, 2], "keyed": { "40": "" } })),
        Ok("43".into())
    );
    Ok(())
}

/// A component whose one export, `go`, has this body in a module with these fields.
fn component(fields: &str, body: &str) -> String {
    format!(
        r#"(component (type $r (resource (rep i32))) (core func $new (canon resource.new $r))
            (core module $m (import "" "new" (func $new (param i32) (result i32))) {fields} (func (export "go") {body}))
            (core instance $i (instantiate $m (with "" (instance (export "new" (func $new))))))
            (func (export "go") (canon lift (core func $i "go"))))"#
    )
}

#[tokio::test]
async fn each_limit_that_wasmtime_leaves_to_us_costs_one_call() -> anyhow::Result<()> {
    let project = project();
    let must_grow = |grow: &str| format!("(if (i32.lt_s {grow} (i32.const 0)) (then unreachable))");
    for (name, text) in [
        (
            "memories",
            component(
                "(memory 1) (memory 1)",
                &[0, 1]
                    .map(|index| must_grow(&format!("(memory.grow {index} (i32.const 200))")))
                    .concat(),
            ),
        ),
        ("many", component(&"(memory 0)".repeat(17), "")),
        (
            "table",
            component(
                "(table 0 funcref)",
                &must_grow("(table.grow (ref.null func) (i32.const 9000000))"),
            ),
        ),
        ("handles", component("", "(loop (drop (call $new (i32.const 0))) (br 0))")),
        (
            "fill",
            component(
                "(memory 200)",
                "(loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 9000000)) (br 0))",
            ),
        ),
    ] {
        project.write(&format!("plugins/{name}.wasm"), wat::parse_str(text)?);
    }
    for (file, tool, reason) in [
        ("memories", "go", "memory limit of 16.0 MiB"),
        ("many", "go", "memory count too high"),
        ("table", "go", "memory limit"),
        ("handles", "go", "handle"),
        ("fill", "go", "time limit"),
        ("plain", "hold_resources", "the plugin was stopped"),
        ("plain", "random_bytes", "the plugin was stopped"),
        ("plain", "big_header", "Error: "),
    ] {
        let options = PluginOptions::default()
            .memory(16 << 20)
            .fuel(u64::MAX)
            .timeout(std::time::Duration::from_secs(2));
        let plugin = host().plugin(project.path(&format!("plugins/{file}.wasm")), options).await?;
        let ann =
            scripted("ann", [call(tool, json!({ "count": 1 << 20 })), ModelReply::new("done")]);
        let captured =
            run_team(team([plugin.tools().fold(ann, Member::with_tool)]).max_turns(1)).await;
        assert_has(&lines(&captured.requests[1])[2], reason);
        assert_eq!(captured.said(), ["done"]);
    }
    Ok(())
}
