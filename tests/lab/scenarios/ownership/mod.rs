//! What is removed is what is still ours, by the host's word and not only the receipt's.

mod apt;
mod archive;
mod planted;
mod rpm;
mod secrets;

use crate::harness::Host;

pub(super) const PLANT: &str = include_str!("plant.sh");
const STATE: &str = "/var/lib/minion-bootstrap";
const WITH_LOGIN: &str = "-R lab:s3cret@mirror/login/slim";

/// The modes of the files that hold the mirror's password.
fn modes_with_password(host: &Host) -> Vec<String> {
    host.lines(&format!("grep -rls s3cret /etc /var/log {STATE} | xargs -r stat -c %a | sort -u"))
}
