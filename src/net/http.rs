//! Downloads, with a limit on every wait and a bounded number of tries.

use std::io::{self, Read};
use std::time::Duration;

use anyhow::{Result, anyhow};
use ureq::unversioned::resolver::DefaultResolver;

use super::forward_proxy::{ForwardingConnector, basic_authorization};
use super::tls;
use crate::base::network::{Login, Network, Proxies, Url, authority_of, find_login};
use crate::base::problem::{Problem, failure};
use crate::model::repository::VENDOR;
use crate::os::{clock, signals};
use crate::report::Report;

/// For a name, a connection, an answer, and each read.
const PATIENCE: Duration = Duration::from_secs(20);
/// For a whole body, so that even a trickle ends.
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(2 * 60 * 60);
pub const TRIES: u32 = 4;
const MOST_REDIRECTS: u32 = 10;

pub const VENDOR_WANTS_NO_LOGIN: &str = "the vendor's repository needs no login: remove any that this host has stored for it; \
    otherwise the fault is the vendor's, so try again later, or use a mirror with -R";

type Response = ureq::http::Response<ureq::Body>;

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
pub struct Declined {
    message: String,
    pub wants_login: bool,
}

impl std::fmt::Display for Declined {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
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
    ///
    /// Each server on the way of a redirect gets the proxy and the login that are its own.
    pub fn get(&self, address: &str) -> Result<Option<Body>> {
        let parse = |address: &str| Url::parse(address).ok_or_else(|| anyhow!("{address} is not an address"));
        let first = parse(address)?;
        let given = self.login.as_ref().filter(|(base, _)| is_within(address, base)).map(|(_, login)| login.clone());
        let given = first.login().or(given);
        let proxies = self.network.repository_proxies.as_ref().filter(|(base, _)| is_within(address, base));
        let mut url = parse(address)?;
        for _ in 0..=MOST_REDIRECTS {
            let own = if url.origin() == first.origin() { given.clone() } else { url.login() };
            let login = own.or_else(|| find_login(&self.netrc, &url));
            let response = self.reach(&url, login.as_ref(), proxies.map(|(_, proxies)| proxies))?;
            let (shown, status) = (url.without_login(), response.status().as_u16());
            let answer = format!("{}: the server answered with status {status}", without_query(&shown));
            let location = response.headers().get("Location").and_then(|value| value.to_str().ok());
            url = match (status, location) {
                (301..=303 | 307 | 308, Some(location)) => parse(&redirected(&shown, location)?)?,
                (200..=299, _) => {
                    let length = response.body().content_length();
                    let reader = Box::new(response.into_body().into_reader());
                    return Ok(Some(Body { reader, url: address.into(), length }));
                }
                (403 | 404 | 410, _) => return Ok(None),
                (408 | 429 | 500.., _) => return Err(Transient(answer).into()),
                (401, _) if address.contains(VENDOR) => return Err(failure(answer, VENDOR_WANTS_NO_LOGIN)),
                _ => return Err(Declined { message: answer, wants_login: matches!(status, 401 | 407) }.into()),
            };
        }
        Err(anyhow!("{address}: more than {MOST_REDIRECTS} redirects"))
    }

    fn reach(&self, url: &Url, login: Option<&Login>, package_managers: Option<&Proxies>) -> Result<Response> {
        let named = self.network.proxy_for(url);
        match package_managers.and_then(|proxies| proxies.for_url(url)) {
            // A cache for packages may carry nothing else.
            Some(proxy) if named.is_none() && !self.network.exempts(url) => {
                self.ask(url, login, Some(&proxy)).or_else(|error| self.ask(url, login, None).map_err(|_| error))
            }
            _ => self.ask(url, login, named.as_deref()),
        }
    }

    fn ask(&self, url: &Url, login: Option<&Login>, proxy: Option<&str>) -> Result<Response> {
        let url = url.without_login();
        let via = proxy.map(|proxy| format!(" through the proxy {}", authority_of(proxy))).unwrap_or_default();
        let mut request = self.agent(proxy)?.get(&url);
        if let Some(login) = login {
            request = request.header("Authorization", basic_authorization(login));
        }
        let shown = without_query(&url);
        let transient = |cause: String| Transient(format!("{shown}{via}: {cause}")).into();
        request.call().map_err(|error| match error {
            ureq::Error::Timeout(stage) => {
                transient(format!("timed out after {} seconds ({stage})", PATIENCE.as_secs()))
            }
            _ if matches!(error, ureq::Error::HostNotFound) || error.to_string().contains("failed to lookup") => {
                transient("the name does not resolve".into())
            }
            ureq::Error::Io(error) if error.kind() != io::ErrorKind::InvalidData => transient(error.to_string()),
            ureq::Error::ConnectionFailed => transient(error.to_string()),
            ureq::Error::ConnectProxyFailed(reason) if reason.contains("responded 5") => {
                let status: String = reason.chars().filter(char::is_ascii_digit).take(3).collect();
                transient(format!("the proxy could not reach the server, and answered with status {status}"))
            }
            _ => anyhow!("{shown}{via}: {error}"),
        })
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
                .max_redirects(0)
                .http_status_as_error(false)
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

/// A redirect's query is often a signed ticket.
fn without_query(address: &str) -> &str {
    address.split('?').next().unwrap_or_default()
}

fn is_within(address: &str, base: &str) -> bool {
    address.strip_prefix(base).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn redirected(from: &str, location: &str) -> Result<String> {
    let to = url::Url::parse(from).and_then(|from| from.join(location));
    let to = to.map_err(|error| anyhow!("{from} redirects to no address: {error}"))?;
    if from.starts_with("https:") && to.scheme() != "https" {
        return Err(anyhow!("{from} redirects to {}, without HTTPS", authority_of(to.as_str())));
    }
    Ok(to.into())
}

fn http_proxy(address: &str) -> Result<ureq::Proxy> {
    let hint = "name an HTTP proxy with -H or https_proxy, or exempt the server with no_proxy";
    let proxy = ureq::Proxy::new(address).map_err(|_| failure("the proxy's address cannot be read", hint))?;
    match proxy.protocol() {
        ureq::ProxyProtocol::Http | ureq::ProxyProtocol::Https => Ok(proxy),
        _ => Err(failure(format!("{} is a SOCKS proxy, which we cannot use", authority_of(address)), hint)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_may_be_relative_and_never_leaves_https() {
        assert_eq!(redirected("https://mirror/a/b", "../c?d").unwrap(), "https://mirror/c?d");
        assert!(redirected("https://mirror/a", "http://mirror/a").is_err());
    }
}
