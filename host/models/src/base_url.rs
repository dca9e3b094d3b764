//! Parses a user's `base_url`, and adds an API's path to it.

use reqwest::Url;

use crate::error::SettingError;

pub(crate) fn parse_base(base: &str) -> Result<Url, SettingError> {
    let url = parse_http_url("base_url", base)?;
    if !url.username().is_empty() || url.password().is_some() {
        let message = "must not hold a user or a password; use `api_key`";
        return Err(SettingError::new("base_url", message));
    }
    Ok(url)
}

pub(crate) fn parse_http_url(setting: &'static str, text: &str) -> Result<Url, SettingError> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(SettingError::new(setting, "must be a URL that starts with http:// or https://")),
    }
}

/// Joins a base URL and a route. If the base has no path at all, `version` goes between them.
pub(crate) fn route(base: &str, version: &str, route: &str) -> Result<Url, SettingError> {
    let mut url = parse_base(base)?;
    let path = url.path().trim_end_matches('/');
    let root = if path.is_empty() { version } else { path.strip_suffix(route).unwrap_or(path) };
    url.set_path(&format!("{root}{route}"));
    Ok(url)
}

/// Appends escaped segments to a base URL's path. Each of `suffixes` is first removed from the end
/// of that path, in order, so that a base such as `/v1` does not get its version twice.
pub(crate) fn join_segments(
    base: &str,
    suffixes: &[&str],
    segments: &[&str],
) -> Result<Url, SettingError> {
    let mut url = parse_base(base)?;
    let mut root = url.path().trim_end_matches('/');
    for suffix in suffixes {
        root = root.strip_suffix(suffix).unwrap_or(root);
    }
    let root = root.to_owned();
    url.set_path(&root);
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_version_nor_route_is_doubled() {
        let joined =
            |base| route(base, "/v1", "/chat").map(String::from).map_err(|error| error.to_string());
        for base in ["http://h", "http://h/", "http://h/v1", " http://h/v1/ ", "http://h/v1/chat"] {
            assert_eq!(joined(base), Ok("http://h/v1/chat".into()));
        }
        assert_eq!(
            joined("https://h/v1beta/openai?v=2"),
            Ok("https://h/v1beta/openai/chat?v=2".into())
        );
        assert!(joined("localhost:8080").is_err_and(|error| error.contains("http://")));
        assert!(joined("https://me:hunter2@h").is_err_and(|error| !error.contains("hunter2")));
    }
}
