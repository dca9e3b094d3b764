//! Turns the provider's claims about a person into a name and rights.

use folkmoot_host::accounts::{Budget, check_name};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::unauthorized;
use crate::{auth::Identity, error::ApiError};

/// Every name from the provider starts with this, so nobody can choose one that a key's user has.
const NAME_PREFIX: &str = "oidc:";
const EMAIL: &str = "email";
const EMAIL_VERIFIED: &str = "email_verified";

/// Which of a provider's people are let in, under what names, and with what rights.
#[derive(Clone, Debug)]
pub struct People {
    /// The claim that names a person. An `email` counts only if it is verified.
    pub name_claim: String,
    /// The claim that lists a person's groups.
    pub groups_claim: String,
    /// If there are any, only the members of these groups are let in, and admins.
    pub groups: Vec<String>,
    /// If there are any, only those whose verified email is at one of these are let in, and admins.
    pub domains: Vec<String>,
    /// The names of admins.
    pub admins: Vec<String>,
    /// The groups whose members are admins.
    pub admin_groups: Vec<String>,
    /// The budget that each person has, unless they are an admin.
    pub budget: Budget,
}

/// What matters here of a person's claims. A session's cookie holds this, and not the rights that
/// follow from it, so that a change of the settings applies to those who are signed in.
#[derive(Deserialize, Serialize)]
pub(super) struct Person {
    name: String,
    domain: Option<String>,
    /// Only those that the settings name, since a cookie has little room.
    groups: Vec<String>,
}

impl People {
    pub(super) fn person(&self, claims: &Value) -> Result<Person, ApiError> {
        let email = verified_email(claims);
        let name = if self.name_claim == EMAIL {
            email.clone().ok_or_else(|| unauthorized("the token has no verified `email`"))?
        } else {
            let missing = || unauthorized(format!("the token has no `{}`", self.name_claim));
            claims[&self.name_claim].as_str().ok_or_else(missing)?.to_owned()
        };
        if name.is_empty() || check_name(&format!("{NAME_PREFIX}{name}")).is_err() {
            let message = format!("the token's `{}` cannot be a user's name", self.name_claim);
            return Err(unauthorized(message));
        }
        // A provider may send a single group as a string.
        let given = &claims[&self.groups_claim];
        let is_member = |group: &&String| {
            given == *group || given.as_array().is_some_and(|all| all.iter().any(|it| it == *group))
        };
        Ok(Person {
            name,
            domain: email.and_then(|email| Some(email.rsplit_once('@')?.1.into())),
            groups: self
                .groups
                .iter()
                .chain(&self.admin_groups)
                .filter(is_member)
                .cloned()
                .collect(),
        })
    }

    /// Fails if the person is not let in.
    pub(super) fn identity(&self, person: &Person) -> Result<Identity, ApiError> {
        let is_in = |groups: &[String]| groups.iter().any(|group| person.groups.contains(group));
        let is_at = |domain: &String| person.domain == Some(domain.to_ascii_lowercase());
        let is_admin = is_in(&self.admin_groups) || self.lists_as_admin(&person.name);
        let has_group = self.groups.is_empty() || is_in(&self.groups);
        let has_domain = self.domains.is_empty() || self.domains.iter().any(is_at);
        let is_let_in = is_admin || (has_group && has_domain);
        if !is_let_in {
            let message = format!("{} is not among those who may use this server", person.name);
            return Err(ApiError::forbidden(message));
        }
        let name = format!("{NAME_PREFIX}{}", person.name);
        if is_admin {
            return Ok(Identity::Admin(Some(name)));
        }
        Ok(Identity::User { name, budget: self.budget })
    }

    /// A name does not tell its groups, so this gives a budget even to a member of an admin group.
    pub(super) fn budget_of(&self, user: &str) -> Option<Budget> {
        let name = user.strip_prefix(NAME_PREFIX)?;
        if self.lists_as_admin(name) { None } else { Some(self.budget) }
    }

    /// Whether the claims lack one that these settings use.
    pub(super) fn lacks_claims(&self, claims: &Value) -> bool {
        let uses_email = self.name_claim == EMAIL || !self.domains.is_empty();
        let uses_groups = !self.groups.is_empty() || !self.admin_groups.is_empty();
        claims[&self.name_claim].is_null()
            || (uses_email && claims[EMAIL_VERIFIED].is_null())
            || (uses_groups && claims[&self.groups_claim].is_null())
    }

    /// Takes what the claims lack from `more`. Both must be objects.
    pub(super) fn complete(&self, claims: &mut Value, more: &Value) {
        // These go together, so that one address is never verified by what is said of another.
        if claims[EMAIL_VERIFIED].is_null() || claims[EMAIL].is_null() {
            claims[EMAIL] = more[EMAIL].clone();
            claims[EMAIL_VERIFIED] = more[EMAIL_VERIFIED].clone();
        }
        for name in [&self.name_claim, &self.groups_claim] {
            if claims[name].is_null() {
                claims[name] = more[name].clone();
            }
        }
    }

    /// An admin may be listed with or without the prefix.
    fn lists_as_admin(&self, name: &str) -> bool {
        self.admins.iter().any(|written| {
            let admin = written.strip_prefix(NAME_PREFIX).unwrap_or(written);
            admin == name || (self.name_claim == EMAIL && admin.eq_ignore_ascii_case(name))
        })
    }
}

/// Only ASCII is put in lower case, since Unicode would turn some other letters into ASCII ones.
fn verified_email(claims: &Value) -> Option<String> {
    // Amazon Cognito may send the flag as a string.
    let is_verified = claims[EMAIL_VERIFIED] == true || claims[EMAIL_VERIFIED] == "true";
    claims[EMAIL].as_str().filter(|_| is_verified).map(str::to_ascii_lowercase)
}
