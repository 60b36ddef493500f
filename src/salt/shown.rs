//! Which of Salt's settings may be shown. Any name can hold a password, so a value is hidden unless it is listed here.

use serde_json::Value;

const HARMLESS: &str = "id append_domain master master_type master_finger syndic_master user interface root_dir \
    conf_file pki_dir cachedir sock_dir pidfile extension_modules include default_include ipc_mode transport \
    log_file log_level log_level_logfile log_granular_levels hash_type encryption_algorithm signing_algorithm \
    publish_signing_algorithm file_client file_roots pillar_roots fileserver_backend saltenv pillarenv environment \
    state_top state_output output renderer startup_states sls_list top_file grains_dirs module_dirs engines_dirs \
    auth_events_autosign_grains pillar_source_merging_strategy top_file_merging_strategy minimum_auth_version \
    key_type";

/// A number under a name that ends in one of these words is a port, a time or a count.
const NUMBERS: &str = "port timeout interval time ttl wait tries threads size keysize max seconds delay splay hwm";

/// `setting` is the name at the top of the file, under which `value` stands at any depth.
pub fn may_be_shown(setting: &str, value: &Value) -> bool {
    let is_listed = |list: &str, word: &str| list.split_whitespace().any(|listed| listed == word);
    // One in quotes is a mistake that the reader should be able to see.
    let is_number = value.is_number() || value.as_str().is_some_and(|text| text.parse::<u16>().is_ok());
    match value {
        Value::Null | Value::Bool(_) => true,
        _ if is_number && setting.rsplit(['_', '.']).next().is_some_and(|word| is_listed(NUMBERS, word)) => true,
        _ => is_listed(HARMLESS, setting),
    }
}
