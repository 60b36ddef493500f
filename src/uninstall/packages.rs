//! Which packages an uninstall removes, and why the others stay.

use std::collections::BTreeMap;

use crate::base::text::listing;
use crate::host::Host;
use crate::model::receipt::Fact;
use crate::packages::ownership::{Names, Records};

pub struct Packages {
    /// Salt's own, with those of ours that depend on them.
    pub with_salt: Vec<String>,
    /// The other installed ones. The package manager has the last word on whether they are needed.
    pub others: Vec<String>,
    /// No longer installed, though their configuration may be.
    pub gone: Vec<String>,
    /// A package of Salt's will still be installed.
    pub salt_stays: bool,
    /// Someone else has installed a package of Salt's that was once ours.
    pub salt_was_retaken: bool,
    pub facts: Vec<Fact>,
    pub notices: Vec<String>,
}

impl Packages {
    pub fn of(host: &Host, records: &Records) -> Self {
        let claims = host.claims(records, false);
        let is_installed = |name: &String| host.packages.contains_key(name);
        let (mut leaving, gone): (Names, Names) = claims.ours.into_iter().partition(is_installed);
        let on_hold: Vec<String> = leaving.extract_if(.., |name| records.on_hold.contains(name)).collect();
        let mut needed = records.still_needed(&leaving, &host.packages);
        leaving.retain(|name| !needed.contains_key(name));
        // This holds also where the package manager does not tell us what needs what.
        let staying_part = host.packages.keys().find(|name| is_salts(host, name) && !leaving.contains(*name));
        let base = host.salt.as_ref().and_then(|salt| salt.names).map(|names| &names.base);
        if let Some((part, base)) = staying_part.zip(base)
            && leaving.remove(base)
        {
            needed.insert(base.clone(), part.clone());
        }

        let goes_with_salt = |name: &String| {
            let dependencies = records.with_dependencies(&Names::from([name.clone()]), &host.packages);
            dependencies.iter().any(|name| is_salts(host, name) && leaving.contains(name))
        };
        let (with_salt, others) = leaving.iter().cloned().partition(goes_with_salt);

        let retaken: Vec<_> = claims.given_up.iter().filter(|name| is_installed(name)).collect();
        let mut notices = Vec::from_iter(stay(&retaken, "someone else has installed", "since we did"));
        notices.extend(stay(&on_hold, "someone has put", "on hold"));
        let strangers: Vec<_> = claims.strangers.difference(&claims.given_up).collect();
        notices.extend(stay(&strangers, "nothing shows that our interrupted install brought", ""));
        let mut by_user: BTreeMap<&String, Vec<&String>> = BTreeMap::new();
        needed.iter().for_each(|(name, user)| by_user.entry(user).or_default().push(name));
        notices.extend(by_user.iter().filter_map(|(user, names)| stay(names, &format!("{user} needs"), "")));
        Self {
            with_salt,
            others,
            gone: gone.into_iter().collect(),
            salt_stays: staying_part.is_some(),
            salt_was_retaken: claims.given_up.iter().any(|name| is_salts(host, name)),
            facts: claims.facts,
            notices,
        }
    }
}

pub fn is_salts(host: &Host, name: &str) -> bool {
    let distro = host.system.distro;
    [&distro.vendor_packages, &distro.distro_packages].into_iter().flatten().any(|names| names.includes(name))
}

/// Such as "a and b stay: c needs them". `before` and `after` stand around the pronoun.
pub fn stay(names: &[impl ToString], before: &str, after: &str) -> Option<String> {
    let (verb, pronoun) = if names.len() == 1 { ("stays", "it") } else { ("stay", "them") };
    let sentence = format!("{} {verb}: {before} {pronoun} {after}", listing(names.iter().map(ToString::to_string)));
    (!names.is_empty()).then(|| sentence.trim_end().into())
}
