//! How apt reaches Salt's repository: its proxies, TLS on every hop of a redirect, and its temporary files.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::sources;
use crate::base::network::{Proxies, Url, split_port};
use crate::model::command::Command;
use crate::os::{Disk, probe};
use crate::packages::Context;

/// apt splits each index's signature off in temporary files, and blames the signature if it cannot.
const ROOM_FOR_SIGNATURES: u64 = 1 << 20;

fn configuration_mentions(disk: &Disk, word: &str) -> bool {
    let files = [PathBuf::from("/etc/apt/apt.conf")].into_iter().chain(disk.list("/etc/apt/apt.conf.d"));
    files.filter_map(|file| disk.text(file)).any(|text| text.to_lowercase().contains(word))
}

pub fn proxies(disk: &Disk) -> Proxies {
    if !configuration_mentions(disk, "proxy") {
        return Proxies::default();
    }
    parse_proxies(&probe::output(Command::new("apt-config").arg("dump")).unwrap_or_default())
}

fn parse_proxies(dump: &str) -> Proxies {
    let proxy = |line: &str| {
        let (name, value) = line.strip_suffix("\";")?.split_once(" \"").filter(|(_, value)| !value.is_empty())?;
        let key = match name.to_lowercase().split("::").collect::<Vec<_>>()[..] {
            ["acquire", scheme, "proxy"] => scheme.into(),
            ["acquire", scheme, "proxy", host] => format!("{scheme}://{host}"),
            _ => return None,
        };
        // Any other value, such as DIRECT, names no proxy.
        Some((key, if value.contains("://") { value.into() } else { String::new() }))
    };
    Proxies(dump.lines().filter_map(proxy).collect())
}

fn server<'a>(context: &'a Context) -> &'a str {
    split_port(&context.repository.host).0
}

/// What `-I` comes to. We cannot know where the repository redirects to, so the servers to check are named instead:
/// those of the host's other sources, unless its owner has settled that.
pub fn without_tls_checks(context: &Context) -> Vec<String> {
    if !context.network.insecure {
        return Vec::new();
    }
    let addresses = sources::all(context.disk).into_iter().flat_map(|file| sources::addresses(&file.rest));
    let urls = addresses.filter_map(|address| Url::parse(&address));
    let mut others: BTreeSet<String> = urls.map(|url| url.host).filter(|host| host != server(context)).collect();
    if configuration_mentions(context.disk, "verify-") {
        others.clear();
    }
    let checked = others.iter().map(|host| (format!("{host}::"), true));
    let scopes = [(String::new(), false), (format!("{}::", server(context)), false)].into_iter().chain(checked);
    let settings =
        |(scope, is_on)| ["Peer", "Host"].map(|check| format!("Acquire::https::{scope}Verify-{check}={is_on}"));
    scopes.flat_map(settings).collect()
}

pub fn with_ca_file(context: &Context, apt_get: Command) -> Command {
    let Some(file) = &context.network.ca_file else { return apt_get };
    apt_get.run_by(Command::script(include_str!("with_ca_file.sh")).arg(file).arg(server(context)))
}

pub fn with_temporary_folder(context: &Context, update: Command) -> Command {
    match &context.tmp_dir {
        Some(folder) => {
            update.run_by(Command::script(include_str!("with_tmpdir.sh"))).needing_room(folder, ROOM_FOR_SIGNATURES)
        }
        None => update.needing_room("/tmp", ROOM_FOR_SIGNATURES),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_servers_proxy_is_the_one_that_apt_would_take() {
        let proxies = parse_proxies(
            "Acquire::http::Proxy \"http://plain:3128\";\nAcquire::http::Proxy::Near \"DIRECT\";\n\
             Acquire::https::proxy \"\";\nAcquire::https::proxy::far \"http://me:pw@other\";\n\
             Acquire::http::Proxy-Auto-Detect \"/bin/x\";\n",
        );
        let of = |url| proxies.for_url(&Url::parse(url).unwrap());
        assert_eq!(of("https://any/x").unwrap(), "http://plain:3128");
        assert_eq!(of("https://far:8443/x").unwrap(), "http://me:pw@other");
        assert_eq!(of("https://near/x"), None);
    }
}
