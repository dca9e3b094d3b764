//! Embedding models that run in the process, from a hub on loopback or from a folder.

use std::{env, fs, iter, os::unix::fs::symlink, path::PathBuf, sync::mpsc};

use axum::{
    Router,
    extract::Path,
    http::{HeaderMap, StatusCode, header::AUTHORIZATION},
    routing::get,
};
use folkmoot_host::model::{Embeddings, LocalModel};

use super::{TEAM, project, search};
use crate::support::*;

const QUANTIZED: &str = "onnx/model_quantized.onnx";
const HOTEL: &str = "A night at a hotel may cost 140 euros.";

/// The folder into which `.ci/run` downloads Xenova/all-MiniLM-L6-v2.
fn model_folder() -> PathBuf {
    env::var_os("TEST_EMBEDDING_MODEL").expect("TEST_EMBEDDING_MODEL is set").into()
}

/// Serves that model as the hub does, and sends each request's `Authorization` to the receiver.
fn hub() -> (HttpServer, mpsc::Receiver<String>) {
    let (sender, authorizations) = mpsc::channel();
    let file = async move |Path(name): Path<String>, headers: HeaderMap| {
        let authorization = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        _ = sender.send(authorization.unwrap_or_default().to_owned());
        fs::read(model_folder().join(name)).map_err(|_| StatusCode::NOT_FOUND)
    };
    let route = "/mirror/Xenova/all-MiniLM-L6-v2/resolve/main/{*name}";
    (HttpServer::new(Router::new().route(route, get(file))), authorizations)
}

fn project_with_hub(team: &str, hub: &HttpServer) -> Project {
    let mut project = project(team);
    project.variables.push(("HF_ENDPOINT", format!("http://{}/mirror/", hub.address)));
    project.write("handbook/a.md", "Bicycles go in the yard.");
    project.write("handbook/b.md", HOTEL);
    project
}

#[track_caller]
fn assert_starts_near(vector: &[f32], expected: [f32; 4]) {
    let is_near = iter::zip(vector, expected).all(|(one, other)| (one - other).abs() < 0.0002);
    assert!(is_near && vector.len() == 384, "{:?} is not {expected:?}", &vector[..4]);
}

/// The expected numbers are from Python's onnxruntime and tokenizers.
#[tokio::test]
#[ignore = "needs an embedding model"]
async fn vectors_are_those_of_the_reference_runtime() -> anyhow::Result<()> {
    let awkward =
        "Naïve CAFÉ, 年假有二十五天 한국어 ear\u{ad}ly\u{200b} x🙂y pneumonoultramicroscopic";
    let too_long = "the quick brown fox ".repeat(200);
    let embeddings = Embeddings::local(LocalModel::in_folder(model_folder()))?;
    let vectors = embeddings.embed(&[HOTEL, awkward, &too_long, ""]).await?;
    assert_starts_near(&vectors[0], [0.1008, 0.0357, -0.0631, 0.0592]);
    assert_starts_near(&vectors[1], [0.0361, 0.0488, 0.0514, -0.0345]);
    assert_starts_near(&vectors[2], [-0.0558, -0.0023, 0.0023, -0.0345]);
    assert_starts_near(&vectors[3], [-0.1188, 0.0483, -0.0025, -0.0110]);

    let project = Project::new();
    project.write("1_Pooling/config.json", r#"{"pooling_mode_cls_token": true}"#);
    for name in ["onnx", "tokenizer.json"] {
        symlink(model_folder().join(name), project.path(name))?;
    }
    let by_first_token = Embeddings::local(LocalModel::in_folder(project.path("")))?;
    assert_ne!(by_first_token.model(), embeddings.model());
    assert_starts_near(
        &by_first_token.embed(&[HOTEL]).await?[0],
        [0.0587, 0.0345, -0.0324, 0.0488],
    );
    Ok(())
}

#[test]
#[ignore = "needs an embedding model"]
fn the_example_downloads_its_model_once_and_then_needs_no_hub() {
    let (hub, authorizations) = hub();
    let mut project = project_with_hub("", &hub);
    project.variables.push(("HF_TOKEN", KEY.into()));
    let team = repository().join("examples/handbook/by-meaning.toml");
    let team = team.to_string_lossy();
    assert_eq!(project.cli(&["check", &team]).code, Some(0));
    assert_eq!(authorizations.try_iter().count(), 0);

    let first = project.cli(&["run", &team, "--json"]);
    assert_has(&first.stderr, "Downloading Xenova/all-MiniLM-L6-v2");
    assert_eq!(Vec::from_iter(authorizations.try_iter()), vec![format!("Bearer {KEY}"); 3]);
    let second = project.cli(&["run", &team, "--json"]);
    assert_eq!(second.stderr, "");
    assert_eq!(authorizations.try_iter().count(), 0);
    for output in [first, second] {
        let captured = output.captured_run();
        let source = "[handbook/travel.md, Travel > Hotels]";
        assert!(captured.results()[0].starts_with(source), "{output:?}");
    }
    assert_lacks(project.stored(), KEY);
}

#[test]
#[ignore = "needs an embedding model"]
fn recall_finds_a_fact_by_its_meaning() {
    let team = format!(
        "max_turns = 1
        agents = [{{ name = 'ann', tools = ['remember', 'recall'] }}]
        memory.embeddings = {{ folder = '{}', file = '{QUANTIZED}' }}",
        model_folder().display()
    );
    let script = "replies = [
        { agent = 'ann', calls = [{ name = 'remember', arguments = { fact = 'Ada owns a bicycle.' } }] },
        { agent = 'ann', calls = [{ name = 'remember', arguments = { fact = 'Ada likes tea.' } }] },
        { agent = 'ann', calls = [{ name = 'remember', arguments = { fact = 'Ada has a dog.' } }] },
        { agent = 'ann', calls = [{ name = 'recall', arguments = { query = 'beverage', limit = 1 } }] },
        { agent = 'ann', text = 'Tea.' },
    ]";
    assert_has(Project::scripted(&team, script).run().results()[3], "Ada likes tea.");
}

