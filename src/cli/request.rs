//! Turns flags and variables into a validated `Request`. Whatever is refused here leaves the host untouched.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::flags::{Building, Common, Install, Upgrade};
use super::{bundle, combinations, inputs, joining, requirements, set, settings, values, variables, words};
use crate::base::openpgp::Keyring;
use crate::base::problem::refusal;
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::guard::{self, Guard, GuardKind};
use crate::model::request::{Goal, Request};
use crate::model::source::{InstalledForm, Origin, RequestedType};
use crate::model::version::Wanted;
use crate::os::{files, input};
use crate::report::Report;
use crate::salt::{Settings, yaml};

/// `observe` is called only if the flags leave something for the host to tell.
pub fn of_install(
    mut flags: Install,
    common: &Common,
    observe: impl Fn() -> Result<Host>,
    report: &mut Report,
) -> Result<Request> {
    variables::fill_flags(&mut flags);
    let mut kept_type = None;
    if flags.from_file.version_alone.is_some() {
        kept_type = installed_type(&observe()?);
    }
    if let Some(kind) = kept_type {
        flags.words = [kind.name().into()].into_iter().chain(flags.from_file.version_alone.take()).collect();
    }
    let goal = if flags.configuration.config_only { Goal::LeaveAlone } else { Goal::Install };
    let request = parse(&flags, goal, kept_type, common, report)?;
    Ok(if request.switch_source { with_present_roles(request, &observe()?) } else { request })
}

/// The host keeps its roles and its source.
pub fn of_upgrade(flags: Upgrade, common: &Common, host: &Host, report: &mut Report) -> Result<Request> {
    let kind = installed_type(host)
        .ok_or_else(|| refusal("there is no Salt to upgrade", "install it first: leave the word `upgrade` out"))?;
    let request = of_upgrade_from(kind, flags, common, report)?;
    if (request.guard.is_some() || request.wait.is_some()) && !host.state(Daemon::Minion).running {
        return Err(refusal("there is no running minion for a master to accept", "leave --wait and the guard out"));
    }
    Ok(if request.switch_source { with_present_roles(request, host) } else { request })
}

/// For hosts that we cannot look at. Anything but a version is taken for a git ref.
pub fn of_upgrade_elsewhere(flags: Upgrade, common: &Common, report: &mut Report) -> Result<Request> {
    let is_ref = flags.version.as_ref().is_some_and(|word| word != "latest" && Wanted::parse(word).is_none());
    of_upgrade_from(if is_ref { RequestedType::Git } else { RequestedType::Stable }, flags, common, report)
}

fn of_upgrade_from(kind: RequestedType, flags: Upgrade, common: &Common, report: &mut Report) -> Result<Request> {
    let Upgrade { version, daemons, repository, building } = flags;
    if daemons.no_enable {
        return Err(refusal(
            "`upgrade` leaves what starts at boot as it is",
            "leave --no-enable out; -X restarts nothing",
        ));
    }
    let words = [kind.name().to_string()].into_iter().chain(version).collect();
    let mut flags = Install { words, daemons, repository, building, ..Install::default() };
    variables::fill_flags(&mut flags);
    // BS_UPGRADE_SYS and BS_SALT_MASTER_ADDRESS may still be set from the install.
    (flags.parts, flags.configuration.masters) = Default::default();
    parse(&flags, Goal::Upgrade, Some(kind), common, report)
}

pub fn of_bundle(mut flags: Install, common: &Common, report: &mut Report) -> Result<Request> {
    variables::fill_flags(&mut flags);
    parse(&flags, Goal::Install, None, common, report)
}

/// The type that keeps the host's Salt with its source.
fn installed_type(host: &Host) -> Option<RequestedType> {
    // A run that was cut off in the middle of the swap has left only the receipt's word on the form.
    let recorded = host.receipt.unpackaged.as_ref().map(|salt| salt.form).filter(|_| host.receipt.unfinished);
    Some(match (host.salt.as_ref().map(|salt| salt.form).or(recorded)?, &host.salt) {
        (InstalledForm::Packages, Some(salt)) if salt.home.is_none() && !host.receipt.unfinished => {
            RequestedType::Distro
        }
        (InstalledForm::Packages, _) => RequestedType::Stable,
        (InstalledForm::Tarball, _) => RequestedType::Tarball,
        (InstalledForm::Pip, _) => RequestedType::Pip,
        (InstalledForm::Git, _) => RequestedType::Git,
    })
}

