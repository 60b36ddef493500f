//! Downloads, with a limit on every wait and a bounded number of tries.

use std::io::{self, Read};
use std::time::Duration;

use anyhow::{Result, anyhow};
use ureq::config::RedirectAuthHeaders;
use ureq::unversioned::resolver::DefaultResolver;

use super::forward_proxy::{ForwardingConnector, basic_authorization};
use super::tls;
use crate::base::network::{Login, Network, Url, authority_of, find_login};
use crate::base::problem::{Problem, failure};
use crate::os::{clock, signals};
use crate::report::Report;

/// For a name, a connection, an answer, and each read.
const PATIENCE: Duration = Duration::from_secs(20);
/// For a whole body, so that even a trickle ends.
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(2 * 60 * 60);
pub const TRIES: u32 = 4;

pub struct Http {
    pub network: Network,
    /// From `-R`, with the address that it is for.
    pub login: Option<(String, Login)>,
    pub netrc: String,
}

/// A fault that another try may not meet.
#[derive(Debug)]
pub struct Transient(String);

impl std::fmt::Display for Transient {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Transient {}

/// The server has answered, and will not serve the request as it was made.
#[derive(Debug)]
pub struct Declined(String);

impl std::fmt::Display for Declined {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Declined {}

pub struct Body {
    reader: Box<dyn Read + Send>,
    url: String,
    pub length: Option<u64>,
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        signals::check().map_err(|error| {
            io::Error::other(error.downcast::<Problem>().unwrap_or_else(|error| Problem::failed(error.to_string())))
        })?;
        self.reader.read(buffer).map_err(|error| {
            io::Error::other(Transient(format!("the download of {} stalled or was cut short: {error}", self.url)))
        })
    }
}

/// Brings out an error of ours that travelled through `Read`.
pub fn unwrap_io(error: io::Error) -> anyhow::Error {
    error
        .downcast::<Transient>()
        .map(Into::into)
        .or_else(|error| error.downcast::<Problem>().map(Into::into))
        .unwrap_or_else(Into::into)
}

pub fn retrying<T>(report: &mut Report, mut attempt: impl FnMut(&mut Report) -> Result<T>) -> Result<T> {
    for tried in 1..TRIES {
        match attempt(report) {
            Err(error) if error.is::<Transient>() => pause_before_retry(report, tried, &error.to_string())?,
            other => return other,
        }
    }
    attempt(report).map_err(|error| if error.is::<Transient>() { anyhow!("{error} ({TRIES} tries)") } else { error })
}

pub fn pause_before_retry(report: &mut Report, tried: u32, cause: &str) -> Result<()> {
    report.note(&format!("    trying again: {cause}"));
    clock::sleep(Duration::from_millis(250 << tried))
}

impl Http {
    /// `None` if the server has no such thing. Some say so with 403, for a path that they do not serve.
    pub fn get(&self, url: &str) -> Result<Option<Body>> {
        let parts = Url::parse(url).ok_or_else(|| anyhow!("{url} is not an address"))?;
        let proxy = self.network.proxy_for(&parts);
        let via =
            proxy.as_deref().map(|proxy| format!(" through the proxy {}", authority_of(proxy))).unwrap_or_default();
        let mut request = self.agent(proxy.as_deref())?.get(url);
        let given = self.login.as_ref().filter(|(base, _)| url.starts_with(base)).map(|(_, login)| login.clone());
        if let Some(login) = given.or_else(|| find_login(&self.netrc, &parts)) {
            request = request.header("Authorization", basic_authorization(&login));
        }
        let transient = |cause: String| Err(Transient(format!("{url}{via}: {cause}")).into());
        match request.call() {
            Ok(response) => {
                let length = response.body().content_length();
                Ok(Some(Body { reader: Box::new(response.into_body().into_reader()), url: url.into(), length }))
            }
            Err(ureq::Error::StatusCode(403 | 404 | 410)) => Ok(None),
            Err(ureq::Error::StatusCode(code @ (408 | 429 | 500..))) => {
                transient(format!("the server answered with status {code}"))
            }
            Err(ureq::Error::StatusCode(code)) => {
                Err(Declined(format!("{url}{via}: the server answered with status {code}")).into())
            }
            Err(ureq::Error::Timeout(stage)) => {
                transient(format!("timed out after {} seconds ({stage})", PATIENCE.as_secs()))
            }
            Err(error)
                if matches!(error, ureq::Error::HostNotFound) || error.to_string().contains("failed to lookup") =>
            {
                transient("the name does not resolve".into())
            }
            Err(ureq::Error::Io(error)) if error.kind() != io::ErrorKind::InvalidData => transient(error.to_string()),
            Err(error @ ureq::Error::ConnectionFailed) => transient(error.to_string()),
            Err(error) => Err(anyhow!("{url}{via}: {error}")),
        }
    }

    pub fn get_existing(&self, url: &str) -> Result<Body> {
        self.get(url)?.ok_or_else(|| {
            failure(format!("the server has no {url}, or denies it"), "check the address of -R, and the version")
        })
    }

    pub fn read(&self, url: &str, report: &mut Report) -> Result<Option<Vec<u8>>> {
        retrying(report, |_| {
            let Some(body) = self.get(url)? else { return Ok(None) };
            let mut bytes = Vec::new();
            body.take(crate::base::text::LIMIT).read_to_end(&mut bytes).map_err(unwrap_io)?;
            Ok(Some(bytes))
        })
    }

    fn agent(&self, proxy: Option<&str>) -> Result<ureq::Agent> {
        let tls = tls::config(&self.network)?;
        let config = |proxy| {
            ureq::Agent::config_builder()
                .tls_config(tls.clone())
                .proxy(proxy)
                .user_agent(concat!("minion-bootstrap/", env!("CARGO_PKG_VERSION")))
                .redirect_auth_headers(RedirectAuthHeaders::SameHost)
                .https_only(!self.network.plain_http)
                .timeout_resolve(Some(PATIENCE))
                .timeout_connect(Some(PATIENCE))
                .timeout_per_read(Some(PATIENCE))
                .timeout_per_write(Some(PATIENCE))
                .timeout_global(Some(LONGEST_DOWNLOAD))
                .build()
        };
        let proxy_login = proxy.and_then(Url::parse).and_then(|proxy| proxy.login());
        let connector = ForwardingConnector::new(config(None), proxy_login);
        let config = config(proxy.map(http_proxy).transpose()?);
        Ok(ureq::Agent::with_parts(config, connector, DefaultResolver::default()))
    }
}

fn http_proxy(address: &str) -> Result<ureq::Proxy> {
    let hint = "name an HTTP proxy with -H or https_proxy, or exempt the server with no_proxy";
    let proxy = ureq::Proxy::new(address).map_err(|_| failure("the proxy's address cannot be read", hint))?;
    match proxy.protocol() {
        ureq::ProxyProtocol::Http | ureq::ProxyProtocol::Https => Ok(proxy),
        _ => Err(failure(format!("{} is a SOCKS proxy, which we cannot use", authority_of(address)), hint)),
    }
}
