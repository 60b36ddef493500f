//! How to reach the outside: the proxy, what TLS trusts, and logins.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;

use ipnet::IpNet;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use url::Host;

use super::secret::{self, Secret};

/// The variables that name a proxy. Their upper-case twins count too.
pub const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

#[derive(Clone, Default, Hash)]
pub struct Network {
    /// From `-H`. Without it, the usual variables count.
    pub proxy: Option<String>,
    /// Those of `PROXY_VARIABLES` that the caller has set.
    pub proxy_variables: BTreeMap<&'static str, String>,
    pub insecure: bool,
    /// Salt's repository is reached by plain HTTP.
    pub plain_http: bool,
    /// `-l` itself was given, which also lets pip and git use plain HTTP.
    pub allows_plain_sources: bool,
    pub ca_file: Option<PathBuf>,
    /// The address of Salt's repository, and the package manager's proxies, which count for it if no other is named.
    pub repository_proxies: Option<(String, Proxies)>,
}

/// Proxies by `SCHEME`, or by `SCHEME://HOST` for one server. An empty address means no proxy.
#[derive(Clone, Default, Hash)]
pub struct Proxies(pub BTreeMap<String, String>);

impl Proxies {
    pub fn for_all(address: Option<String>) -> Self {
        Self(address.map(|address| ("http".into(), address)).into_iter().collect())
    }

    /// As in apt, what is set for HTTP serves HTTPS too.
    pub fn for_url(&self, url: &Url) -> Option<String> {
        let schemes = [url.scheme.as_deref()?, "http"];
        let for_host = schemes.map(|scheme| format!("{scheme}://{}", url.host.to_lowercase()));
        let proxy = for_host.into_iter().chain(schemes.map(String::from)).find_map(|key| self.0.get(&key))?;
        (!proxy.is_empty()).then(|| proxy.clone())
    }
}

#[derive(Clone, PartialEq, Hash, Serialize, Deserialize)]
pub struct Login {
    pub user: String,
    #[serde(serialize_with = "secret::store")]
    pub password: Secret,
}

/// An address as people give one: the scheme may be missing, and the password may hold signs that a URL would escape.
pub struct Url {
    pub scheme: Option<String>,
    /// `USER:PASSWORD`, as it was written.
    pub user_info: Option<String>,
    /// An IPv6 address has no brackets here.
    pub host: String,
    /// The host, with its port if it has one.
    pub authority: String,
    pub path: String,
}

impl Url {
    pub fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://").map_or((None, text), |(scheme, rest)| (Some(scheme), rest));
        let login_end = login_end(rest);
        let place = login_end.map_or(rest, |at| &rest[at + 1..]);
        // The parser would drop a line break without a word.
        if place.contains(char::is_control) {
            return None;
        }
        // Under a scheme that it does not know, the parser keeps the host's spelling and a default port.
        let parsed = url::Url::parse(&format!("any://{place}")).ok()?;
        Some(Self {
            scheme: scheme.map(String::from),
            user_info: login_end.map(|at| rest[..at].into()),
            host: match parsed.host()? {
                Host::Ipv6(address) => address.to_string(),
                name => name.to_string(),
            },
            authority: parsed.authority().into(),
            path: parsed[url::Position::BeforePath..].into(),
        })
    }

    /// The scheme, the host and the port.
    pub fn origin(&self) -> String {
        format!("{}://{}", self.scheme.as_deref().unwrap_or("https"), self.authority)
    }

    pub fn without_login(&self) -> String {
        self.origin() + &self.path
    }

    pub fn login(&self) -> Option<Login> {
        let user_info = self.user_info.as_deref()?;
        let (user, password) = user_info.split_once(':').unwrap_or((user_info, ""));
        Some(Login { user: unescape(user), password: Secret::new(unescape(password)) })
    }
}

/// The position of the `@` that ends the login, in an address without its scheme.
///
/// A password may hold a `/` that no one escaped. What comes before that `/` is then no host and port.
fn login_end(address: &str) -> Option<usize> {
    let before_slash = address.split('/').next().unwrap_or_default();
    let host_and_port = before_slash.rsplit('@').next().unwrap_or_default();
    let port = split_port(host_and_port).1;
    let is_broken = port.is_some_and(|port| port.parse::<u16>().is_err());
    let after_slash = || at_before_a_host(address).or_else(|| address.rfind('@'));
    if is_broken { after_slash() } else { before_slash.rfind('@') }
}

/// As `login_end`, for hiding: where it is in doubt whether a `/` belongs to the password, it does.
pub fn widest_login_end(address: &str) -> Option<usize> {
    let may_have_password = address.split('/').next().is_some_and(|start| start.contains(':'));
    login_end(address).max(at_before_a_host(address).filter(|_| may_have_password))
}

/// The position of the last `@` that a host and a path follow.
fn at_before_a_host(address: &str) -> Option<usize> {
    let is_host = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || ".-_:[]".contains(c));
    let host_follows = |at: &usize| address[at + 1..].split_once('/').is_some_and(|(host, _)| is_host(host));
    address.rmatch_indices('@').map(|(at, _)| at).find(host_follows)
}

/// Escapes each `/` in the login of the address in `text`, without which git and pip cannot read it.
pub fn with_escaped_login(text: &str) -> String {
    let Some((start, address)) = text.split_once("://") else { return text.into() };
    let (login, place) = address.split_at(login_end(address).unwrap_or(0));
    format!("{start}://{}{place}", login.replace('/', "%2F"))
}

/// The host and port of an address, for a message or an option. Empty if it is no address.
pub fn authority_of(url: &str) -> String {
    Url::parse(url).map(|url| url.authority).unwrap_or_default()
}