/// In a switch, the daemons and tools that the host has come along, whether or not the command names them.
fn with_present_roles(request: Request, host: &Host) -> Request {
    let present = Daemon::ALL.into_iter().filter(|daemon| host.state(*daemon).running || host.state(*daemon).enabled);
    Request {
        daemons: request.daemons.iter().copied().chain(present).collect(),
        cloud: request.cloud || host.packages.contains_key("salt-cloud"),
        ssh: request.ssh || host.packages.contains_key("salt-ssh"),
        ..request
    }
}

/// `kept_type` is the type in `flags`, if the host has supplied it and not the caller.
fn parse(
    flags: &Install,
    goal: Goal,
    kept_type: Option<RequestedType>,
    common: &Common,
    report: &mut Report,
) -> Result<Request> {
    let mut request =
        checked(flags, goal, common, report).map_err(|error| settings::with_lines(error, &flags.from_file))?;
    if kept_type == Some(RequestedType::Git) {
        // With no type named, a run keeps the repository and the ref of the one before.
        request.kind = None;
    }
    let proxies = request.network.variables().into_iter().map(|(_, proxy)| proxy);
    for url in
        proxies.chain(request.pip_index.clone()).chain(request.extra_pip_indexes.clone()).chain(request.git.url.clone())
    {
        report.secrets.add_password_of(&url);
    }
    request.mirror.iter().flat_map(|mirror| &mirror.login).for_each(|login| report.secrets.add(&login.password));
    inputs::download(&mut request, common.dry_run, report)?;
    request.digest = format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(&request));
    Ok(request)
}

fn checked(flags: &Install, goal: Goal, common: &Common, report: &mut Report) -> Result<Request> {
    let mut request = Request { goal, was_left_by_job: common.after_job.is_some(), ..Request::default() };
    take_parts(flags, &mut request)?;
    // Before the words: JSON that a shell has split leaves stray ones, and its own message is the helpful one.
    take_configuration(flags, &mut request)?;
    set::take(&flags.configuration, &mut request)?;
    joining::take(flags, &mut request)?;
    words::take(&flags.words, &mut request)?;
    if let Some(version) = &flags.from_file.version_alone {
        // The host has no Salt, so this is `stable` as when no type is named, unless a bundle says otherwise.
        words::take(&[RequestedType::Stable.name().into(), version.clone()], &mut request)
            .with_context(|| settings::unusable(&flags.from_file, "version"))?;
        request.kind = None;
    }
    take_source(flags, &mut request)?;
    variables::fill_request(&mut request);
    check_paths_and_network(&mut request)?;
    flags.repository.bundle.as_deref().map_or(Ok(()), |given| bundle::take(given, &mut request, report))?;
    // After the bundle, which says whether Salt is built.
    take_building(&flags.building, &mut request)?;
    combinations::refuse_clashes(flags, common, &request)?;
    combinations::note_what_has_no_effect(flags, &mut request);
    Ok(request)
}

fn take_parts(flags: &Install, request: &mut Request) -> Result<()> {
    let Install { parts, daemons, .. } = flags;
    let asked = [
        (Daemon::Minion, !parts.no_minion && request.goal != Goal::Upgrade),
        (Daemon::Master, parts.master || parts.quickstart),
        (Daemon::Syndic, parts.syndic),
        (Daemon::Api, parts.api),
        (Daemon::Proxy, parts.proxy_minion),
    ];
    request.daemons = asked.into_iter().filter_map(|(daemon, asked)| asked.then_some(daemon)).collect();
    (request.cloud, request.ssh, request.quickstart, request.upgrades_system) =
        (parts.cloud, parts.ssh, parts.quickstart, parts.upgrade);
    // The script split these at spaces, and people rely on it.
    let packages = parts.packages.iter().flat_map(|names| names.split_whitespace());
    request.packages = packages.map(|name| values::operand(name, "-p")).collect::<Result<_>>()?;
    request.no_start = daemons.no_start || daemons.no_enable;
    (request.guard, request.unguarded) = (named_guard(flags)?, daemons.unguarded);
    request.change_id = daemons.change_id.as_deref().map(guard::checked_id).transpose()?;
    request.switch_source = flags.repository.switch_source;
    request.no_enable = daemons.no_enable;
    request.enabling_may_fail = daemons.no_enable_check;
    request.wait = daemons.wait.map(|seconds| Duration::from_secs(seconds.into()));
    Ok(())
}

