//! Real old releases of Salt, more real tools, and hosts that lack what a cloud image has.

mod bare_hosts;
mod differential;
mod hardened;
mod history;
mod managers;
mod old_salt;
mod origins;
mod pins;
mod proxies;
mod selinux;
