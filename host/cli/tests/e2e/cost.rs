//! Prices, and the other facts that a team file declares about its models.

use serde_json::json;

use crate::support::*;

const MODEL: &str = "[models.default]\nprovider = 'ollama'\nmodel = 'm'";

#[test]
fn the_cost_counts_selectors_and_inner_teams() {
    let server = ModelServer::new(["inner", "x 1", "x 2", "x 3", "never"].map(Reply::text));
    let top = "pattern = 'selector'\nstop = { cost = 0.08 }";
    let project = Project::with_team(
        &(server.team(top, "price = { input = 1000, output = 2000 }")
            + "[[agents]]\nname = 'inner'\nteam = 'inner.toml'"),
    );
    project.write("inner.toml", "agents = [{ name = 'x' }]");
    let captured = project.run();
    assert_eq!(
        (captured.said().len(), captured.detail(), &captured.end()["usage"]["cost"]),
        (3, "spent 0.08 of 0.08", &json!(0.08))
    );
    assert_has(project.cli(&["runs", "show", "--stats"]).stdout, "0.0600");
    assert_eq!(project.events(&["replay", captured.run()]).stop(), "cost");
}

#[test]
fn usage_that_is_not_reported_is_estimated_marked_and_paid_for() {
    let project = Project::scripted("", "replies = [{ agent = 'ann', text = 'a' }]");
    project.write("team.toml", "max_turns = 1\nagents = [{ name = 'ann' }]\nmodels.default = { provider = 'scripted', script = 'script.toml', price = { input = 1e6, output = 1e6 } }");
    assert_eq!(
        project.run().end()["usage"],
        json!({ "input_tokens": 2, "output_tokens": 1, "estimated": true, "cost": 3.0 })
    );
}

#[test]
fn a_team_that_needs_what_a_model_lacks_is_refused() {
    let spare = "fallbacks = ['spare']\n[models.spare]\nprovider = 'vllm'\nmodel = 's'";
    for (top, agent, model, reason) in [
        (
            "stop = { cost = 1 }",
            "",
            "",
            "1:17: `cost` cannot be counted, since ollama/m has no price",
        ),
        (
            "stop = { cost = 1 }",
            "",
            &*format!("price = {{ input = 1, output = 1 }}\n{spare}"),
            "vllm/s has no price",
        ),
        ("stop = { cost = -1 }", "", "", "`cost` must be more than 0"),
        ("", "", "price = { input = nan, output = 1 }", "`price` must be 0 or more"),
        ("", "tools = ['recall']", "tools = false", "its model ollama/m has tools = false"),
        (
            "",
            "handoffs = ['user']",
            &format!("{spare}\ntools = false"),
            "its model vllm/s has tools = false",
        ),
        ("", "output_schema = {}", "json = false", "has json = false"),
        ("", "context = { tokens = 9000 }", "context_tokens = 8192", "has fewer `context_tokens`"),
        ("", "", "fallbacks = ['absent']", "there is no model `absent`"),
        (
            "",
            "",
            "[models.other]\nprovider = 'antropic'",
            "there is no provider `antropic`\n  hint: did you mean `anthropic`?",
        ),
        (
            "",
            "",
            "[models.other]\nprovider = 'azure'\nmodel = 'm'\napi_key = 'k'",
            "is needed, or else AZURE_OPENAI_ENDPOINT",
        ),
        ("", "", "headers = { 'a b' = 'c' }", "`headers` cannot have `a b`"),
        ("", "", "proxy = 'box:3128'", "`proxy` must be a URL"),
        ("", "", "ca_cert = 'team.toml'", "`ca_cert` holds no certificate"),
    ] {
        Project::with_team(&format!(
            "{top}\nagents = [{{ name = 'ann', {agent} }}]\n{MODEL}\n{model}"
        ))
        .cli(&["check", "."])
        .assert_fails(2, reason);
    }
}

fn well_known(server: &ModelServer, top: &str, model: &str) -> Project {
    Project::with_team(
        &server.team(top, model).replace("model = 'm'", "model = 'gpt-4o-2024-11-20'"),
    )
}

#[test]
fn a_well_known_model_needs_no_price_and_a_given_one_wins() {
    let server = ModelServer::new(["one", "two"].map(Reply::text));
    let cost = |model| {
        let captured = well_known(&server, "stop = { cost = 0.00001 }", model).run();
        assert_eq!(captured.stop(), "cost");
        captured.end()["usage"]["cost"].clone()
    };
    // The server counts 10 tokens in and 5 out.
    assert_eq!(cost(""), json!(0.000075));
    assert_eq!(cost("price = { input = 1, output = 1 }"), json!(0.000015));
}

#[test]
fn only_a_chat_that_passes_a_well_known_models_context_is_cut() {
    // At four bytes to a token, one reply fits in the model's 128,000 tokens, and two do not.
    let replies = ["a", "b", "c"].map(|letter| Reply::text(&letter.repeat(450_000)));
    let server = ModelServer::new(replies);
    assert_eq!(well_known(&server, "max_turns = 3", "stream = false").run().stop(), "turns");
    let sizes: Vec<_> = server.requests().iter().map(|request| request.to_string().len()).collect();
    assert!(sizes[1] > 450_000 && sizes[2] < 400_000, "{sizes:?}");
}