/// The command line overrules a settings file, whichever guards the two name.
fn named_guard(flags: &Install) -> Result<Option<Guard>> {
    let guard = |kind, seconds: Option<u32>| seconds.map(|seconds| Some(Guard { kind, seconds: seconds.into() }));
    let choices = [
        ("or-revert", guard(GuardKind::OrRevert, flags.daemons.or_revert)),
        ("await-confirm", guard(GuardKind::AwaitConfirm, flags.daemons.await_confirm)),
        ("unguarded", flags.daemons.unguarded.then_some(None)),
    ];
    let named = choices.into_iter().filter_map(|(name, choice)| Some((name, choice?)));
    let (in_file, on_line): (Vec<_>, Vec<_>) = named.partition(|(name, _)| flags.from_file.lines.contains_key(*name));
    match if on_line.is_empty() { &in_file[..] } else { &on_line[..] } {
        [(one, _), (other, _), ..] => {
            Err(refusal(format!("--{one} and --{other} exclude each other"), "leave one of them out"))
        }
        chosen => Ok(chosen.first().and_then(|(_, guard)| *guard)),
    }
}

fn take_configuration(flags: &Install, request: &mut Request) -> Result<()> {
    let given = &flags.configuration;
    if [&given.minion_json, &given.master_json, &given.grains]
        .iter()
        .filter(|json| json.as_deref() == Some("@-"))
        .count()
        > 1
    {
        return Err(refusal("only one option can read standard input", "give the others as @FILE"));
    }
    let json = |value: &Option<String>, option: &str, key: &str| match value {
        Some(value) => values::json(value, option, key).map(|yaml| Some(Rc::from(yaml))),
        None => Ok(given.maps.get(key).cloned()),
    };
    request.minion_config = json(&given.minion_json, "-j", "minion-json")?;
    request.master_config = json(&given.master_json, "-J", "master-json")?;
    request.grains = json(&given.grains, "--grains", "grains")?;
    if let Some(id) = request.minion_config.as_deref().and_then(|yaml| Settings::of_text(yaml).id()) {
        values::id(&id, "-j")?;
    }
    request.id = given.id.as_deref().map(|id| values::id(id, "-i")).transpose()?;
    for address in given.masters.iter().flat_map(|given| values::list_items(given)) {
        let master = values::master(address)?;
        if !request.masters.contains(&master) {
            request.masters.push(master);
        }
    }
    if request.quickstart && request.masters.is_empty() {
        request.masters.push("127.0.0.1".into());
    }
    request.master_finger = given.master_finger.as_deref().map(values::master_finger).transpose()?;
    request.grain_modules = given.grain_modules.iter().map(|path| inputs::grain_module(path)).collect::<Result<_>>()?;
    request.config_inputs = given.config_dir.as_deref().map(|path| inputs::config(path, request.cloud)).transpose()?;
    request.key_inputs = given.keys_dir.as_deref().map(inputs::keys).transpose()?;
    request.new_key = given.new_key;
    request.force = given.force || given.config_only;
    // A settings file is run again and again, and often lies in a checkout with the folders that it names.
    let is_from_file = |key| flags.from_file.lines.contains_key(key);
    request.keep_inputs = given.keep_files || is_from_file("config-dir") || is_from_file("keys-dir");
    Ok(())
}

/// Templates pass an empty word for a setting that was left out.
fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().filter(|value| !value.is_empty())
}

fn take_source(flags: &Install, request: &mut Request) -> Result<()> {
    let repository = &flags.repository;
    request.mirror = given(&repository.repo_url).map(values::mirror).transpose()?;
    given(&repository.installer_url).map_or(Ok(()), |place| take_installers(place, request))?;
    let is_plain = |url: &str| url.starts_with("http:");
    request.network.plain_http = repository.plain_http
        || request.mirror.as_ref().is_some_and(|mirror| is_plain(&mirror.base))
        || matches!(&request.installers, Some(Origin::Url(url)) if is_plain(url));
    if let Some(path) = &repository.repo_key {
        let unusable = |error| {
            refusal(
                format!("cannot use --repo-key {}: {error}", path.display()),
                "give the output of `gpg --export --armor`",
            )
        };
        request.repo_key = Some(Keyring::parse(&input::bytes(path)?).map_err(unusable)?);
    }
    request.sha256 = repository.sha256.as_deref().map(values::sha256).transpose()?;
    requirements::take(flags, request)?;
    request.skip_dependencies = repository.no_deps;
    request.skip_repository = repository.no_deps || (repository.no_repo && request.mirror.is_none());
    request.network.proxy = given(&repository.http_proxy).map(String::from);
    request.network.insecure = repository.insecure;
    request.tmp_dir = repository.tmp_dir.clone();
    Ok(())
}

