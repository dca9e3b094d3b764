//! Sends one request through `wasi:http`.

use std::io::{Read as _, Write as _};

use wasip2::http::{
    outgoing_handler,
    types::{
        ErrorCode, Fields, FutureIncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme,
    },
};

use super::{Request, Response, Url};
use crate::Result;

const MALFORMED: &str = "the method or the URL is malformed";
const NO_BODY: &str = "the response has no body";

pub(super) fn send(sent: &Request) -> Result<Response> {
    let url = Url::parse(&sent.url)?;
    let scheme = if url.scheme == "http" { Scheme::Http } else { Scheme::Https };
    let path = url.path_and_query.strip_prefix('/').unwrap_or(url.path_and_query);

    let request = OutgoingRequest::new(Fields::from_list(&sent.headers)?);
    request.set_method(&Method::Other(sent.method.clone())).map_err(|()| MALFORMED)?;
    request.set_scheme(Some(&scheme)).map_err(|()| MALFORMED)?;
    request.set_authority(Some(url.authority)).map_err(|()| MALFORMED)?;
    request.set_path_with_query(Some(&format!("/{path}"))).map_err(|()| MALFORMED)?;
    let body = request.body().map_err(|()| MALFORMED)?;
    let pending = outgoing_handler::handle(request, None).map_err(error_text)?;

    // Write errors are ignored. A refused request closes its body, and the response says why.
    if let Ok(mut stream) = body.write() {
        _ = stream.write_all(&sent.body);
    }
    _ = OutgoingBody::finish(body, None);
    read(&pending)
}

fn read(pending: &FutureIncomingResponse) -> Result<Response> {
    pending.subscribe().block();
    let Some(Ok(result)) = pending.get() else {
        return Err("there is no response".into());
    };
    let response = result.map_err(error_text)?;
    let incoming = response.consume().map_err(|()| NO_BODY)?;
    let mut body = Vec::new();
    incoming.stream().map_err(|()| NO_BODY)?.read_to_end(&mut body)?;
    Ok(Response { status: response.status(), headers: response.headers().entries(), body })
}

fn error_text(error: ErrorCode) -> String {
    match error {
        ErrorCode::HttpRequestDenied => "the request was denied".into(),
        ErrorCode::InternalError(Some(cause)) => format!("the request failed: {cause}"),
        other => format!("the request failed: {other}"),
    }
}
