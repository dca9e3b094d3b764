//! Starts `tests/mcp/sdk_features.py`, and does a browser's part in its sign-in.

use std::{
    io::{BufRead as _, BufReader},
    process::{Command, Stdio},
};

use reqwest::{Client, redirect::Policy};

use crate::support::{Daemon, Project, repository};

pub(crate) struct SdkServer {
    pub(crate) url: String,
    _process: Daemon,
}

impl SdkServer {
    pub(crate) fn start(mode: &str) -> Self {
        let script = repository().join("tests/mcp/sdk_features.py");
        let process = Daemon::start(Command::new("python3").arg(script).arg(mode));
        process.wait_for_output("http://");
        let output = process.output();
        let url = output.lines().find(|line| line.starts_with("http://")).unwrap();
        Self { url: url.into(), _process: process }
    }

    /// Returns the team `team`, whose agent has this server's tools and is scripted to make `calls`, one
    /// after another. Each is the inside of a TOML table. `keys` go into the server's table.
    pub(crate) fn project(&self, keys: &str, calls: &[&str]) -> Project {
        let team = format!(
            "name = 'team'\nmax_turns = 1\nagents = [{{ name = 'ann', tools = ['inn/*'] }}]\n\
             [mcp.inn]\nurl = '{}'\n{keys}",
            self.url
        );
        let calls =
            calls.iter().map(|call| format!("{{ agent = 'ann', calls = [{{ {call} }}] }}, "));
        let calls: String = calls.collect();
        Project::scripted(&team, &format!("replies = [{calls}{{ agent = 'ann', text = 'Done.' }}]"))
    }
}

/// Requests a URL, and returns where it redirects to.
pub(crate) async fn redirect_of(url: &str) -> String {
    let client = Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none());
    let response = client.build().unwrap().get(url).send().await.unwrap();
    let location = response.headers().get("location");
    location.map(|location| location.to_str().unwrap().into()).unwrap_or_default()
}

/// Signs in at this URL under a name, and returns the URL to which the browser is sent back.
pub(crate) async fn consent(url: &str, name: &str) -> String {
    redirect_of(&format!("{}?name={name}", redirect_of(url).await)).await
}

/// Runs `folkmoot mcp login inn` with these flags, and signs in under a name.
pub(crate) async fn log_in(project: &Project, flags: &[&str], name: &str) {
    let mut command = project.command(&[&["mcp", "login", "inn"], flags].concat());
    let mut login = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(login.stderr.take().unwrap()).lines().map(Result::unwrap);
    let url = lines.find(|line| line.trim().starts_with("http")).unwrap();
    let callback = consent(url.trim(), name).await;
    // A request with another state must not end the sign-in.
    redirect_of(&callback.replace("state=", "state=x")).await;
    redirect_of(&callback).await;
    assert!(login.wait().unwrap().success(), "{:?}", Vec::from_iter(lines));
}
