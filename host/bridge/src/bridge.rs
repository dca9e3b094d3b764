//! Reads the app's messages, and starts a task for each of its requests.

use std::{collections::HashMap, sync::Arc};

use folkmoot_host::{Host, HostBuilder, Team};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use crate::{
    app::App,
    failure::Failure,
    message::{self, Greeting, Incoming, Json, to_json},
    request::{ActiveRuns, Request},
    run::{self, RunParams},
    sandbox::Sandboxes,
    server::Server,
    stored::StoredRuns,
    team::{CheckComponent, Load, Loaded, Source},
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(crate) struct Bridge {
    app: App,
    /// If this is a failure, every request gets it.
    backend: Result<Backend, Failure>,
    requests: Mutex<HashMap<u64, Arc<Request>>>,
    teams: Mutex<HashMap<u64, LoadedTeam>>,
    runs: ActiveRuns,
    sandboxes: Sandboxes,
}

/// What runs the teams.
enum Backend {
    Local(Host),
    Server(Server),
}

#[derive(Clone)]
enum LoadedTeam {
    Local(Team),
    /// This holds its name on the server.
    Served(String),
}

impl Bridge {
    pub(crate) fn new(host: HostBuilder, app: App, greeting: Greeting) -> Arc<Self> {
        let backend = match greeting {
            Greeting { version, .. } if version != VERSION => Err(Failure::host(format!(
                "the package is version {version}, and its `folkmoot` command is {VERSION}"
            ))),
            Greeting { server: Some(address), .. } => Server::new(address).map(Backend::Server),
            Greeting { server: None, .. } => host.build().map(Backend::Local).map_err(Into::into),
        };
        Arc::new(Self {
            app,
            backend,
            requests: Mutex::default(),
            teams: Mutex::default(),
            runs: ActiveRuns::default(),
            sandboxes: Sandboxes::default(),
        })
    }

    /// This never waits, so that the app can always write.
    pub(crate) fn receive(self: &Arc<Self>, message: Incoming) {
        if let Some(callback) = message.callback {
            return self.app.deliver(callback, message);
        }
        let method = message.method.unwrap_or_default();
        let Some(id) = message.id else {
            if let Ok(number) = parse(message.params) {
                self.notify(&method, number);
            }
            return;
        };
        let responder = self.app.responder(Some(id));
        let request = Arc::new(Request::new(id, self.app.clone()));
        self.requests.lock().insert(id, Arc::clone(&request));
        let bridge = Arc::clone(self);
        tokio::spawn(async move {
            let result = bridge.answer(&request, &method, message.params).await;
            bridge.requests.lock().remove(&id);
            responder.respond(result);
        });
    }

    /// Acts on a message that wants no response. `number` is that of a request or a team.
    fn notify(&self, method: &str, number: u64) {
        match (method, self.requests.lock().get(&number)) {
            ("cancel", Some(request)) => request.cancel.cancel(),
            ("stop", Some(request)) => request.stop.cancel(),
            ("unload", _) => _ = self.teams.lock().remove(&number),
            _ => {}
        }
    }

    async fn answer(
        &self,
        request: &Arc<Request>,
        method: &str,
        params: Option<Json>,
    ) -> Result<Json, Failure> {
        let backend = self.backend.as_ref().map_err(Clone::clone)?;
        match (method, backend) {
            ("load", _) => request.unless_cancelled(self.load(backend, parse(params)?)).await,
            // A run sees to its own cancellation, since its end must be stored before the response.
            ("run", _) => self.run(backend, request, parse(params)?).await,
            ("stored", Backend::Local(host)) => {
                let stored: StoredRuns = parse(params)?;
                request.unless_cancelled(stored.in_store(host, &self.runs)).await
            }
            ("stored", Backend::Server(server)) => {
                let stored: StoredRuns = parse(params)?;
                request.unless_cancelled(stored.on_server(server, request)).await
            }
            ("execute", Backend::Local(host)) => {
                let execute = self.sandboxes.execute(host, request, parse(params)?);
                Ok(to_json(&request.unless_cancelled(execute).await?))
            }
            ("execute", Backend::Server(_)) => {
                Err(Failure::usage("a server runs code only for its teams"))
            }
            ("supports", _) => Ok(to_json(&parse::<CheckComponent>(params)?.is_supported())),
            _ => Err(Failure::usage(format!("there is no method `{method}`"))),
        }
    }

    async fn load(&self, backend: &Backend, load: Load) -> Result<Json, Failure> {
        let number = load.team;
        let (team, loaded) = match (backend, &load.source) {
            (Backend::Local(host), _) => {
                let (team, loaded) = load.load(host, &self.runs).await?;
                (LoadedTeam::Local(team), loaded)
            }
            (Backend::Server(server), Source::Served { name }) => {
                server.check_team(name).await?;
                (
                    LoadedTeam::Served(name.clone()),
                    Loaded { name: name.clone(), warnings: Vec::new() },
                )
            }
            (Backend::Server(_), _) => {
                return Err(Failure::usage(
                    "a server runs only its own teams\nhint: load one by name",
                ));
            }
        };
        self.teams.lock().insert(number, team);
        Ok(to_json(&loaded))
    }

    async fn run(
        &self,
        backend: &Backend,
        request: &Arc<Request>,
        params: RunParams,
    ) -> Result<Json, Failure> {
        let team = self.teams.lock().get(&params.team).cloned();
        let end = match (backend, team) {
            (Backend::Local(host), Some(LoadedTeam::Local(team))) => {
                run::local::run(host, &self.runs, &team, request, params).await?
            }
            (Backend::Server(server), Some(LoadedTeam::Served(name))) => {
                run::remote::run(server, &name, request, params).await?
            }
            _ => return Err(Failure::usage("that team is not loaded")),
        };
        Ok(to_json(&end))
    }
}

fn parse<T: DeserializeOwned>(params: Option<Json>) -> Result<T, Failure> {
    message::parse(params.as_deref()).map_err(|error| {
        // The position is in a line that the app's author never sees.
        let message = error.to_string();
        Failure::usage(message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause))
    })
}
