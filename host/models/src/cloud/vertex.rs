//! The URL of a model on Google's Vertex AI.

use reqwest::Url;

use super::{CloudSettings, Target, checked_region};
use crate::{
    base_url::parse_base, credentials, error::SettingError, provider::Api, settings::Settings,
};

pub(super) fn target(
    cloud: &CloudSettings,
    settings: &Settings,
    base: Option<&str>,
    uses_credentials: bool,
) -> Result<Target, SettingError> {
    let is_claude = settings.api == Api::Anthropic;
    // Google's and Anthropic's SDKs each have their own variables. Those of the model's vendor come
    // first.
    let variable = |google, anthropic| {
        let names = if is_claude { [anthropic, google] } else { [google, anthropic] };
        cloud.variables.first(&names)
    };
    let region = (cloud.region.clone())
        .or_else(|| variable("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"))
        .unwrap_or_else(|| "global".into());
    let region = checked_region(region)?;
    let mut project = (cloud.project.clone())
        .or_else(|| variable("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"));
    let mut credentials = None;
    if uses_credentials {
        credentials = Some(credentials::google_credentials(&cloud.variables)?);
        if project.is_none() {
            project = Some(credentials::google_project(&cloud.variables)?);
        }
    }

    let version = if is_claude { "v1" } else { "v1beta1" };
    let publisher = if is_claude { "anthropic" } else { "google" };
    let method = match settings.api {
        Api::Anthropic if settings.stream => "streamRawPredict",
        Api::Anthropic => "rawPredict",
        _ if settings.stream => "streamGenerateContent",
        _ => "generateContent",
    };
    let operation = format!("{}:{method}", bare_name(&settings.model, publisher)?);
    let mut segments = vec![version];
    // A key belongs to a project, so a request with a key need not name one.
    if let Some(project) = &project {
        segments.extend(["projects", project, "locations", &region]);
    }
    segments.extend(["publishers", publisher, "models", &operation]);
    let mut url = replace_version(base.unwrap_or(&server(&region)), &segments)?;
    if settings.stream && !is_claude {
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    Ok(Target { url, credentials })
}

/// Removes the publisher that Google's console and SDK may put before a model's name.
fn bare_name<'a>(model: &'a str, publisher: &str) -> Result<&'a str, SettingError> {
    let Some((path, name)) = model.rsplit_once('/') else { return Ok(model) };
    if [publisher, "models", &format!("publishers/{publisher}/models")].contains(&path) {
        return Ok(name);
    }
    Err(SettingError::new("model", "must be the name of a Gemini or a Claude model on Vertex AI"))
}

/// Appends segments to a base URL's path, after removing any version at its end.
fn replace_version(base: &str, segments: &[&str]) -> Result<Url, SettingError> {
    let mut url = parse_base(base)?;
    let path = url.path().trim_end_matches('/');
    let root = path.trim_end_matches("/v1beta1").trim_end_matches("/v1").to_owned();
    url.set_path(&root);
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    Ok(url)
}

fn server(region: &str) -> String {
    match region {
        "global" => "https://aiplatform.googleapis.com".into(),
        "us" | "eu" => format!("https://aiplatform.{region}.rep.googleapis.com"),
        _ => format!("https://{region}-aiplatform.googleapis.com"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Provider;

    #[test]
    fn the_url_follows_the_region_and_the_model() -> Result<(), SettingError> {
        for (region, model, expected) in [
            (
                "global",
                "google/gemini-x",
                "aiplatform.googleapis.com/v1beta1/projects/p/locations/global/publishers/google/models/gemini-x:streamGenerateContent?alt=sse",
            ),
            (
                "us-east5",
                "claude-x@1",
                "us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic/models/claude-x@1:streamRawPredict",
            ),
            (
                "eu",
                "publishers/anthropic/models/claude-x",
                "aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu/publishers/anthropic/models/claude-x:streamRawPredict",
            ),
        ] {
            let cloud = CloudSettings {
                region: Some(region.into()),
                project: Some("p".into()),
                ..CloudSettings::default()
            };
            let settings = Settings::new(Provider::Vertex, model.into());
            let url = target(&cloud, &settings, None, false)?.url;
            assert_eq!(url.as_str(), format!("https://{expected}"));
        }
        Ok(())
    }
}
