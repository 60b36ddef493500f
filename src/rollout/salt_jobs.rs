//! The real job system, through `master.py` on the master's own Python.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::jobs::{Job, Jobs, Published};
use super::order::Order;
use crate::base::checksum::sha256;
use crate::host::Host;
use crate::launcher::ByPlatform;
use crate::model::daemon::Daemon;
use crate::os::clock::{self, Stopwatch};
use crate::os::dialogue::Dialogue;
use crate::os::packing;

const LARGEST_PARCEL: usize = 64 << 20;
const LOOK_EVERY: Duration = Duration::from_millis(300);

/// What the survey has told of a minion. Minions that are alike in this get the same job.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Facts {
    platform: String,
    python: String,
    /// Our own folder in its cache.
    folder: String,
    pki: String,
}

impl Facts {
    fn of(survey: &Value) -> Option<Self> {
        let text = |value: &Value| value.as_str().map(String::from);
        let grains = &survey["grains.item"];
        let machine = match text(&grains["cpuarch"])?.to_lowercase().as_str() {
            "amd64" => "x86_64".into(),
            "arm64" => "aarch64".into(),
            other if other.starts_with("armv") => "arm".into(),
            other => other.to_string(),
        };
        Some(Self {
            platform: format!("{}-{machine}", text(&grains["kernel"])?),
            python: text(&grains["pythonexecutable"])?,
            folder: format!("{}/minion-bootstrap", text(&survey["config.get"])?),
            pki: text(&survey["config.option"])?,
        })
    }

    fn program(&self) -> String {
        format!("{}/minion-bootstrap{}", self.folder, if self.platform.starts_with("Windows") { ".exe" } else { "" })
    }
}

pub struct SaltJobs<'a> {
    master: Dialogue,
    order: &'a Order,
    programs: ByPlatform,
    /// The address and the checksum of each program that is being served, by platform.
    served: BTreeMap<String, (String, String)>,
    facts: BTreeMap<String, Facts>,
    start: Stopwatch,
}

impl<'a> SaltJobs<'a> {
    pub fn connect(host: &Host, order: &'a Order, programs: ByPlatform) -> Result<Self> {
        let python = host.salt_python(Daemon::Master).context("Salt's Python was not found")?;
        let command = python.args(["-I", "-c", include_str!("master.py")]).arg(host.layout.config.join("master"));
        let (served, facts) = Default::default();
        Ok(Self { master: Dialogue::start(&command)?, order, programs, served, facts, start: Stopwatch::start() })
    }

    fn call<T: DeserializeOwned>(&mut self, function: &str, arguments: Value) -> Result<T> {
        #[derive(Deserialize)]
        #[serde(rename_all = "lowercase")]
        enum Reply<T> {
            Value(T),
            Error(String),
        }
        let reply =
            self.master.ask(&json!([function, arguments]).to_string()).context("could not use Salt's job system")?;
        match serde_json::from_str(&reply)? {
            Reply::Value(value) => Ok(value),
            Reply::Error(error) => bail!("Salt's job system has failed: {error}"),
        }
    }

    /// Returns the place, in the master's `file_roots`, of a folder with this name. It is served from there on.
    pub fn choose_folder(&mut self, name: &str) -> Result<PathBuf> {
        let folder: PathBuf = self.call("choose_folder", json!({"name": name}))?;
        ensure!(folder.is_absolute() && folder.ends_with(name), "`file_roots` has to name a whole path");
        Ok(folder)
    }

    fn serve_parcel(&mut self, minions: &[String], arguments: &[&str]) -> Result<String> {
        let (order, arguments) = (self.order, json!(arguments).to_string());
        let settings = order.settings.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        let files = order.files.iter().map(|(name, path)| (name.as_str(), path.as_path()));
        let packed = packing::tar(settings.chain([("arguments.json", &*arguments)]), files, LARGEST_PARCEL);
        let contents = STANDARD.encode(packed.context("could not pack the files to send")?);
        self.call("serve_parcel", json!({"minions": minions, "contents": contents}))
    }

    fn serve_program(&mut self, platform: &str) -> Result<(String, String)> {
        if !self.served.contains_key(platform) {
            let bytes = &self.programs[platform].bytes;
            let (checksum, contents) = (sha256(bytes), STANDARD.encode(bytes));
            let address = self.call("serve_program", json!({"name": platform, "contents": contents}))?;
            self.served.insert(platform.into(), (address, checksum));
        }
        Ok(self.served[platform].clone())
    }

