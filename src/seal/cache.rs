//! What the minion has cached. `cachedir` may name a folder that holds other things too.

use std::path::Path;

use crate::host::Host;
use crate::host::ownership::{Sweep, Verdict};
use crate::model::access::Access;
use crate::model::daemon::Daemon;

/// The names that a minion uses at the top of its cache, besides those of `is_salts`.
const NAMES: &str = "accumulator archive_hash context datastore extmods extrn_files file_lists gitfs job_queue \
    localfiles minion_jobs minion_queue.lock module_refresh pillar_cache pkg_refresh proc state_pause state_queue \
    state_queue.lock";

pub fn sweep(host: &Host) -> Sweep {
    let cache = host.settings(Daemon::Minion).cache();
    let is_salts_alone = cache == host.layout.at("/var/cache/salt/minion");
    let mut sweep = host.sweep(&cache, |path| match path {
        _ if is_salts_alone || is_salts(host, &cache, path) => Verdict::Goes,
        _ if path == Path::new("files") || path == Path::new("roots") => Verdict::Mixed,
        _ => Verdict::Stays,
    });
    // The folder stays, with its owner and its mode.
    if sweep.removed == [cache.clone()] {
        sweep.removed = host.disk.list(&cache);
    }
    sweep.left.retain(|path| *path != cache);
    sweep
}

fn is_salts(host: &Host, cache: &Path, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match path.parent().and_then(Path::to_str) {
        // A state tree has `files` too. Salt's holds a folder for each environment, closed to other users.
        Some("files") => {
            host.disk.is_folder(&cache.join(path)) && host.disk.has_access(&cache.join(path), Access::Owner)
        }
        Some("roots") => name == "hash" || name == "mtime_map",
        _ => {
            NAMES.split(' ').any(|known| known == name)
                || name.ends_with(".cache.p")
                || name == "sls.p"
                || name == "req_state.p"
        }
    }
}
