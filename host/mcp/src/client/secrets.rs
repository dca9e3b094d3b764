//! What a server was given, and must not be seen to echo.

use folkmoot_core::types::secrets::{Secrets, looks_random, name_arguments, values_in, words_of};

use super::{Address, McpServer};

/// Masking a value such as `1` would mangle an error and hide nothing.
const SHORTEST_IN_ERRORS: usize = 4;

/// What is known to be secret. Masking every value would mangle a folder's name in a result.
pub(super) fn in_results(server: &McpServer) -> Secrets {
    Secrets::new(known(server))
}

/// Whatever may be secret, since an error loses little by it.
pub(super) fn in_errors(server: &McpServer) -> Secrets {
    let given = server.headers.iter().chain(&server.env).map(|(_, value)| value.trim());
    // A server names the token without its `Bearer`.
    let tokens = server.headers.iter().filter_map(|(_, value)| value.split_whitespace().last());
    let query = url(server).split_once('?').map_or("", |(_, query)| query);
    let in_query = query.split('&').filter_map(|pair| Some(pair.split_once('=')?.1));
    let texts = server.args.iter().map(String::as_str).chain([url(server)]);
    let words = texts.flat_map(|text| words_of(text).map(move |word| &text[word]));
    let random = words.filter(|word| looks_random(word));
    let values = known(server).chain(given).chain(tokens).chain(in_query).chain(random);
    Secrets::exactly(values.filter(|value| value.len() >= SHORTEST_IN_ERRORS))
}

fn known(server: &McpServer) -> impl Iterator<Item = &str> {
    let pairs = server.headers.iter().chain(&server.env);
    let settings = pairs.map(|(name, value)| (name.as_str(), value.as_str()));
    let arguments = name_arguments(server.args.iter().map(String::as_str));
    let all = settings.chain(arguments).chain([("url", url(server))]);
    all.flat_map(|(name, value)| values_in(name, value))
}

fn url(server: &McpServer) -> &str {
    match &server.address {
        Address::Url(url) => url,
        Address::Command(_) => "",
    }
}
