//! The address that `-c`, `--settings` or `--bundle` may have in place of a path.

use std::path::Path;

use anyhow::Result;

use crate::base::network::{Login, Network, Url};
use crate::base::problem::{failure, refusal};
use crate::base::text;
use crate::net::http::Http;
use crate::report::Report;

pub fn is_address(given: &Path) -> bool {
    given.to_string_lossy().contains("://")
}

pub struct Address {
    /// Without its login.
    pub url: String,
    /// Without its query too, where a signed address has its secret.
    pub shown: String,
    pub is_https: bool,
    login: Option<Login>,
    option: &'static str,
}

impl Address {
    pub fn parse(given: &Path, option: &'static str, report: &mut Report) -> Result<Self> {
        let given = given.to_string_lossy();
        let unreadable =
            || refusal(format!("the address in {option} cannot be read"), "percent-encode any signs in its password");
        let parts = Url::parse(&given).ok_or_else(unreadable)?;
        let scheme = parts.scheme.as_deref().unwrap_or_default();
        if !["http", "https"].contains(&scheme) {
            let message = format!("{option} can fetch over HTTPS and HTTP alone");
            return Err(refusal(message, "download it first, and give the file"));
        }
        let url = format!("{scheme}://{}{}", parts.authority, parts.path);
        let (shown, query) = url.split_once('?').unwrap_or((&url, ""));
        report.secrets.add(&query.into());
        report.secrets.add_password_of(&given);
        Ok(Self { shown: shown.into(), is_https: scheme == "https", login: parts.login(), option, url })
    }

    pub fn client(&self, network: Network) -> Http {
        Http { network, login: self.login.clone().map(|login| (self.url.clone(), login)), netrc: String::new() }
    }

    pub fn read(&self, network: Network, report: &mut Report) -> Result<Vec<u8>> {
        let bytes = self.found(self.client(network).read(&self.url, report))?;
        if bytes.len() as u64 >= text::LIMIT {
            let message = format!("{} is larger than the limit of 16 MiB", self.shown);
            return Err(refusal(message, "move bulky data to pillar or to states"));
        }
        Ok(bytes)
    }

    /// What a download has brought, or why it has not. The usual hints are about Salt's repository.
    pub fn found<T>(&self, fetched: Result<Option<T>>) -> Result<T> {
        let Self { shown, option, .. } = self;
        let fetched = fetched.map_err(|error| {
            let hint = match format!("{error:#}") {
                cause if cause.contains("peer certificate") => {
                    "add the server's CA to this host's store, and check the clock"
                }
                cause if cause.contains("status 401") => {
                    "put a login into the address: https://USER:PASSWORD@HOST/PATH"
                }
                _ => "check the address and this host's network; behind a proxy, give -H",
            };
            failure(format!("could not fetch {shown}: {error:#}"), hint)
        })?;
        fetched.ok_or_else(|| {
            failure(format!("the server has no {shown}, or denies it"), format!("check the address in {option}"))
        })
    }
}
