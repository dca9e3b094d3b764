//! A team on a real model, served by llama.cpp.

use std::{
    io::{Read as _, Write as _},
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use crate::support::*;

struct Llama(Child, u16);

impl Llama {
    fn start() -> anyhow::Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut serve = Command::new(repository().join("tests/real-model/serve"));
        let mut llama = Self(
            serve.arg(port.to_string()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?,
            port,
        );
        // The first start downloads and converts the model.
        let deadline = Instant::now() + Duration::from_secs(1200);
        while !llama.is_healthy().unwrap_or(false) {
            anyhow::ensure!(
                llama.0.try_wait()?.is_none() && Instant::now() < deadline,
                "{serve:?} did not start"
            );
            std::thread::sleep(Duration::from_millis(200));
        }
        Ok(llama)
    }

    fn is_healthy(&self) -> std::io::Result<bool> {
        let (mut stream, mut status) = (TcpStream::connect(("127.0.0.1", self.1))?, [0; 12]);
        stream.write_all(b"GET /health HTTP/1.0\r\n\r\n")?;
        stream.read_exact(&mut status)?;
        Ok(status.ends_with(b"200"))
    }
}

impl Drop for Llama {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
#[ignore = "installs llama.cpp and a model, and needs micromamba"]
fn a_team_calls_a_wasm_tool_through_each_api_of_a_real_server() -> anyhow::Result<()> {
    let llama = Llama::start()?;
    for provider in ["openai", "llama-cpp", "anthropic", "openai-responses"] {
        call_a_tool(provider, &llama);
    }
    Ok(())
}

fn call_a_tool(provider: &str, llama: &Llama) {
    let project = Project::with_team(&format!(
        "max_turns = 2
         models.default = {{ provider = '{provider}', model = 'smollm2', base_url = 'http://127.0.0.1:{}', max_output_tokens = 80 }}
         agents = [{{ name = 'Clerk', tools = ['add'] }}, {{ name = 'Echo', instructions = 'Repeat the result.' }}]",
        llama.1
    ));
    project.install(probe());
    // So small a model calls a tool for some wordings only, and which may differ between processors.
    let tasks = [
        "Call add with a=1234 and b=4321.",
        "Make a tool_call of add: a=1234, b=4321.",
        "add(a=1234, b=4321)",
    ];
    let mut stories = tasks.iter().map(|task| project.cli(&["run", ".", task, "--json"]).story());
    let story = stories
        .find(|story| !story.results().is_empty())
        .unwrap_or_else(|| panic!("no tool was called through {provider}"));
    assert_eq!((story.stop(), story.speakers()), ("turns", vec!["Clerk", "Echo"]), "{story:?}");
    assert_eq!(story.results().first(), Some(&"5555"), "{story:?}");
    assert!(story.all("text_delta").len() > 2 && story.end()["usage"].get("estimated").is_none());
    // The server may close an idle connection just as it is used again. Nothing may be refused.
    let reasons = story.texts("model_retry", "reason");
    assert!(
        reasons.iter().all(|reason| reason.contains("the server is unavailable")),
        "{reasons:?}"
    );
}
