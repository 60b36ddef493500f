//! Whether any master's port answers. Nothing is sent.

use std::sync::mpsc;

use super::{Address, REACH_LIMIT};
use crate::os::clock::Stopwatch;
use crate::os::net;

/// Threads, since a resolver takes no time limit.
pub fn try_connect(masters: &[Address]) -> Option<String> {
    let (sender, answers) = mpsc::channel();
    for (host, port) in masters.iter().cloned() {
        let sender = sender.clone();
        std::thread::spawn(move || {
            let Ok(places) = net::resolve(&host, port) else {
                return sender.send(Err(format!("the name {host} does not resolve")));
            };
            let outcome = net::try_connect(&places, REACH_LIMIT * 2);
            sender.send(outcome.map_err(|error| format!("{host} does not answer on port {port}: {}", error.kind())))
        });
    }
    let (start, mut causes) = (Stopwatch::start(), Vec::new());
    while causes.len() < masters.len() {
        match answers.recv_timeout(REACH_LIMIT.saturating_sub(start.elapsed())) {
            Ok(answer) => causes.push(answer.err()?),
            Err(_) => break,
        }
    }
    let silent = masters.iter().filter(|(host, _)| !causes.iter().any(|cause| cause.contains(host)));
    let silent: Vec<String> =
        silent.map(|(host, port)| format!("{host} does not resolve, or does not answer on port {port}")).collect();
    Some([causes, silent].concat().join("; "))
}