fn take_building(building: &Building, request: &mut Request) -> Result<()> {
    request.git.url = given(&building.git_url).map(|url| values::operand(url, "-g")).transpose()?;
    (request.git.partial, request.git.quiet) = (building.partial_clone, building.quiet_build);
    if matches!(request.kind, Some(RequestedType::Pip | RequestedType::Git)) {
        request.virtualenv = building.virtualenv.as_deref().map(|path| values::absolute(path, "-V")).transpose()?;
        request.python = given(&building.python).map(|python| values::operand(python, "-x")).transpose()?;
    }
    match &request.python {
        Some(python) if python.rsplit('/').next().is_some_and(|name| name.starts_with("python2")) => {
            Err(refusal(format!("-x {python}: Python 2 cannot run Salt"), "give -x python3, or leave -x out"))
        }
        _ => Ok(()),
    }
}

/// An address that has the repository's own layout is taken for that of a mirror, which also has the checksums.
fn take_installers(place: &str, request: &mut Request) -> Result<()> {
    let place = place.trim();
    let Some((scheme, _)) = place.split_once("://") else {
        let folder = values::absolute(place.as_ref(), "--installer-url")?;
        if !files::leads_to_folder(&folder) {
            return Err(refusal(
                format!("--installer-url {place} is not a folder"),
                "give one with a folder for each version, or an https address",
            ));
        }
        request.installers = Some(Origin::File(folder));
        return Ok(());
    };
    if !["http", "https"].contains(&scheme) {
        return Err(refusal(
            "--installer-url can fetch over HTTPS and HTTP alone",
            "give such an address, a folder or a share",
        ));
    }
    let url = place.trim_end_matches('/');
    match url.rsplit_once("/saltproject-generic/").filter(|(_, folder)| !folder.contains('/')) {
        Some((base, _)) => request.mirror = Some(values::mirror(base)?),
        None => request.installers = Some(Origin::Url(url.into())),
    }
    Ok(())
}

fn check_paths_and_network(request: &mut Request) -> Result<()> {
    let paths: [(&mut Option<PathBuf>, &str); 5] = [
        (&mut request.tmp_dir, "-T"),
        (&mut request.network.ca_file, "the CA file"),
        (&mut request.config_dir, "BS_SALT_ETC_DIR"),
        (&mut request.cache_dir, "BS_SALT_CACHE_DIR"),
        (&mut request.git.checkout, "BS_SALT_GIT_CHECKOUT_DIR"),
    ];
    for (path, origin) in paths {
        *path = path.as_deref().map(|path| values::absolute(path, origin)).transpose()?;
    }
    if let Some(folder) = request.tmp_dir.as_ref().filter(|folder| !files::leads_to_folder(folder)) {
        return Err(refusal(format!("-T {} is not a folder", folder.display()), "make it first"));
    }
    request.network.ca_file.as_deref().map(input::bytes).transpose()?;
    request.network.proxy = request.network.proxy.as_deref().map(values::proxy).transpose()?;
    Ok(())
}

/// The request as `--dry-run --json` shows it.
pub fn as_json(request: &Request) -> serde_json::Value {
    let given = Settings::of_text(request.minion_config.as_deref().unwrap_or_default());
    let single = request.single_settings.get(&Daemon::Minion).into_iter().flatten();
    let single = single.filter_map(|(key, value)| Some((key.clone(), value.clone()?))).collect();
    let single = Settings::of_text(&yaml::from_value(&serde_json::Value::Object(single)));
    let masters = [single.texts("master"), request.masters.clone(), given.texts("master")];
    serde_json::json!({
        "daemons": request.daemons.iter().map(|daemon| daemon.name()).collect::<BTreeSet<_>>(),
        "id": single.id().or(given.id()).or(request.id.clone()),
        "masters": masters.into_iter().find(|masters| !masters.is_empty()).unwrap_or_default(),
        "type": request.kind.unwrap_or(RequestedType::Stable).name(),
        "version": request.git.reference.clone().or(request.version.as_ref().map(Wanted::to_string)),
        "start": !request.no_start,
        "config_only": !request.installs(),
    })
}
