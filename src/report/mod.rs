//! Tells the terminal, the log and the JSON document how a run is going. Secrets are taken out of all three.
//!
//! Any text may quote a file's name, a state or a tool, so all of it is escaped here, and a message is one line.

mod diff;
mod files;
mod hints;
mod log;
mod plan;

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::{Map, Value, json};

use self::log::Log;
use crate::base::hiding::Secrets;
use crate::base::problem::{Status, failure};
use crate::base::text::escaped;
use crate::model::step::Step;
use crate::os::clock::Stopwatch;
use crate::os::env;

const RED: u8 = 31;
const GREEN: u8 = 32;
const YELLOW: u8 = 33;

/// What the caller wants of the output.
#[derive(Clone, Copy, Default)]
pub struct Style {
    pub json: bool,
    pub debug: bool,
    pub no_color: bool,
    pub diff: bool,
}

pub struct Report {
    start: Stopwatch,
    json: bool,
    /// Standard output is kept for a document, a token or a script.
    prints_data: bool,
    /// The document is printed once at most, even if that fails.
    is_document_due: bool,
    debug: bool,
    terminal: bool,
    color: bool,
    /// Lines carry the time once a run is under way, unless a person is watching.
    timed: bool,
    bar: ProgressBar,
    /// On a terminal each phase leaves one line.
    phase: Option<(&'static str, Stopwatch)>,
    log: Log,
    pub secrets: Secrets,
    document: Map<String, Value>,
    steps: Vec<Value>,
    warnings: Vec<String>,
    /// The number of steps in the forecast. It stays put while the run goes on.
    total: usize,
    /// The files that `--diff` has shown so far. `None` without that option.
    diff: Option<Vec<Value>>,
}

impl Report {
    pub fn new(style: Style) -> Self {
        let watched = io::stderr().is_terminal() && (style.json || io::stdout().is_terminal());
        let terminal = watched && env::variable("TERM").is_some_and(|term| term != "dumb");
        Self {
            start: Stopwatch::start(),
            json: style.json,
            prints_data: style.json,
            is_document_due: style.json,
            debug: style.debug,
            terminal: terminal && !style.debug,
            color: terminal && !style.no_color,
            timed: false,
            bar: ProgressBar::hidden(),
            phase: None,
            log: Log::default(),
            secrets: Secrets::default(),
            document: Map::new(),
            steps: Vec::new(),
            warnings: Vec::new(),
            total: 0,
            diff: style.diff.then(Vec::new),
        }
    }

    /// Adds the fields of a command's result to the JSON document.
    pub fn add_fields(&mut self, result: &impl serde::Serialize) {
        if let Value::Object(fields) = json!(result) {
            self.document.extend(fields);
        }
    }

    pub fn set_changed(&mut self, changed: bool) {
        self.document.insert("changed".into(), changed.into());
    }

    /// Whether the document takes the place of a command's table or listing.
    pub fn is_json(&self) -> bool {
        self.json
    }

    pub fn keep_standard_output_for_data(&mut self) {
        self.prints_data = true;
    }

    pub fn begin(&mut self, title: &str, total: usize) {
        self.total = total;
        self.timed = !self.terminal;
        self.say(title);
    }

    /// For a second piece of work within one run. Its steps are numbered on from those so far.
    pub fn begin_more(&mut self, title: &str, steps: usize) {
        self.begin(title, self.steps.len() + steps);
    }

    /// No step is left, whatever was forecast.
    pub fn end_steps(&mut self) {
        self.total = self.steps.len();
    }

    /// A run that changes nothing never calls this, and so leaves even the log as it was.
    pub fn open_log(&mut self, path: &Path) -> Result<()> {
        self.log.open(path)
    }

    pub fn say(&mut self, text: &str) {
        self.end_phase("ok", GREEN);
        self.note(text);
    }

    /// As `say`, in the middle of a step.
    pub fn note(&mut self, text: &str) {
        self.print(false, "", 0, &[text]);
    }

    pub fn warn(&mut self, text: &str) {
        let text = self.secrets.hide(text);
        if !self.warnings.contains(&text) {
            self.print(true, "warning: ", YELLOW, &[&text]);
            self.warnings.push(text);
        }
    }

    /// For the log, and for `-D`.
    pub fn detail(&mut self, text: &str) {
        // A tool redraws its progress with carriage returns.
        for line in text.lines().flat_map(|line| line.split('\r')).map(|line| format!("    {line}")) {
            if self.debug { self.note(&line) } else { self.log.write(self.start, &self.shown(&line)) }
        }
    }

    pub fn step_begins(&mut self, step: &Step) {
        // A run may turn out to need more steps than were forecast.
        let number = self.steps.len() + 1;
        let total = self.total.max(number);
        let line = format!("{number}/{total} {}: {}", step.phase.name(), step.summary);
        if !self.terminal {
            return self.note(&line);
        }
        if self.phase.is_none_or(|(phase, _)| phase != step.phase.name()) {
            self.end_phase("ok", GREEN);
            self.phase = Some((step.phase.name(), Stopwatch::start()));
        }
        self.log.write(self.start, &self.shown(&line));
        self.show_bar(total as u64, "  {spinner} [{bar:20}] {pos}/{len} {elapsed:>3} {wide_msg}", &step.summary);
        self.bar.set_position(number as u64 - 1);
    }