#[test]
#[ignore = "needs an embedding model"]
fn a_failed_download_leaves_search_by_words_and_no_model() {
    let (hub, _) = hub();
    let table = "embeddings = { hub = 'Xenova/all-MiniLM-L6-v2', file = 'absent.onnx' }";
    let project = project_with_hub(&format!("{TEAM}{table}"), &hub);
    for _ in 0..2 {
        let found = search(&project, "bicycle");
        assert_eq!(found.result, "[handbook/a.md]\nBicycles go in the yard.");
        assert_has(found.stderr, "the hub answered 404 Not Found for absent.onnx");
    }
}

#[test]
#[ignore = "needs an embedding model"]
fn a_damaged_model_is_named() -> anyhow::Result<()> {
    let project = project(&format!("{TEAM}embeddings.folder = 'model'"));
    project.write("handbook/a.md", HOTEL);
    project.write("model/onnx/model.onnx", &fs::read(model_folder().join(QUANTIZED))?[..5000]);
    project.write("model/tokenizer.json", "{}");
    assert_has(search(&project, "hotel").stderr, "only BERT's WordPiece tokenizer");
    fs::copy(model_folder().join("tokenizer.json"), project.path("model/tokenizer.json"))?;
    let found = search(&project, "hotel");
    assert_has(found.stderr, "model: onnx/model.onnx: ");
    assert_has(found.result, HOTEL);
    Ok(())
}

#[test]
fn a_wrong_table_stops_the_team_from_loading() {
    for (keys, reason) in [
        ("", "exactly one of"),
        ("hub = 'a/b', model = 'c'", "exactly one of"),
        ("hub = 'a/b', api_key = 'c'", "`api_key` goes with `model`"),
        ("model = 'a', file = 'b.onnx'", "`file` goes with `hub` or `folder`"),
        ("hub = '../b'", "`hub` must be OWNER/NAME"),
        ("hub = 'a/b', file = '../c.onnx'", "`file` must be a path inside the model"),
        ("folder = 'handbook'", "handbook/onnx/model.onnx"),
    ] {
        let project = project(&format!("{TEAM}embeddings = {{ {keys} }}"));
        project.write("handbook/a.md", HOTEL);
        project.cli(&["check", "."]).assert_fails(2, reason);
    }
}
