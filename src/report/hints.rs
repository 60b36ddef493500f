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

/// The first that fits counts.
const REMEDIES: &[(&[&str], &str)] = &[
    (&["No space left", "enough free space", "disk full", "quota exceeded", "more space"], FULL_DISK),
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
    (&["certificate"], CERTIFICATE),
    (&["NO_PUBKEY", "is not signed", "BADSIG", "Missing key", "GPG check FAILED"], SIGNATURE),
    (&["407", "CONNECT proxy", "Invalid response from proxy"], PROXY),
    (&["401  ", "status 401", "Unauthorized"], LOGIN),
    (&["status 5", "  50"], SERVER),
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
        &[" stalled", "cut short", "timed out", "Connection failed", "Error reading from server", "unexpected size"],
        TRANSFER,
    ),
    (&["Hash Sum mismatch"], "a file is not the one that the signed index names: check the mirror"),
    (
        &["Unable to locate package", "No match for argument", "' was not found", "no installation candidate"],
        "check the names and versions given to -p; with -r or -b, the host's own sources must offer Salt",
    ),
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
