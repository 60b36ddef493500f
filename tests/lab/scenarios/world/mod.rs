//! Real old releases of Salt, more real tools, and hosts that lack what a cloud image has.

mod bare_hosts;
mod history;
mod managers;
mod old_salt;
mod pins;
mod proxies;
