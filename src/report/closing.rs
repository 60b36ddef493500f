//! The words for how a minion stands with its master, and for what to do next.

use super::Report;
use crate::base::problem::Problem;
use crate::base::problem::Status;
use crate::base::shell::quote;
use crate::base::text::listing;
use crate::host::Host;
use crate::host::link;
use crate::host::link::Link;
use crate::model::daemon::Daemon;
use crate::model::request::Request;
use crate::plan::Finish;

/// What holds, and the next step if there is one.
pub fn describe(link: &Link, host: &Host) -> (String, Option<String>) {
    let settings = host.settings(Daemon::Minion);
    let (masters, id) = (listing(settings.masters()), quote(&settings.id().unwrap_or_else(|| "ID".into())));
    let salt_key = host.layout.command_name("salt-key");
    let own_command = |arguments: &str| host.layout.own_command(arguments);
    let log = host.log_of(Daemon::Minion);
    let (state, next) = match link {
        Link::Accepted => return (format!("The key is accepted: the minion has joined {masters}"), None),
        Link::Masterless => return ("The minion is masterless; apply states with salt-call --local".into(), None),
        Link::Pending => (
            format!("The key is pending on {masters}"),
            format!("on {masters}, compare the fingerprint that `{salt_key} -f {id}` shows, then: {salt_key} -a {id}"),
        ),
        Link::Rejected => (
            format!("The key was refused by {masters}: it is rejected, or denied because another key has this id"),
            format!(
                "on {masters}, see `{salt_key} -L` and clear the id with `{salt_key} -d {id}`; then run this again"
            ),
        ),
        Link::Denied => (
            format!("The key was denied by {masters}, which has another key for this id"),
            format!("choose another id, or clear this one with `{salt_key} -d {id}`; then run this again"),
        ),
        Link::Untrusted(why) => (
            format!("The minion does not trust {masters}: the master's key {why}"),
            match link::translated_finger(host) {
                Some(wanted) => format!(
                    "it is the right key, but master_finger has the form that Salt 3008's salt-key prints, which no \
                     minion takes: run `{}`",
                    own_command(&format!("-C --master-finger {wanted}"))
                ),
                None => "if it is the right master, run again with --master-finger and the fingerprint from its \
                         `salt-key -F master`"
                    .into(),
            },
        ),
        Link::Unreachable(cause) => (
            format!("The master cannot be reached: {cause}"),
            "check its address, and that its ports (4505 and 4506) are open; the minion keeps trying".into(),
        ),
        Link::Stopped => (
            "The minion is not running".into(),
            format!("start it with `{}`; its log is {}", own_command("-C"), log.display()),
        ),
        Link::Unknown => (
            format!("The minion has had no answer from {masters} yet"),
            format!(
                "run `{}`, or see {}; if the key is pending, on {masters}: {salt_key} -a {id}",
                own_command("status --wait"),
                log.display()
            ),
        ),
    };
    (state, Some(next))
}

pub fn not_joined(link: &Link, host: &Host) -> Problem {
    let (state, next) = describe(link, host);
    Problem { message: state.replacen("The", "the", 1), hint: next, status: Status::NotJoined }
}

/// The first of an install's last lines: what runs, as whom, and with which key.
pub fn say_what_runs(
    host: &Host,
    request: &Request,
    finish: &Finish,
    link: Option<&Link>,
    changed: bool,
    report: &mut Report,
) {
    let Some(version) = host.salt.as_ref().map(|salt| salt.plain_version()) else { return };
    let id = host.settings(Daemon::Minion).id().filter(|_| request.wants(Daemon::Minion));
    let as_id = id.as_ref().map(|id| format!(" as {id}")).unwrap_or_default();
    let took = format!("({}{})", report.elapsed(), if changed { "" } else { "; nothing had to change" });
    let mut running = finish.running.clone();
    running.sort_by_key(|daemon| *daemon == Daemon::Minion);
    let names = listing(running.iter().map(|daemon| daemon.program()));
    report.say(&match running.len() {
        0 => format!("Salt {version} is installed{as_id} {took}"),
        1 => format!("{names} {version} is running{as_id} {took}"),
        _ => format!("{names} {version} are running{as_id} {took}"),
    });
    if finish.restart_put_off {
        report.say("The minion is running this job, and will restart when the job has returned");
    }
    if let Some(fingerprint) = link::fingerprint(host).filter(|_| id.is_some()) {
        report.say(&format!("Key fingerprint: {fingerprint}"));
    }
    if let Some(whole) = link::whole_fingerprint(host).filter(|_| id.is_some() && link != Some(&Link::Accepted)) {
        report.say(&format!("As the salt-key of Salt 3008 prints it: {whole}"));
    }
}
