//! Checks single values from the command line, and puts each in the form that Salt or a tool needs.

use std::net::Ipv6Addr;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use crate::base::network::{Url, split_port};
use crate::base::problem::refusal;
use crate::base::text;
use crate::model::repository::Repository;
use crate::os::{env, input};
use crate::salt::{json, keys};

/// JSON text, `@FILE` or `@-`, as YAML. `option` is for messages, and `long_name` says which it is.
pub fn json(value: &str, option: &str, long_name: &str) -> Result<String> {
    let under = (long_name == "grains").then_some(long_name);
    let Some(file) = value.strip_prefix('@') else {
        return json::to_yaml(&without_escaped_quotes(value.trim_start_matches('\u{feff}')), option, under);
    };
    let origin = format!("{option} {value}");
    let bytes = if file == "-" { input::standard_input(&origin)? } else { input::bytes(file.as_ref())? };
    let decoded = text::decode_input(&bytes, &origin)?;
    // It may be 16 MiB.
    drop(bytes);
    json::to_yaml(&decoded, &origin, under)
}

/// bootstrap-salt.sh puts its JSON into a string of Python's, so `{\"a\": 1}` works there, and templates have it.
fn without_escaped_quotes(json: &str) -> String {
    let is_escaped = json.split_once('"').is_some_and(|(before, _)| before.ends_with('\\'));
    if !is_escaped {
        return json.into();
    }
    json.split(r"\\").map(|piece| piece.replace(r#"\""#, "\"")).collect::<Vec<_>>().join(r"\")
}

/// The masters in one `-A`. bootstrap-salt.sh writes it into YAML as it is, so `[m1, m2]` is a list.
pub fn list_items(given: &str) -> Vec<&str> {
    match given.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(items) if master(given).is_err() && !items.trim().is_empty() => {
            items.split_terminator(',').map(|item| item.trim().trim_matches(['"', '\''])).collect()
        }
        _ => vec![given],
    }
}

/// The master stores a key in a file named by the id, and the minion reads its id from the first line of a file.
pub fn id(id: &str, origin: &str) -> Result<String> {
    let fault = match id {
        "" => "is empty",
        _ if id.contains(['/', '\\']) => "has a slash",
        _ if id.contains(|c: char| c.is_control() || "\u{2028}\u{2029}\u{feff}".contains(c)) => {
            "has a line break or another invisible character"
        }
        _ if id.trim() != id => "begins or ends with a space",
        _ if id.starts_with('.') => "begins with a dot, which would hide its key",
        _ if id.len() > 255 => "is longer than 255 bytes",
        _ => return Ok(id.into()),
    };
    Err(refusal(format!("the id {id:?} in {origin} {fault}"), "choose an id that could be a file's name, such as web1"))
}

pub fn master(address: &str) -> Result<String> {
    let address = address.trim();
    let (host, port) = split_port(address);
    let is_ipv6 = host.split('%').next().is_some_and(|host| host.parse::<Ipv6Addr>().is_ok());
    let is_name = !host.is_empty()
        && !address.starts_with(['[', '-'])
        && host.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let hint = match port {
        _ if address.contains([',', ' ']) => "give each master an -A of its own",
        _ if !is_ipv6 && !is_name => {
            "give a name or an address, such as salt.example.com, 192.0.2.1:4506 or [2001:db8::1]:4506"
        }
        Some(port) if !port.parse::<u16>().is_ok_and(|port| port > 0) => "give a port from 1 to 65535 after the colon",
        Some(_) => return Ok(address.into()),
        // Salt cannot read brackets without a port.
        None => return Ok(host.into()),
    };
    Err(refusal(format!("-A {address:?} is not a master's address"), hint))
}

pub fn master_finger(given: &str) -> Result<String> {
    match hex::decode(given.trim().replace(':', "")) {
        Ok(bytes) if [16, 20, 28, 32, 48, 64].contains(&bytes.len()) => Ok(keys::in_pairs(&bytes)),
        _ => Err(refusal("--master-finger is not a whole fingerprint", format!("copy {}", keys::WHERE_TO_FIND_FINGER))),
    }
}

pub fn sha256(given: &str) -> Result<String> {
    match hex::decode(given.trim().trim_start_matches("sha256:")) {
        Ok(bytes) if bytes.len() == 32 => Ok(hex::encode(bytes)),
        _ => Err(refusal("--sha256 is not 64 hex digits", "give the first word that sha256sum prints")),
    }
}

pub fn mirror(given: &str) -> Result<Repository> {
    let no_address =
        || refusal("-R is not a mirror's address", "give HOST/PATH, such as mirror.example.com/artifactory");
    let url = Url::parse(given.trim())
        .filter(|_| !given.trim().contains(' ') || given.contains('@'))
        .ok_or_else(no_address)?;
    let scheme = url.scheme.as_deref().unwrap_or("https");
    let place = format!("{}{}", url.authority, url.path.trim_end_matches('/'));
    let is_plain = place.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~/:%[]+".contains(c));
    if !["http", "https"].contains(&scheme) || !is_plain {
        return Err(no_address());
    }
    // dnf and zypper keep a login in a file of lines, with no way to quote one.
    let login = url.login();
    if login.iter().flat_map(|login| [&login.user, login.password.expose()]).any(|part| part.contains(char::is_control))
    {
        return Err(refusal("the login in -R has a line break or another control character", "remove it"));
    }
    Ok(Repository { base: format!("{scheme}://{place}"), host: url.authority, login })
}

pub fn proxy(given: &str) -> Result<String> {
    let is_http = Url::parse(given).is_some_and(|url| matches!(url.scheme.as_deref(), None | Some("http" | "https")));
    if !is_http || ureq::Proxy::new(given).is_err() {
        let hint =
            "give http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with signs in the password percent-encoded";
        return Err(refusal("the proxy's address cannot be read", hint));
    }
    Ok(given.into())
}

/// A word that goes to another program, which must not take it for an option.
pub fn operand(word: &str, origin: &str) -> Result<String> {
    if word.is_empty() || word.starts_with('-') || word.contains(char::is_control) {
        return Err(refusal(format!("{origin} cannot be {word:?}"), "give one name, with no dash before it"));
    }
    Ok(word.into())
}

/// A path that may go into a unit, a script or the receipt.
pub fn absolute(path: &Path, origin: &str) -> Result<PathBuf> {
    let usable = path.to_str().is_some_and(|text| !text.contains(char::is_control));
    let Some(whole) = env::absolute(path).filter(|_| usable) else {
        return Err(refusal(format!("{origin} {path:?} is not a usable path"), "give a path in UTF-8, on one line"));
    };
    let mut tidy = PathBuf::new();
    for part in whole.components() {
        if part == Component::ParentDir { _ = tidy.pop() } else { tidy.push(part) }
    }
    Ok(tidy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_master_is_written_as_salt_can_read_it() {
        for (given, written) in [
            ("salt", "salt"),
            ("a.example.com:4507", "a.example.com:4507"),
            ("::1", "::1"),
            ("[::1]", "::1"),
            ("[::1]:4506", "[::1]:4506"),
        ] {
            assert_eq!(master(given).unwrap(), written);
        }
        for given in ["", "a,b", "a b", "a:0", "a:b", "a:", "[::1]x", "[a]", "tcp://a", "a\nid: x", "1:2:3"] {
            assert!(master(given).is_err(), "{given}");
        }
    }

    #[test]
    fn an_id_that_salt_would_misread_is_refused() {
        for given in ["", "a/b", "a\\b", "a\nb", "a\r", " a", "..", &"a".repeat(256)] {
            assert!(id(given, "-i").is_err(), "{given}");
        }
        assert_eq!(id("東京 1", "-i").unwrap(), "東京 1");
    }

    #[test]
    fn a_mirrors_login_is_kept_out_of_its_address() {
        let repository = mirror("me:p%40ss@mirror.example.com:8443/salt/").unwrap();
        assert_eq!(repository.base, "https://mirror.example.com:8443/salt");
        assert_eq!(repository.login.unwrap().password.expose(), "p@ss");
    }

    #[test]
    fn no_part_of_a_mirrors_address_can_add_a_line_to_a_file() {
        for given in ["mirror\nTrusted: yes", "me:x%0Agpgcheck=0@mirror", "me%0D:x@mirror", "me:x\ny@mirror"] {
            assert!(mirror(given).is_err(), "{given}");
        }
    }
}
