//! Finds the values in a server's settings that must be redacted if the server echoes them.

use folkmoot_core::types::secrets::{Secrets, looks_random, name_arguments, values_in, words_of};

use super::{Address, McpServer};

/// Redacting a value such as `1` would garble an error and hide nothing.
const MIN_LENGTH_IN_ERRORS: usize = 4;

/// Returns the values that are known to be secret. Redacting every value would also remove ordinary
/// ones, such as a folder's name, from results.
pub(super) fn in_results(server: &McpServer) -> Secrets {
    Secrets::new(known_secrets(server))
}

/// Returns every value that might be secret, since an error loses little by being redacted.
pub(super) fn in_errors(server: &McpServer) -> Secrets {
    let settings = server.headers.iter().chain(&server.env).map(|(_, value)| value.trim());
    // A server echoes a token without its `Bearer` prefix.
    let tokens = server.headers.iter().filter_map(|(_, value)| value.split_whitespace().last());
    let query = url(server).split_once('?').map_or("", |(_, query)| query);
    let in_query = query.split('&').filter_map(|pair| Some(pair.split_once('=')?.1));
    let texts = server.args.iter().map(String::as_str).chain([url(server)]);
    let words = texts.flat_map(|text| words_of(text).map(move |word| &text[word]));
    let random = words.filter(|word| looks_random(word));
    let values = known_secrets(server).chain(settings).chain(tokens).chain(in_query).chain(random);
    Secrets::exactly(values.filter(|value| value.len() >= MIN_LENGTH_IN_ERRORS))
}

fn known_secrets(server: &McpServer) -> impl Iterator<Item = &str> {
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
