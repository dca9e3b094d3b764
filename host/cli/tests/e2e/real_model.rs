//! Teams, schemas and `doctor` on a real model, served by llama.cpp.

use std::{
    io::{Read as _, Write as _},
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use folkmoot_host::{
    Handoff, Member, Peer, Remote, RunCode, SandboxOptions, Subagent,
    model::RemoteBuilder,
    tool::{GetState, SetState},
};
use serde_json::json;

use crate::{
    schemas::{Echo, awkward},
    support::*,
};

/// The providers through which users reach llama.cpp.
const PROVIDERS: [&str; 4] = ["openai", "llama-cpp", "anthropic", "openai-responses"];

struct Llama {
    server: Child,
    port: u16,
}

impl Llama {
    fn start() -> anyhow::Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut serve = Command::new(repository().join("tests/real-model/serve"));
        let server =
            serve.arg(port.to_string()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let mut llama = Self { server, port };
        // The first start downloads and converts the model.
        let deadline = Instant::now() + Duration::from_secs(1200);
        while !llama.is_healthy().unwrap_or(false) {
            anyhow::ensure!(
                llama.server.try_wait()?.is_none() && Instant::now() < deadline,
                "{serve:?} did not start"
            );
            std::thread::sleep(Duration::from_millis(200));
        }
        Ok(llama)
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    fn model(&self, provider: &str) -> anyhow::Result<RemoteBuilder> {
        Ok(Remote::builder(provider.parse()?, "smollm2").base_url(self.url()).max_output_tokens(8))
    }

    fn is_healthy(&self) -> std::io::Result<bool> {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port))?;
        let mut status = [0; 12];
        stream.write_all(b"GET /health HTTP/1.0\r\n\r\n")?;
        stream.read_exact(&mut status)?;
        Ok(status.ends_with(b"200"))
    }
}

impl Drop for Llama {
    fn drop(&mut self) {
        _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

/// This is a single test, so that the model is installed and loaded only once.
#[tokio::test]
#[ignore = "installs llama.cpp and a model, and needs micromamba"]
async fn a_real_server_accepts_tools_and_schemas_through_each_api_and_passes_doctor()
-> anyhow::Result<()> {
    let llama = Llama::start()?;
    for provider in PROVIDERS {
        call_a_tool(provider, &llama);
    }
    run_doctor(&llama);
    offer_every_built_in_tool(&llama).await?;
    send_awkward_schemas(&llama).await
}

fn run_doctor(llama: &Llama) {
    let mut project = Project::new();
    project.variables = vec![("LLAMA_CPP_BASE_URL", llama.url())];
    let report = project.cli(&["doctor", "--model", "llama-cpp/smollm2"]);
    assert_eq!(report.code, Some(0), "{report:?}");
    let expected_lines =
        ["text ok", "streaming ok", "schema ok the server took", "the model takes no images"];
    let output = Vec::from_iter(report.stdout.split_whitespace()).join(" ");
    for line in expected_lines {
        assert_has(&output, line);
    }
    // Such a small model may or may not make the call, but the server must accept the request.
    assert!(output.contains("tools ok") || output.contains("tools failed it "), "{report:?}");
}

async fn offer_every_built_in_tool(llama: &Llama) -> anyhow::Result<()> {
    let memory = host().memory();
    for provider in PROVIDERS {
        let ann = Member::new("ann")
            .with_model(llama.model(provider)?.build()?)
            .with_tool(memory.remember())
            .with_tool(memory.recall())
            .with_tool(GetState)
            .with_tool(SetState)
            .with_tool(RunCode::new(sandbox(SandboxOptions::default()).await))
            .with_subagent(Subagent::new(talker("helper"))?)
            .with_handoff(Handoff::to("bob"))
            .with_tool(Peer::new(&llama.url())?.tool("peer"));
        let registry = Peer::new(&llama.url())?.registry_tools();
        assert_accepted(registry.into_iter().fold(ann, Member::with_tool), provider).await;
    }
    Ok(())
}

async fn send_awkward_schemas(llama: &Llama) -> anyhow::Result<()> {
    for provider in PROVIDERS {
        let ann = Member::new("ann").with_model(llama.model(provider)?.build()?);
        let tools = awkward().into_iter().map(|case| Echo::named(&case.name, case.schema));
        assert_accepted(tools.fold(ann, Member::with_tool), provider).await;
    }
    for case in awkward() {
        let ann = Member::new("ann").with_model(llama.model("llama-cpp")?.build()?);
        assert_accepted(ann.with_output_schema(case.schema).max_repairs(0), &case.name).await;
    }

    // The server rejects such a schema if it is sent unchanged.
    let parameters = json!({ "type": "object", "properties": { "a": { "pattern": r"\S" } } });
    let function = json!({ "name": "raw", "description": "", "parameters": parameters });
    let tools = json!([{ "type": "function", "function": function }]);
    let model = llama.model("llama-cpp")?.extra_body("tools", tools).build()?;
    let captured = run_team(team([Member::new("ann").with_model(model)]).max_turns(1)).await;
    assert_has(captured.detail(), "Pattern must start with");
    Ok(())
}

/// Checks that the server accepts the member's first request, whatever the model then says.
async fn assert_accepted(ann: Member, case: &str) {
    let captured = run_team(team([ann.max_tool_rounds(1), talker("bob")]).max_turns(1)).await;
    assert!(!captured.all("model_reply").is_empty(), "{case}: {}", captured.detail());
    assert_nothing_rejected(&captured);
}

fn call_a_tool(provider: &str, llama: &Llama) {
    let project = Project::with_team(&format!(
        "max_turns = 2
         models.default = {{ provider = '{provider}', model = 'smollm2', base_url = 'http://127.0.0.1:{}', max_output_tokens = 80 }}
         agents = [{{ name = 'Clerk', tools = ['add'] }}, {{ name = 'Echo', instructions = 'Repeat the result.' }}]",
        llama.port
    ));
    project.install(probe());
    // Such a small model calls a tool only for some wordings, which may differ between processors.
    let tasks = [
        "Call add with a=1234 and b=4321.",
        "Make a tool_call of add: a=1234, b=4321.",
        "add(a=1234, b=4321)",
    ];
    let mut runs =
        tasks.iter().map(|task| project.cli(&["run", ".", task, "--json"]).captured_run());
    let captured = runs
        .find(|captured| !captured.results().is_empty())
        .unwrap_or_else(|| panic!("no tool was called through {provider}"));
    assert_eq!(captured.speakers(), ["Clerk", "Echo"], "{captured:?}");
    // Such a small model may keep writing until it reaches its output limit.
    let is_cut_off = captured.said()[1].contains("[Cut off");
    assert_eq!(captured.stop(), if is_cut_off { "stalled" } else { "turns" }, "{captured:?}");
    assert_eq!(captured.results().first(), Some(&"5555"), "{captured:?}");
    assert!(
        captured.all("text_delta").len() > 2 && captured.end()["usage"].get("estimated").is_none()
    );
    assert_nothing_rejected(&captured);
}

/// Allows only retries after a lost connection, since the server may close an idle one just as it
/// is used again.
fn assert_nothing_rejected(captured: &CapturedRun) {
    let reasons = captured.texts("model_retry", "reason");
    assert!(
        reasons.iter().all(|reason| reason.contains("the server is unavailable")),
        "{reasons:?}"
    );
}
