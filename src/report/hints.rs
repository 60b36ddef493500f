//! Remedies for causes that any step can meet, told by the words in which tools and the system name them.

use crate::base::problem::Problem;

const FULL_DISK: &str = "a disk is full: free some space, then run the same command again";
const CLOCK: &str = "this host's clock is probably wrong: set it, then run the same command again";
const CERTIFICATE: &str = "the server's certificate is not trusted: add its CA to this host's store, or use -I, which still checks signatures";
const SIGNATURE: &str =
    "the repository is not signed by the key that we trust; for a mirror that signs it anew, give --repo-key";
const LOGIN: &str =
    "the server wants a login: put one in /etc/apt/auth.conf.d or ~/.netrc, or give -R USER:PASSWORD@HOST/PATH";
const PROXY: &str = "check the proxy's address and login in -H or https_proxy";
const SERVER: &str = "the server is failing: run the same command again later, or use a mirror with -R";
const NETWORK: &str =
    "check this host's DNS and network, and the address; behind a proxy give -H, and with no network use --bundle";
const TRANSFER: &str = "the download stalled or was cut short: check the network, then run the same command again";
const PYTHON: &str = "install Python 3 with its venv module, or name another with -x";

const NEWER_PYTHON: &str =
    "install a newer Python and name it with -x, or use the type `tarball`, which brings its own";
const COMPILER: &str =
    "pip has to compile a package: install a C compiler and Python's headers (on Debian, gcc and python3-dev)";
const CANNOT_RUN: &str = "if that file system is mounted noexec, mount it with exec, or choose another with --prefix";

/// The first that fits counts. An error quotes package names, addresses and checksums, so a phrase must fit none.
const REMEDIES: &[(&[&str], &str)] = &[
    (
        &["No space left", "enough free space", "disk full", "quota exceeded", "more space needed", "more space on"],
        FULL_DISK,
    ),
    (&["Read-only file system"], "that file system is read-only: make it writable, or use --prefix"),
    (
        &[
            "not valid yet",
            "not yet valid",
            "certificate expired",
            "expired certificate",
            "is expired",
            "has expired",
            "Not live until",
        ],
        CLOCK,
    ),
    (&["cannot be run on this host", "/bin/python3: Permission denied"], CANNOT_RUN),
    (&["Salt needs Python"], NEWER_PYTHON),
    (&["Python.h", "Failed building wheel for timelib"], COMPILER),
    (
        &[
            "peer certificate",
            "ertificate verification failed",
            "certificate verify failed",
            "SSL certificate",
            "certificate is NOT trusted",
            "certificate signer not trusted",
        ],
        CERTIFICATE,
    ),
    (&["NO_PUBKEY", "is not signed", "BADSIG", "Missing key", "GPG check FAILED"], SIGNATURE),
    (
        &[
            " Proxy Authentication",
            "status 407",
            "code: 407",
            "response 407",
            "code 407",
            "error: 407",
            "CONNECT proxy",
            "Invalid response from proxy",
        ],
        PROXY,
    ),
    (&["  401  ", "status 401", "code: 401", "error: 401", "Unauthorized"], LOGIN),
    (&["answered with status 5", "  500  ", "  502  ", "  503  ", "  504  ", "Status code: 50"], SERVER),
    (
        &[
            "Could not resolve",
            "failure resolving",
            "does not resolve",
            "onnection refused",
            "Could not connect",
            "is unreachable",
        ],
        NETWORK,
    ),
    (
        &["(from versions: none)"],
        "pip found no such name, or could not read its index: check the name, the network, --pip-index and -H",
    ),
    (
        &[
            " stalled",
            "cut short",
            "onnection timed out",
            "Operation timed out",
            "Read timed out",
            " seconds (",
            "Connection failed",
            "Error reading from server",
            "unexpected size",
        ],
        TRANSFER,
    ),
    (&["partial upgrade", "failed retrieving file"], "Arch is upgraded as a whole: run the same command again with -U"),
    (&["Hash Sum mismatch"], "a file is not the one that the signed index names: check the mirror"),
    (
        &["Unable to locate package", "No match for argument", "' was not found", "no installation candidate"],
        "check the names and versions given to -p; with -r or -b, the host's own sources must offer Salt",
    ),
    (&["run with superuser privileges"], "dnf 4 downloads packages only for root: run the same command with sudo"),
    (&["Held packages were changed"], "someone has put a package on hold: see `apt-mark showhold`, and unhold it"),
    (&["No matching distribution"], "check the package's name and version, and --pip-index"),
    (&["invalid reference", "reference is not a tree"], "name a branch, a tag or a commit that the repository has"),
    (&["ensurepip", "No module named venv"], PYTHON),
    (&["Permission denied"], "run as root, or choose a folder that this user may write"),
];

pub fn for_error(error: &anyhow::Error) -> Option<String> {
    let words = format!("{error:#}");
    let known = || {
        REMEDIES
            .iter()
            .find(|(signs, _)| signs.iter().any(|sign| words.contains(sign)))
            .map(|(_, remedy)| remedy.to_string())
    };
    Problem::within(error).and_then(|problem| problem.hint.clone()).or_else(known)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hint(words: &str) -> Option<String> {
        for_error(&anyhow::anyhow!("{words}"))
    }

    #[test]
    fn a_name_or_a_number_that_only_looks_like_a_cause_gets_no_hint() {
        for words in [
            "dpkg: error processing package ca-certificates (--configure):",
            "could not open /etc/ssl/certs/ca-certificates.crt",
            "unexpected checksum 9f407ab401 of salt-3008.407.tar.xz",
            "Get:407 http://example.com/debian hello [407 kB]",
            "`zypper install hello` exited with status 5",
            "hello-1.noarch   50% |   1.3 KiB/s | 401   B",
            "`systemctl start salt-minion` timed out after 180 seconds",
        ] {
            assert_eq!(hint(words), None, "{words}");
        }
    }

    #[test]
    fn each_tools_words_for_a_cause_get_its_hint() {
        for (words, remedy) in [
            ("io: invalid peer certificate: UnknownIssuer", CERTIFICATE),
            ("Certificate verification failed: The certificate is NOT trusted.", CERTIFICATE),
            ("Curl error (60): SSL peer certificate or SSH remote key was not OK", CERTIFICATE),
            ("fatal: unable to access: server certificate verification failed. CAfile: none", CERTIFICATE),
            ("[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed", CERTIFICATE),
            ("Failed to fetch http://example.com/x  407  Proxy Authentication Required", PROXY),
            ("fatal: unable to access: CONNECT tunnel failed, response 407", PROXY),
            ("Status code: 401 for https://example.com/repodata/repomd.xml", LOGIN),
            ("Failed to fetch http://example.com/x  503  Service Unavailable", SERVER),
            ("https://example.com/x: timed out after 20 seconds (receive response)", TRANSFER),
        ] {
            assert_eq!(hint(words).as_deref(), Some(remedy), "{words}");
        }
    }
}
