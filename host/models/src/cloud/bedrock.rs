//! The URL of a model on Amazon Bedrock.

use super::{CloudSettings, Target, checked_region};
use crate::{credentials, error::SettingError, settings::Settings};

pub(super) fn target(
    cloud: &CloudSettings,
    settings: &Settings,
    base: Option<&str>,
    uses_credentials: bool,
) -> Result<Target, SettingError> {
    if !cfg!(feature = "bedrock") {
        return Err(SettingError::new("provider", "needs the Cargo feature `bedrock`"));
    }
    let base = match base {
        Some(base) => base.to_owned(),
        None => server(&region(cloud, &settings.model)?),
    };
    let url = settings.provider.url(&base, &settings.model, settings.stream, None)?;
    let credentials = if uses_credentials {
        Some(credentials::aws_credentials(&cloud.variables, region(cloud, &settings.model)?)?)
    } else {
        None
    };
    Ok(Target { url, credentials })
}

fn region(cloud: &CloudSettings, model: &str) -> Result<String, SettingError> {
    // A model that is named by its ARN exists only in the ARN's region.
    let in_arn =
        || model.strip_prefix("arn:")?.split(':').nth(2).filter(|region| !region.is_empty());
    let region = (cloud.region.clone())
        .or_else(|| in_arn().map(Into::into))
        .or_else(|| cloud.variables.first(&["AWS_REGION", "AWS_DEFAULT_REGION"]))
        .or_else(|| credentials::aws_profile_region(&cloud.variables));
    checked_region(region.ok_or_else(|| {
        SettingError::new("region", "is needed, or else AWS_REGION, or a region in the AWS profile")
    })?)
}

fn server(region: &str) -> String {
    let domain = match region.split('-').next() {
        Some("cn") => "amazonaws.com.cn",
        Some("eusc") => "amazonaws.eu",
        _ => "amazonaws.com",
    };
    format!("https://bedrock-runtime.{region}.{domain}")
}

#[cfg(all(test, feature = "bedrock"))]
mod tests {
    use super::*;
    use crate::Provider;

    #[test]
    fn the_url_follows_the_region_and_the_model() -> Result<(), SettingError> {
        let mut cloud = CloudSettings::default();
        cloud.variables.set("AWS_REGION".into(), "eu-west-1".into());
        for (model, expected) in [
            (
                "amazon.nova-pro-v1:0",
                "eu-west-1.amazonaws.com/model/amazon.nova-pro-v1%3A0/converse-stream",
            ),
            (
                "eu.anthropic.claude-x",
                "eu-west-1.amazonaws.com/model/eu.anthropic.claude-x/invoke-with-response-stream",
            ),
            (
                "arn:aws:bedrock:us-east-2:1:p/q",
                "us-east-2.amazonaws.com/model/arn%3Aaws%3Abedrock%3Aus-east-2%3A1%3Ap%2Fq/converse-stream",
            ),
        ] {
            let settings = Settings::new(Provider::Bedrock, model.into());
            let url = target(&cloud, &settings, None, false)?.url;
            assert_eq!(url.as_str(), format!("https://bedrock-runtime.{expected}"));
        }
        Ok(())
    }
}
