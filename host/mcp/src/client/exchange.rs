//! One request to a server, with the sign-ins and the answers that it needs on the way.

mod questions;

use std::sync::{Arc, atomic::AtomicU32};

use folkmoot_core::{role::ToolContext, types::Level};
use humantime::format_duration;
use serde_json::{Map, Value};
use tokio::time::{Instant, sleep};

use super::{
    McpError,
    calls::{Interruption, Registration},
    connection::{Connection, UserConnection},
    error::Cause,
    listing::{self, List},
    session::{SentRequest, Session},
};

/// How often one request may be sent.
const MAX_ROUNDS: u32 = 20;
/// How often a person is asked to sign in for one request. The second time may be for more scopes.
const MAX_SIGN_INS: u32 = 2;

pub(super) struct Exchange<'a> {
    pub(super) connection: &'a Connection,
    /// The tool call that this is for. Without one, there is no user and nobody to ask.
    context: Option<&'a ToolContext>,
    user: Arc<UserConnection>,
    questions: AtomicU32,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(connection: &'a Connection, context: Option<&'a ToolContext>) -> Self {
        let user = connection.for_user(context.and_then(ToolContext::user));
        Self { connection, context, user, questions: 0.into() }
    }

    /// Returns the request's final result. `params` is an object.
    pub(super) async fn request(&self, method: &str, params: Value) -> Result<Value, McpError> {
        self.complete(method, params).await.map_err(|error| self.attribute(error))
    }

    /// Returns the items on every page of a list. A server that does not know the method has none.
    pub(super) async fn list(&self, list: List) -> Result<Vec<Value>, McpError> {
        let page = |params| self.complete(list.method, params);
        match listing::read(list, &self.connection.server, page).await {
            Ok(listing) => Ok(listing.items),
            Err(McpError { cause: Cause::UnknownMethod, .. }) => Ok(Vec::new()),
            Err(error) => Err(self.attribute(error)),
        }
    }

    /// Returns the error for a result that has the wrong shape.
    pub(super) fn unusable(&self, reason: serde_json::Error) -> McpError {
        self.attribute(self.error(format!("gave no usable answer: {reason}")))
    }

    async fn complete(&self, method: &str, mut params: Value) -> Result<Value, McpError> {
        if let Some(meta) = self.context.and_then(caller_meta) {
            params["_meta"] = meta.into();
        }
        // A paused call starts again from its first request. That is safe only until the server has
        // been given a reason to go on.
        let mut may_pause = true;
        let mut sign_ins = 0;
        let mut may_resend = true;
        for _ in 0..MAX_ROUNDS {
            let send = || self.send(method, &params);
            let error = match self.connection.authorized(&self.user, send).await {
                Ok(result) if result["resultType"] == "input_required" => {
                    self.add_input(&mut params, &result, may_pause).await?;
                    may_pause = false;
                    continue;
                }
                Ok(result) => return Ok(self.user.redact(result)),
                Err(error) => error,
            };
            let can_go_on = match &error.cause {
                Cause::Unsent => std::mem::take(&mut may_resend),
                Cause::NeedsVisits(visits) => self.visit(visits, may_pause).await,
                Cause::NeedsSignIn if sign_ins < MAX_SIGN_INS => {
                    sign_ins += 1;
                    self.sign_in(may_pause).await
                }
                _ => false,
            };
            if !can_go_on {
                return Err(error);
            }
        }
        Err(self.error(format!("still wanted input after {MAX_ROUNDS} requests")))
    }

    async fn send(&self, method: &str, params: &Value) -> Result<Value, McpError> {
        let server = &self.connection.server;
        let session = self.connection.session(&self.user).await?;
        let _turn = if server.is_serial { Some(session.turn.lock().await) } else { None };
        let mut call = session.calls.register(self.context.and_then(ToolContext::run_id));
        let mut request = session.send(method, params, server).await?;
        call.set_request(request.id.clone());
        let result = self.wait(&session, &mut request, &mut call).await;
        if let Some(warning) = session.take_stray_line() {
            self.warn(&warning).await;
        }
        result
    }

    /// Waits for the response, and meanwhile answers the server's own requests for input. The time
    /// limit does not run while a person is being asked.
    async fn wait(
        &self,
        session: &Session,
        request: &mut SentRequest,
        call: &mut Registration<'_>,
    ) -> Result<Value, McpError> {
        let server = &self.connection.server;
        let mut time_left = server.timeout;
        let response = loop {
            let began = Instant::now();
            let interruption = tokio::select! {
                biased;
                Some(interruption) = call.interruptions.recv(), if !time_left.is_zero() => interruption,
                response = request.response() => break response,
                () = sleep(time_left) => {
                    let limit = format_duration(server.timeout);
                    let message = format!("did not answer within {limit}, so the call may have run");
                    return Err(self.error(message));
                }
            };
            time_left = time_left.saturating_sub(began.elapsed());
            match interruption {
                Interruption::Ask { params, reply, is_own, over } => tokio::select! {
                    result = self.elicit(&params, false) => drop(reply.send(result)),
                    () = over.cancelled() => {}
                    // Another call may still need the answer, and its question ends with this call.
                    response = request.response(), if is_own => break response,
                },
                Interruption::Pause { over } => tokio::select! {
                    () = over.cancelled() => {}
                    response = request.response() => break response,
                },
                Interruption::Ambiguous => {
                    let warning = "asked a question that may be for another run, so it was declined; \
                                   `serial = true` keeps the calls of runs apart";
                    self.warn(warning).await;
                }
            }
        };
        call.is_answered = true;
        session.read_response(response, server).await
    }

    async fn warn(&self, message: &str) {
        if let Some(context) = self.context {
            context.log(Level::Warn, &self.connection.describe(message)).await;
        }
    }

    fn error(&self, message: String) -> McpError {
        McpError::unreachable(&self.connection.server, message)
    }

    /// The hints about settings are dropped, since those have worked for the handshake.
    fn attribute(&self, mut error: McpError) -> McpError {
        if !error.needs_sign_in() {
            error.hint = None;
        }
        self.connection.attribute(&self.user, error)
    }
}

/// Whom the run is for, as a request's `_meta`. A model writes only the arguments, so it cannot forge
/// this.
fn caller_meta(context: &ToolContext) -> Option<Map<String, Value>> {
    let fields = [("folkmoot/user", context.user()), ("folkmoot/session", context.session())];
    let known = fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into())));
    Some(known.collect::<Map<_, _>>()).filter(|meta| !meta.is_empty())
}
