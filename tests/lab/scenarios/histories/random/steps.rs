//! The steps of a history. They follow from the seed alone, whatever comes of them.

use std::collections::VecDeque;
use std::fmt;

use fastrand::Rng;

use super::manager::{APT, Manager};

/// Salt's loader takes it, and the minion then dies before it opens its event socket.
const CRASHING: &str = r#"-j '{"hash_type": "no-such-hash"}'"#;
const OR_REVERT: &str = "--or-revert=10";
const MASTERS: [&str; 6] = [
    "-A salt",
    "-A salt --master-finger $(cat /root/salt.finger)",
    "-A salt --master-finger $(cat /root/salt.finger)",
    "-A second --master-finger $(cat /root/second.finger)",
    "-A salt -A 127.0.0.1:1",
    "-A 127.0.0.1:1",
];

const FILL_THE_DISK: &str = "fallocate --length 8G /filler; cat /dev/zero >>/filler";
const MASTER_OUTAGES: [(&str, &str); 3] = [
    // A rule on the minion would stop only what it sends, and jobs would still arrive.
    ("ip rule add sport 4505 prohibit", "ip rule del sport 4505"),
    ("systemctl stop salt-master", "systemctl start salt-master"),
    ("systemctl kill --signal STOP salt-master", "systemctl kill --signal CONT salt-master"),
];
/// How each begins and ends. `status` is judged in between, and sometimes a command of ours.
const OUTAGES: [(&str, &str); 5] = [
    (FILL_THE_DISK, "rm /filler"),
    (FILL_THE_DISK, "rm /filler"),
    ("ip rule add dport 4506 prohibit", "ip rule del dport 4506"),
    ("ip rule add dport 4505-4506 prohibit", "ip rule del dport 4505-4506"),
    (
        "cd /var/cache/salt/minion && mount -t tmpfs -o size=4k full proc && cat /dev/zero >proc/.filler",
        "umount --lazy /var/cache/salt/minion/proc",
    ),
];

/// The arguments of one run of the program.
#[derive(Clone)]
pub struct Command(String);

impl Command {
    pub fn has(&self, word: &str) -> bool {
        self.0.split([' ', '=']).any(|own| own == word)
    }

    pub fn crashes_the_minion(&self) -> bool {
        self.0.contains(CRASHING)
    }

    pub fn version(&self) -> Option<&'static str> {
        APT.versions.iter().copied().find(|version| self.has(version))
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone)]
pub enum Step {
    Run(Command),
    /// `kill -9`, once it has printed this many lines.
    Killed(Command, usize),
    /// The same, and the power goes with it.
    Cut(Command, usize),
    /// A line of `sh` on the master `salt`.
    OnMaster(&'static str),
    /// A line of `sh` by the administrator.
    ByHand(String),
    /// A new setting in this new drop-in, which a running minion does not have until it restarts.
    AddSetting(String, String),
    Reboot,
    PowerCut,
    /// Both masters move the host's pending keys to this folder.
    Decide(&'static str),
    DeleteKey,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(command) => write!(f, "minion-bootstrap {command}"),
            Self::Killed(command, lines) => write!(f, "minion-bootstrap {command}  # kill -9 after {lines} lines"),
            Self::Cut(command, lines) => write!(f, "minion-bootstrap {command}  # power cut after {lines} lines"),
            Self::OnMaster(line) => write!(f, "# on the master salt: {line}"),
            Self::PowerCut => f.write_str("# power cut"),
            Self::ByHand(line) => f.write_str(line),
            Self::AddSetting(path, setting) => write!(f, "mkdir -p /etc/salt/minion.d && echo '{setting}' >{path}"),
            Self::Reboot => f.write_str("reboot"),
            Self::Decide(folder) => write!(f, "# the masters move its pending keys to {folder}"),
            Self::DeleteKey => f.write_str("# on the master salt: salt-key -d ID, then salt '*' test.ping"),
        }
    }
}

/// Without end. A longer history begins with the steps of a shorter one.
pub struct Steps {
    manager: &'static Manager,
    rng: Rng,
    count: usize,
    /// Whether the steps so far should have left a Salt. It only steers the odds.
    expects_salt: bool,
    follow_ups: VecDeque<Step>,
}

impl Iterator for Steps {
    type Item = Step;

    fn next(&mut self) -> Option<Step> {
        self.count += 1;
        Some(self.follow_ups.pop_front().unwrap_or_else(|| self.any()))
    }
}

impl Steps {
    pub fn new(manager: &'static Manager, seed: u64) -> Self {
        let mut steps =
            Self { manager, rng: Rng::with_seed(seed), count: 0, expects_salt: false, follow_ups: VecDeque::new() };
        if steps.chance(60) {
            let install = Command(format!("-R mirror/slim -A salt {}", steps.source()).trim().into());
            steps.follow_ups.push_back(Step::Run(install));
            steps.accept();
            steps.expects_salt = true;
        }
        steps
    }

