//! Fills a bundle through a dnf that has a root of its own, and installs from one.

use std::path::{Path, PathBuf};

use super::{Dialect, query, repository, specs};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::packages::{Collector, Context, Package, names, rpm};

fn selection(context: &Context) -> PathBuf {
    context.scratch.join("chosen-rpms")
}

pub fn offers(folder: &Path, package: &str) -> Command {
    let script = r#"rpm -qp --nosignature --queryformat '%{VERSION}-%{RELEASE}\n' "$1/$2"-[0-9]*.rpm"#;
    Command::script(script).arg(folder).arg(package).may_fail()
}

pub fn select(context: &Context, folder: &Path, packages: &[Package]) -> Action {
    Command::script(include_str!("select.sh")).arg(folder).arg(selection(context)).args(names(packages)).into()
}

/// The manifest has vouched for the files.
pub fn install(context: &Context, folder: &Path, dnf: &Command, packages: &[Package]) -> Vec<Action> {
    let script = r#"cd "$1" && list=$2 && shift 2 && exec "$@" $(sed 's,^,./,' "$list")"#;
    let install = Command::script(script).arg(folder).arg(selection(context)).args(&dnf.argv);
    let install = install.args(["--disablerepo=*", "--nogpgcheck", "install"]).busy_when(dnf.busy);
    vec![select(context, folder, packages), install.uninterruptible().into()]
}

pub struct PrivateDnf {
    set_up: Vec<Action>,
    dnf: Command,
    root: PathBuf,
    /// Limits a query to the vendor's repository, if that is wanted.
    only_salt: Option<&'static str>,
}

impl PrivateDnf {
    pub fn new(context: &Context, key: Option<&Path>) -> Self {
        let (root, sources) = (context.scratch.join("dnf"), context.scratch.join("repositories"));
        let others = rpm::all_sources(context.disk, Path::new(repository::FOLDER)).into_iter().enumerate();
        let others = others.map(|(number, file)| (format!("{number}.repo"), file.rest));
        let salt = key.map(|key| ("salt.repo".into(), repository::entry(&context.repository, key)));
        let mut set_up: Vec<Action> = others
            .chain(salt)
            .map(|(name, text)| Action::write_untracked(sources.join(name), text, Access::Owner))
            .collect();

        // With nothing installed in its root, dnf fetches all that a minimal host could lack.
        let dnf = Dialect::Dnf
            .unattended()
            .arg(format!("--installroot={}", root.display()))
            .run_by(Command::script(include_str!("with_release.sh")).arg(context.platform.major_release()))
            .arg(format!("--setopt=reposdir={}", sources.display()))
            .args(["--setopt=varsdir=/etc/dnf/vars", "--setopt=keepcache=1"])
            .args(repository::transport_options(context).filter(|_| key.is_some()));
        set_up.push(dnf.clone().arg("makecache").into());
        Self { set_up, dnf, root, only_salt: key.map(|_| "--repo=salt") }
    }
}

impl Collector for PrivateDnf {
    fn refresh(&self) -> Vec<Action> {
        self.set_up.clone()
    }

    fn offers(&self, package: &str) -> Command {
        query(self.dnf.clone().args(self.only_salt), package)
    }

    fn collect(&self, packages: &[Package], into: &Path) -> Vec<Action> {
        let gather = Command::new("find").arg(&self.root).args(["-name", "*.rpm", "-exec", "mv", "-t"]);
        vec![
            self.dnf.clone().args(["install", "--downloadonly"]).args(specs(packages)).into(),
            Action::MakeFolder { path: into.into(), access: Access::Owner },
            gather.arg(into).args(["{}", "+"]).into(),
        ]
    }

    fn extract_salt(&self, from: &Path, into: &Path) -> Command {
        Command::script(r#"mkdir -p "$2" && cat "$1"/salt-[0-9]*.rpm | rpm2archive - | tar -xzC "$2""#)
            .arg(from)
            .arg(into)
    }
}
