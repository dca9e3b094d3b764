//! The flags of `folkmoot serve` for an OpenID Connect provider.

use std::time::Duration;

use folkmoot_host::{accounts::Budget, event::Cost};
use folkmoot_server::{OidcSettings, People};

use super::read_secret;
use crate::{commands::keys::parse_cost, exit::UsageError};

/// Anyone who has a cookie can test guesses of the secret, so it must be too long to guess.
const SHORTEST_COOKIE_SECRET: usize = 32;

#[derive(clap::Args)]
#[command(next_help_heading = "Signing in with OpenID Connect")]
#[group(requires_all = ["oidc_issuer", "oidc_client_id"])]
pub(super) struct OidcArguments {
    /// Accept the people of the provider at this URL
    #[arg(long, value_name = "URL", value_parser = parse_issuer)]
    oidc_issuer: Option<String>,

    /// This server's id there. Its secret, if it has one, goes in FOLKMOOT_OIDC_SECRET
    #[arg(long, value_name = "ID")]
    oidc_client_id: Option<String>,

    /// Accept bearer tokens for this audience too. Can be repeated
    #[arg(long, value_name = "AUDIENCE")]
    oidc_audience: Vec<String>,

    /// Ask for this scope, besides openid, email and profile. Can be repeated
    #[arg(long, value_name = "SCOPE")]
    oidc_scope: Vec<String>,

    /// The claim that names a person. Choose one that people cannot change
    #[arg(long, value_name = "CLAIM", default_value = "email")]
    oidc_name_claim: String,

    /// The claim that lists a person's groups
    #[arg(long, value_name = "CLAIM", default_value = "groups")]
    oidc_groups_claim: String,

    /// Let in only this group's members, and admins. Can be repeated
    #[arg(long, value_name = "GROUP")]
    oidc_group: Vec<String>,

    /// Let in only verified email addresses at this domain, and admins. Can be repeated
    #[arg(long, value_name = "DOMAIN")]
    oidc_domain: Vec<String>,

    /// Let in everyone for whom the provider makes a token
    #[arg(long, conflicts_with_all = ["oidc_group", "oidc_domain"])]
    oidc_anyone: bool,

    /// Make this person an admin. Can be repeated
    #[arg(long, value_name = "NAME")]
    oidc_admin: Vec<String>,

    /// Make this group's members admins. Can be repeated
    #[arg(long, value_name = "GROUP")]
    oidc_admin_group: Vec<String>,

    /// The most tokens that each person may use in a day
    #[arg(long, value_name = "N")]
    oidc_tokens_per_day: Option<u64>,

    /// The most that each person's runs may cost in a day
    #[arg(long, value_name = "AMOUNT", value_parser = parse_cost)]
    oidc_cost_per_day: Option<Cost>,

    /// The most runs that each person may have queued or running
    #[arg(long, value_name = "N")]
    oidc_runs_at_once: Option<u32>,

    /// How long a person stays signed in to the page
    #[arg(long, value_name = "TIME", default_value = "8h", value_parser = humantime::parse_duration)]
    oidc_session: Duration,
}

impl OidcArguments {
    /// Returns `None` if no provider is named.
    pub(super) fn into_settings(self) -> Result<Option<OidcSettings>, UsageError> {
        let (Some(issuer), Some(client_id)) = (self.oidc_issuer, self.oidc_client_id) else {
            return Ok(None);
        };
        let cookie_secret = read_secret("FOLKMOOT_COOKIE_SECRET");
        if cookie_secret.as_ref().is_some_and(|secret| secret.len() < SHORTEST_COOKIE_SECRET) {
            return Err(UsageError(format!(
                "FOLKMOOT_COOKIE_SECRET must have at least {SHORTEST_COOKIE_SECRET} characters\n\
                 hint: `openssl rand -hex 32` prints such a secret"
            )));
        }
        // A public provider makes tokens for the whole world, so this must be a choice.
        if self.oidc_domain.is_empty() && self.oidc_group.is_empty() && !self.oidc_anyone {
            let message = "say who is let in, with --oidc-domain, --oidc-group or --oidc-anyone";
            return Err(UsageError(message.into()));
        }
        let mut scopes = vec!["openid email profile".into()];
        scopes.extend(self.oidc_scope);
        let people = People {
            name_claim: self.oidc_name_claim,
            groups_claim: self.oidc_groups_claim,
            groups: self.oidc_group,
            domains: self.oidc_domain,
            admins: self.oidc_admin,
            admin_groups: self.oidc_admin_group,
            budget: Budget {
                tokens_per_day: self.oidc_tokens_per_day,
                cost_per_day: self.oidc_cost_per_day,
                runs_at_once: self.oidc_runs_at_once,
            },
        };
        Ok(Some(OidcSettings {
            issuer,
            client_id,
            client_secret: read_secret("FOLKMOOT_OIDC_SECRET"),
            audiences: self.oidc_audience,
            scope: scopes.join(" "),
            session_lifetime: self.oidc_session,
            cookie_secret,
            people,
        }))
    }
}

/// The text is kept as it is, since a token's issuer must equal it.
fn parse_issuer(text: &str) -> Result<String, String> {
    folkmoot_server::parse_secure_url(text)?;
    Ok(text.into())
}