    /// Only a minion that has joined can be checked, so most keys are accepted at once.
    fn accept(&mut self) {
        self.follow_ups.extend([Step::Decide("minions"), Step::Run(Command("status --wait=8".into()))]);
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// One of `choices` and a space, or nothing.
    fn maybe(&mut self, percent: u32, choices: &[&str]) -> String {
        if self.chance(percent) { format!("{} ", self.one_of(choices)) } else { String::new() }
    }

    fn mark(&self) -> String {
        format!("theirs-{}-mark", self.count)
    }

    fn any(&mut self) -> Step {
        match self.rng.u32(..124) {
            0..50 => self.ours(),
            50..70 => self.edit(),
            70..82 => self.package_manager(),
            _ if !self.expects_salt => self.ours(),
            82..88 => Step::Decide("minions"),
            88..90 => Step::Decide("minions_rejected"),
            90..94 => Step::DeleteKey,
            94..99 => {
                let verb = self.one_of(&["stop", "restart", "restart", "kill --signal KILL"]);
                Step::ByHand(format!("systemctl {verb} salt-minion"))
            }
            99 => Step::Reboot,
            100..117 => {
                let (begin, end) = self.one_of(&OUTAGES);
                self.outage(Step::ByHand(begin.into()), Step::ByHand(end.into()))
            }
            _ => {
                let (begin, end) = self.one_of(&MASTER_OUTAGES);
                self.outage(Step::OnMaster(begin), Step::OnMaster(end))
            }
        }
    }

    fn outage(&mut self, begin: Step, end: Step) -> Step {
        if self.chance(50) {
            let command = match self.chance(50) {
                true => format!("-C {}{}", self.change(), self.maybe(50, &[OR_REVERT])),
                false => format!("upgrade {}{}", self.maybe(100, self.manager.versions), self.maybe(50, &[OR_REVERT])),
            };
            self.follow_ups.push_back(Step::Run(Command(command.trim().into())));
        }
        self.follow_ups.push_back(end);
        begin
    }

    fn ours(&mut self) -> Step {
        let command = Command(self.arguments().trim().into());
        self.expects_salt = !command.has("uninstall") && (self.expects_salt || command.has("-R"));
        if self.chance(18) {
            let again = self.chance(50).then(|| Step::Run(command.clone()));
            self.follow_ups.extend(again);
            let lines = self.rng.usize(2..=if command.has("-R") { 15 } else { 6 });
            return if self.chance(40) { Step::Cut(command, lines) } else { Step::Killed(command, lines) };
        }
        if self.chance(8) {
            self.follow_ups.push_back(Step::PowerCut);
        }
        let may_bring_a_key = ["-R", "-A", "-i", "--new-key"].iter().any(|word| command.has(word));
        if may_bring_a_key && self.chance(70) {
            self.accept();
        }
        Step::Run(command)
    }

    fn arguments(&mut self) -> String {
        if !self.expects_salt && self.chance(80) {
            return self.install();
        }
        match self.rng.u32(..100) {
            0..12 => self.install(),
            12..34 => format!("-C {}{}", self.change(), self.maybe(45, &["-X", OR_REVERT, OR_REVERT, "--wait=3"])),
            34..43 => format!("-C {CRASHING}"),
            43..56 => format!("upgrade {}{}", self.maybe(85, self.manager.versions), self.maybe(30, &[OR_REVERT])),
            56..68 => "revert".into(),
            68..73 => "seal".into(),
            73..79 => format!("-C --new-key {}", self.maybe(30, &[OR_REVERT])),
            79..87 => format!("-R mirror/slim --switch-source {}{}", self.maybe(25, &[OR_REVERT]), self.source()),
            87..93 => "uninstall".into(),
            _ => "uninstall --purge".into(),
        }
    }

    fn install(&mut self) -> String {
        let change = if self.chance(70) { self.change() } else { String::new() };
        let options = [change, self.maybe(25, &["-p hello"]), self.maybe(12, &["-X"])].concat();
        format!("-R mirror/slim {options}{}", self.source())
    }

    fn source(&mut self) -> String {
        format!("{} {}", self.one_of(&["stable", "stable", "tarball"]), self.maybe(70, self.manager.versions))
    }

    fn change(&mut self) -> String {
        match self.rng.u32(..11) {
            0..4 => format!("{} ", self.one_of(&MASTERS)),
            4..7 => format!("-i $(hostname)-{} ", self.one_of(&["a", "b"])),
            7..9 => format!(r#"-j '{{"mine_interval": {}}}' "#, 60 + self.count),
            9 => "--settings /root/secret.yaml ".into(),
            _ => format!(r#"--grains '{{"step": {}}}' "#, self.count),
        }
    }

    fn edit(&mut self) -> Step {
        let (mark, count) = (self.mark(), self.count);
        let append = |path: &str| format!("[ ! -f {path} ] || echo '# {mark}' >>{path}");
        Step::ByHand(match self.rng.u32(..12) {
            0..4 => {
                let path = format!("/etc/salt/minion.d/theirs-{count}.conf");
                return Step::AddSetting(path, format!("setting_{count}: {mark}"));
            }
            4..6 => format!("mkdir -p /etc/salt && echo '# {mark}' >>/etc/salt/minion"),
            6 => append("/etc/salt/minion.d/99-master-address.conf"),
            7 => append(self.manager.sources),
            8..10 => {
                let path = "/etc/salt/minion.d/theirs-id.conf";
                format!(r#"mkdir -p /etc/salt/minion.d && echo "id: $(hostname)-c  # {mark}" >{path}"#)
            }
            10 => "rm -f /etc/salt/minion.d/theirs-*".into(),
            _ => "rm -f /etc/salt/minion.d/99-* /etc/salt/minion_id".into(),
        })
    }

    fn package_manager(&mut self) -> Step {
        let arguments = if self.expects_salt {
            let removal = self.one_of(&self.manager.removals);
            self.one_of(&["install salt-minion", "install salt-ssh", "install hello", removal, removal])
        } else {
            self.one_of(&["install salt-minion", "install salt-minion", "install hello"])
        };
        if arguments.contains("salt") && !arguments.contains("salt-ssh") {
            self.expects_salt = arguments.starts_with("install");
        }
        Step::ByHand(format!("sh /root/{}.sh {} {arguments}", self.manager.name, self.mark()))
    }
}