    pub fn step_ends(&mut self, step: &Step, took: Duration, ok: bool) {
        let seconds = (took.as_secs_f64() * 1000.0).round() / 1000.0;
        self.steps.push(
            json!({"phase": step.phase.name(), "summary": self.secrets.hide(&step.summary), "seconds": seconds, "ok": ok}),
        );
    }

    /// A bar for the bytes of a download, which any thread may move. Hidden unless there is a terminal.
    pub fn byte_bar(&mut self) -> ProgressBar {
        if self.terminal {
            self.show_bar(0, "  {spinner} [{bar:20}] {bytes}/{total_bytes} {wide_msg}", &self.bar.message());
        }
        self.bar.clone()
    }

    fn show_bar(&mut self, length: u64, template: &str, message: &str) {
        self.bar.finish_and_clear();
        let look = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        self.bar = ProgressBar::with_draw_target(Some(length), ProgressDrawTarget::stderr())
            .with_style(look.progress_chars("=> ").tick_chars(r"-\|/ "))
            .with_message(self.shown(message));
        self.bar.enable_steady_tick(Duration::from_millis(120));
    }

    fn end_phase(&mut self, verdict: &str, color: u8) {
        self.bar.finish_and_clear();
        if let Some((phase, began)) = self.phase.take() {
            self.print(
                false,
                &format!("  {verdict:<8}"),
                color,
                &[&format!("{phase:<10} {:.1}s", began.elapsed().as_secs_f64())],
            );
        }
    }

    fn shown(&self, line: &str) -> String {
        escaped(&self.secrets.hide(line))
    }

    /// A reader that has gone away is no reason to stop an install, so errors in writing are dropped.
    fn print(&mut self, to_stderr: bool, label: &str, color: u8, lines: &[&str]) {
        let text = lines.iter().map(|line| self.shown(line)).collect::<Vec<_>>().join("\n");
        self.log.write(self.start, &format!("{label}{text}"));
        let label = if self.color && !label.is_empty() { &format!("\x1b[1;{color}m{label}\x1b[0m") } else { label };
        let time = if self.timed { log::stamp(self.start) } else { String::new() };
        let lines: String = format!("{label}{text}").lines().map(|line| format!("{time}{line}\n")).collect();
        let mut stream: Box<dyn Write> =
            if to_stderr || self.prints_data { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        let _ = self.bar.suspend(|| stream.write_all(lines.as_bytes()));
    }

    pub fn elapsed(&self) -> String {
        format!("{:.1}s", self.start.elapsed().as_secs_f64())
    }

    /// Prints what a command has made, such as a token, and fails unless all of it was written. With `--json` the
    /// document of a success stands in for `text`, so nothing may be added to it afterwards.
    pub fn deliver(&mut self, text: &str) -> Result<()> {
        if self.json { self.print_document(None) } else { print_data(format!("{text}\n").as_bytes()) }
    }

    /// Reports the error, if any, and prints the JSON document.
    pub fn finish(mut self, outcome: Result<()>) -> Status {
        let status = outcome.as_ref().map_or_else(Status::of, |()| Status::Done);
        if let Err(error) = &outcome {
            self.fail(error, status);
        }
        self.end_phase("ok", GREEN);
        match self.print_document(outcome.as_ref().err()) {
            Err(error) if status == Status::Done => {
                self.fail(&error, Status::Failed);
                Status::Failed
            }
            _ => status,
        }
    }

    fn print_document(&mut self, error: Option<&anyhow::Error>) -> Result<()> {
        if !std::mem::take(&mut self.is_document_due) {
            return Ok(());
        }
        let mut document = std::mem::take(&mut self.document);
        document.insert("ok".into(), json!(error.is_none()));
        document.insert("steps".into(), json!(self.steps));
        document.extend(self.diff.take().map(|files| ("diff".into(), files.into())));
        document.insert("warnings".into(), json!(self.warnings));
        document.insert("error".into(), json!(error.map(|error| self.secrets.hide(&format!("{error:#}")))));
        document.insert("hint".into(), json!(error.and_then(hints::for_error).map(|hint| self.secrets.hide(&hint))));
        print_data(format!("{:#}\n", Value::Object(document)).as_bytes())
    }

    fn fail(&mut self, error: &anyhow::Error, status: Status) {
        self.end_phase("failed", RED);
        // An error may quote several lines of a tool's. Indented, none can pass for a line of ours.
        let indented = |text: String| text.replace("\n    ", "\n").replace('\n', "\n    ");
        let mut text = indented(error.to_string());
        for cause in error.chain().skip(1) {
            text += &format!("\n  cause: {}", indented(cause.to_string()));
        }
        text.extend(hints::for_error(error).map(|hint| format!("\n  hint: {}", indented(hint))));
        let applied = self.steps.iter().filter(|step| step["ok"] == true).count();
        match self.log.path() {
            _ if matches!(status, Status::NotJoined | Status::StatesFailed) => (),
            None => text += "\nNothing was changed.",
            Some(log) => {
                text += &format!(
                    "\n{applied} of {} steps were applied. The log is {}.",
                    self.steps.len().max(self.total),
                    log.display()
                )
            }
        }
        self.print(true, "error: ", RED, &text.lines().collect::<Vec<_>>());
    }
}

/// For output that the caller has asked for and will use, unlike the lines that tell of progress.
pub fn print_data(data: &[u8]) -> Result<()> {
    let mut output = io::stdout();
    output.write_all(data).and_then(|()| output.flush()).map_err(|error| {
        failure(
            format!("could not write to standard output: {error}"),
            "send it to a file or a program that takes all of it, and run the same command again",
        )
    })
}
