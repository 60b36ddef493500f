//! Users of the host. `id` is asked, since a static program cannot load the host's directory services.

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::Result;

use crate::model::command::Command;
use crate::os::probe;

/// For a run that needs `we_are_root`: what is wrong, and what to do.
pub const NEEDS_ROOT: (&str, &str) = ("this needs root", "run it with sudo; --dry-run and --prefix need no root");

#[derive(Clone, Copy)]
pub struct Account {
    pub user: u32,
    pub group: u32,
}

thread_local! {
    /// Only users that exist are remembered, since a package may add one of the others.
    static KNOWN: RefCell<HashMap<String, Account>> = RefCell::new([("root".into(), Account { user: 0, group: 0 })].into());
}

impl Account {
    /// `None` if there is no such user.
    pub fn named(name: &str) -> Result<Option<Self>> {
        if let Some(account) = KNOWN.with_borrow(|known| known.get(name).copied()) {
            return Ok(Some(account));
        }
        let ask =
            |option| anyhow::Ok(probe::run(Command::new("id").args([option, "--", name]))?.stdout.trim().parse().ok());
        let account = ask("-u")?.zip(ask("-g")?).map(|(user, group)| Self { user, group });
        KNOWN.with_borrow_mut(|known| known.extend(account.map(|account| (name.into(), account))));
        Ok(account)
    }
}

/// For a user with no name, as in some containers, this is the number.
pub fn our_name() -> Result<String> {
    Ok(probe::run(Command::new("id").arg("-un"))?.stdout.trim().into())
}

pub fn we_are_root() -> bool {
    nix::unistd::geteuid().is_root()
}