    /// Salt's functions for a job, each with its arguments.
    fn calls(&mut self, minions: &[String], facts: &Facts, job: &Job) -> Result<Vec<(&'static str, Value)>> {
        let run = |words: Value| {
            let options =
                json!({"__kwarg__": true, "python_shell": false, "ignore_retcode": true, "output_loglevel": "quiet"});
            ("cmd.run_all", json!([words, options]))
        };
        let (order, program) = (self.order, facts.program());
        let leaves_packages = match job {
            Job::Order { leaves_packages } => *leaves_packages,
            Job::Ask(words) => return Ok(vec![run(json!([&[program], &words[..]].concat()))]),
            Job::Survey | Job::Find(_) => unreachable!("these are the same for every minion"),
        };
        let arguments: Vec<&str> =
            leaves_packages.then_some("-C").into_iter().chain(order.arguments.iter().map(String::as_str)).collect();
        let (address, checksum) = self.serve_program(&facts.platform)?;
        let mut calls = vec![("cp.get_file", json!([address, program, {"__kwarg__": true, "makedirs": true}]))];
        let mut task =
            json!({"program": program, "checksum": checksum, "confirm": order.confirms().then_some(&order.id)});
        if order.is_private() {
            let (address, path) = (self.serve_parcel(minions, &arguments)?, format!("{}/{}", facts.folder, order.id));
            calls.push(("cp.get_url", json!([address, format!("{path}.parcel")])));
            (task["parcel"], task["pki"]) = (json!(path), json!(facts.pki));
        } else {
            task["arguments"] = json!(arguments);
        }
        calls.push(run(json!([facts.python, "-I", "-c", include_str!("minion.py"), task.to_string()])));
        Ok(calls)
    }

    fn publish_calls(&mut self, minions: &[String], calls: &[(&str, Value)]) -> Result<String> {
        let (functions, arguments): (Vec<&str>, Vec<&Value>) =
            calls.iter().map(|(name, arguments)| (*name, arguments)).unzip();
        self.call("publish", json!({"minions": minions, "functions": functions, "arguments": arguments}))
    }
}

impl Jobs for SaltJobs<'_> {
    fn matching(&mut self, target: &str) -> Result<Vec<String>> {
        self.call("matching", json!({"target": target}))
    }

    fn publish(&mut self, minions: &[String], job: &Job) -> Result<Published> {
        let for_all = match job {
            Job::Survey => vec![
                ("grains.item", json!(["kernel", "cpuarch", "pythonexecutable"])),
                ("config.get", json!(["cachedir"])),
                ("config.option", json!(["pki_dir"])),
            ],
            Job::Find(_) => vec![("saltutil.running", json!([]))],
            Job::Order { .. } | Job::Ask(_) => Vec::new(),
        };
        if !for_all.is_empty() {
            return Ok(Published(vec![self.publish_calls(minions, &for_all)?]));
        }
        let mut groups: BTreeMap<Facts, Vec<String>> = BTreeMap::new();
        minions.iter().for_each(|id| groups.entry(self.facts[id].clone()).or_default().push(id.clone()));
        let mut published = Published::default();
        for (facts, minions) in groups {
            let calls = self.calls(&minions, &facts, job)?;
            published.0.push(self.publish_calls(&minions, &calls)?);
        }
        Ok(published)
    }

    fn returns(&mut self, job: &Job, published: &Published) -> Result<BTreeMap<String, Value>> {
        let mut returns: BTreeMap<String, Value> = self.call("new_returns", json!({"jids": published.0}))?;
        returns.retain(|id, returned| match job {
            Job::Survey => Facts::of(returned).map(|facts| self.facts.insert(id.clone(), facts)).is_some(),
            Job::Find(earlier) => {
                let mut running = returned["saltutil.running"].as_array().into_iter().flatten();
                *returned = running.any(|job| earlier.0.iter().any(|jid| job["jid"] == *jid)).into();
                true
            }
            Job::Order { .. } | Job::Ask(_) => {
                *returned = document_in(&returned["cmd.run_all"]);
                true
            }
        });
        Ok(returns)
    }

    fn lacks_program_for(&self, minion: &str) -> Option<String> {
        Some(self.facts[minion].platform.clone()).filter(|platform| !self.programs.contains_key(platform))
    }

    fn pause(&mut self) -> Result<Duration> {
        clock::sleep(LOOK_EVERY).map(|()| self.start.elapsed())
    }
}

/// Where the program has printed no document, one is made of whatever was said instead.
fn document_in(ran: &Value) -> Value {
    serde_json::from_str::<Value>(ran["stdout"].as_str().unwrap_or_default())
        .ok()
        .filter(Value::is_object)
        .unwrap_or_else(|| {
            let said = ran["stderr"]
                .as_str()
                .or(ran.as_str())
                .unwrap_or_default()
                .trim()
                .lines()
                .last()
                .unwrap_or("it gave no result");
            json!({"ok": false, "error": format!("the program could not be run: {said}")})
        })
}
