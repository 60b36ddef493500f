//! The `BS_*` variables of `bootstrap-salt.sh`. A flag always wins over its variable, and that over a settings file.

use std::path::PathBuf;

use super::flags::{Common, Install};
use crate::base::network::PROXY_VARIABLES;
use crate::base::text::listing;
use crate::model::request::Request;
use crate::os::env::variable;

pub fn path(name: &str) -> Option<PathBuf> {
    variable(name).map(PathBuf::from)
}

fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "true", "yes"].contains(&value.to_lowercase().as_str()))
}

/// Whether a variable speaks for the option of this long name, even if only to switch it off.
pub fn overrule(option: &str) -> bool {
    let name = match option {
        "debug" => "BS_ECHO_DEBUG",
        "no-color" => "BS_COLORS",
        "keep-files" => "BS_KEEP_TEMP_FILES",
        "force" => "BS_FORCE_OVERWRITE",
        "upgrade" => "BS_UPGRADE_SYS",
        "insecure" => "BS_INSECURE_DL",
        "allow-pip" => "BS_PIP_ALLOWED",
        "pip-all" => "BS_PIP_ALL",
        "virtualenv" => "BS_VIRTUALENV_DIR",
        "tmp-dir" => "BS_TMP_DIR",
        "master-address" => "BS_SALT_MASTER_ADDRESS",
        "http-proxy" => {
            let mut request = Request::default();
            fill_request(&mut request);
            return request.network.proxy.is_some();
        }
        _ => return false,
    };
    variable(name).is_some()
}

pub fn fill_common(common: &mut Common) {
    common.debug |= is_on("BS_ECHO_DEBUG");
    let few_colors = variable("BS_COLORS").is_some_and(|count| count.parse::<i64>().is_ok_and(|count| count <= 2));
    common.no_color |= few_colors || variable("NO_COLOR").is_some();
}

pub fn fill_flags(flags: &mut Install) {
    flags.configuration.keep_files |= is_on("BS_KEEP_TEMP_FILES");
    flags.configuration.force |= is_on("BS_FORCE_OVERWRITE");
    flags.parts.upgrade |= is_on("BS_UPGRADE_SYS");
    flags.repository.insecure |= is_on("BS_INSECURE_DL");
    flags.retired.allow_pip |= is_on("BS_PIP_ALLOWED");
    flags.retired.pip_all |= is_on("BS_PIP_ALL");
    flags.building.virtualenv = flags.building.virtualenv.take().or(path("BS_VIRTUALENV_DIR"));
    flags.repository.tmp_dir = flags.repository.tmp_dir.take().or(path("BS_TMP_DIR"));
    if flags.configuration.masters.is_empty() {
        flags.configuration.masters.extend(variable("BS_SALT_MASTER_ADDRESS"));
    }
}

/// The variables that have no flag.
pub fn fill_request(request: &mut Request) {
    let either_case = |name: &'static str| Some((name, variable(name).or_else(|| variable(&name.to_uppercase()))?));
    request.network.proxy_variables = PROXY_VARIABLES.into_iter().filter_map(either_case).collect();
    request.config_dir = path("BS_SALT_ETC_DIR");
    request.cache_dir = path("BS_SALT_CACHE_DIR");
    request.git.checkout = path("BS_SALT_GIT_CHECKOUT_DIR");
    request.prefer_binaries = is_on("BS_GENTOO_USE_BINHOST");
    for name in ["BS_GPG_ARGS", "BS_EPEL_REPO"].into_iter().filter(|name| variable(name).is_some()) {
        request.notices.push(format!("{name} has no effect"));
    }
    for name in ["BS_CURL_ARGS", "BS_WGET_ARGS", "BS_FETCH_ARGS"] {
        let ignored =
            variable(name).map(|arguments| take_downloader_arguments(&arguments, request)).unwrap_or_default();
        if !ignored.is_empty() {
            request.notices.push(format!("{name}: ignoring {}; only a CA file and a proxy count", listing(ignored)));
        }
    }
}

/// Returns the names of the options that were not taken. Their values may be secret.
fn take_downloader_arguments(arguments: &str, request: &mut Request) -> Vec<String> {
    let Some(words) = shlex::split(arguments) else { return vec!["all of it, for a quote is not closed".into()] };
    let mut words = words.iter().map(String::as_str);
    let (mut ignored, mut proxy, mut proxy_user) = (Vec::new(), None, None);
    while let Some(word) = words.next() {
        let (option, glued) = match word.strip_prefix("--") {
            Some(_) => word.split_once('=').unwrap_or((word, "")),
            None if word.starts_with('-') => word.split_at(word.ceil_char_boundary(2)),
            None => continue,
        };
        let mut value = || if glued.is_empty() { words.next() } else { Some(glued) };
        match option {
            "--cacert" | "--ca-certificate" | "--ca-cert" => request.network.ca_file = value().map(PathBuf::from),
            "-x" | "--proxy" => proxy = value(),
            "--proxy-user" => proxy_user = value(),
            "-e" | "--execute" => match value().and_then(|command| command.split_once('=')) {
                Some(("http_proxy" | "https_proxy", url)) => proxy = Some(url),
                Some(("use_proxy", _)) => (),
                _ => ignored.push(option.into()),
            },
            _ => ignored.push(option.into()),
        }
    }
    if let Some(proxy) = proxy.filter(|_| request.network.proxy.is_none()) {
        let (scheme, rest) = proxy.split_once("://").unwrap_or(("http", proxy));
        let login = proxy_user.map(|login| format!("{login}@")).unwrap_or_default();
        request.network.proxy = Some(format!("{scheme}://{login}{rest}"));
    }
    ignored
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ca_file_and_the_proxy_are_taken_and_the_rest_is_named_without_its_values() {
        let mut request = Request::default();
        let arguments = "-uadmin:secret --cacert '/my ca.pem' -x proxy:3128 --proxy-user=a:b --retry 3";
        assert_eq!(take_downloader_arguments(arguments, &mut request), ["-u", "--retry"]);
        assert_eq!(request.network.ca_file.unwrap(), PathBuf::from("/my ca.pem"));
        assert_eq!(request.network.proxy.unwrap(), "http://a:b@proxy:3128");
    }
}