fn unescape(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

/// Splits `host`, `host:port`, `::1` or `[::1]:port`. The host comes without brackets.
pub fn split_port(address: &str) -> (&str, Option<&str>) {
    match address.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, after)) => (host, (!after.is_empty()).then(|| after.strip_prefix(':').unwrap_or_default())),
        None => address
            .split_once(':')
            .filter(|(_, port)| !port.contains(':'))
            .map_or((address, None), |(host, port)| (host, Some(port))),
    }
}

impl Network {
    fn variable(&self, name: &str) -> Option<String> {
        self.proxy_variables.get(name).cloned()
    }

    pub fn proxy_for_scheme(&self, scheme: &str) -> Option<String> {
        let proxy = self
            .proxy
            .clone()
            .or_else(|| self.variable(&format!("{scheme}_proxy")))
            .or_else(|| self.variable("all_proxy"))?;
        Some(if proxy.contains("://") { proxy } else { format!("http://{proxy}") })
    }

    pub fn exempts(&self, url: &Url) -> bool {
        self.variable("no_proxy").is_some_and(|list| is_exempt(&url.host, &list))
    }

    pub fn proxy_for(&self, url: &Url) -> Option<String> {
        if self.exempts(url) { None } else { self.proxy_for_scheme(url.scheme.as_deref()?) }
    }

    /// For the programs that we run. Some read lower case alone, and some upper.
    pub fn variables(&self) -> Vec<(String, String)> {
        let values = [
            ("http_proxy", self.proxy_for_scheme("http")),
            ("https_proxy", self.proxy_for_scheme("https")),
            ("no_proxy", self.variable("no_proxy")),
        ];
        let set = values.into_iter().filter_map(|(name, value)| Some((name, value?)));
        set.flat_map(|(name, value)| [(name.into(), value.clone()), (name.to_uppercase(), value)]).collect()
    }
}

/// As curl reads `no_proxy`: `*`, domains with all below them, addresses and networks.
fn is_exempt(host: &str, list: &str) -> bool {
    let in_network = |entry: &str| Some(entry.parse::<IpNet>().ok()?.contains(&host.parse::<IpAddr>().ok()?));
    let host = host.trim_end_matches('.').to_lowercase();
    list.to_lowercase().split([',', ' ']).filter(|entry| !entry.is_empty()).any(|entry| {
        let domain = entry.trim_matches('.');
        entry == "*" || host == domain || host.ends_with(&format!(".{domain}")) || in_network(entry) == Some(true)
    })
}

/// The address of a proxy whose login is set apart from it.
pub fn with_login(address: &str, Login { user, password }: &Login) -> String {
    let (scheme, place) = address.split_once("://").unwrap_or(("http", address));
    let [user, password] = [user, password.expose()].map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC));
    format!("{scheme}://{user}:{password}@{place}")
}

/// Finds the login for `url` in text like `.netrc`, where apt also lets a machine have a scheme and a path.
pub fn find_login(netrc: &str, url: &Url) -> Option<Login> {
    let lines = netrc.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
    words.split(|word| *word == "machine").skip(1).find_map(|entry| {
        let (machine, fields) = entry.split_first()?;
        let machine = Url::parse(machine)?;
        // As in apt, a login goes over plain HTTP only if its entry says so.
        let fits = Some(machine.scheme.as_deref().unwrap_or("https")) == url.scheme.as_deref()
            && (machine.authority == url.authority || machine.authority == url.host)
            && url.path.starts_with(&machine.path);
        let field =
            |name: &str| Some(unescape(fields.chunks(2).find(|pair| pair[0] == name)?.get(1)?.trim_matches('"')));
        fits.then_some(Login { user: field("login")?, password: Secret::new(field("password").unwrap_or_default()) })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_curl_reads_it() {
        let list = "Example.com, .example.org,192.0.2.0/24,2001:db8::/32";
        for host in ["example.com", "a.example.com", "example.org", "192.0.2.7", "2001:db8::1"] {
            assert!(is_exempt(host, list), "{host}");
        }
        for host in ["notexample.com", "192.0.3.7", "com"] {
            assert!(!is_exempt(host, list), "{host}");
        }
        assert!(is_exempt("anything", "*"));
    }

    #[test]
    fn a_slash_in_a_password_is_told_from_the_start_of_a_path() {
        let url = Url::parse("https://me:a/b@index:8443/simple").unwrap();
        assert_eq!((url.login().unwrap().password.expose().as_str(), url.authority.as_str()), ("a/b", "index:8443"));
        assert_eq!(with_escaped_login("x @ git+https://me:a/b@git/x@v1"), "x @ git+https://me:a%2Fb@git/x@v1");
        for url in ["git+https://git:8443/x@topic/one", "https://me:pw@git/x@topic/one", "https://[::1]/a@b/c", "six"] {
            assert_eq!(with_escaped_login(url), url);
        }
    }

    #[test]
    fn a_login_goes_only_where_its_entry_says() {
        let netrc =
            "# machine mirror login no\nmachine mirror/private\n login a password p%40ss\nmachine http://plain login b";
        let user = |url| {
            find_login(netrc, &Url::parse(url).unwrap())
                .map(|login| format!("{}:{}", login.user, login.password.expose()))
        };
        assert_eq!(user("https://mirror:8443/private/key").unwrap(), "a:p@ss");
        assert_eq!(user("http://plain/key").unwrap(), "b:");
        for url in ["http://mirror/private/key", "https://mirror/public", "https://mirror.example.com/private"] {
            assert_eq!(user(url), None, "{url}");
        }
    }
}
