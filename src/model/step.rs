//! Steps, which describe themselves.

use super::action::Action;
use super::receipt::Fact;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Prepare,
    Configure,
    Install,
    Start,
    Apply,
    Stop,
    Remove,
    Collect,
    Rollback,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Prepare => "prepare",
            Self::Configure => "configure",
            Self::Install => "install",
            Self::Start => "start",
            Self::Apply => "apply",
            Self::Stop => "stop",
            Self::Remove => "remove",
            Self::Collect => "collect",
            Self::Rollback => "revert",
        }
    }
}

#[derive(Clone)]
pub struct Step {
    pub phase: Phase,
    /// Plan, progress, log and error share this sentence. It is empty for a step that only keeps our own records.
    pub summary: String,
    pub actions: Vec<Action>,
    /// Its failure is a warning.
    pub optional: bool,
    /// Clears away what no backup covers, such as an imported key, if the run's preparation fails.
    pub cleanup: Vec<Action>,
}

impl Step {
    pub fn is_shown(&self) -> bool {
        !self.summary.is_empty()
    }

    /// Refreshing an index, listing versions and downloading only prepare a change.
    pub fn changes_host(&self) -> bool {
        let is_lasting = |action: &Action| {
            action.tracked_path().is_some() || matches!(action, Action::Note(_) | Action::FetchKey { .. })
        };
        self.is_shown() && (self.phase != Phase::Prepare || self.actions.iter().any(is_lasting))
    }
}

/// A list of steps. Those that are added to it get its phase.
pub struct Steps {
    phase: Phase,
    steps: Vec<Step>,
}

impl std::ops::Deref for Steps {
    type Target = [Step];

    fn deref(&self) -> &[Step] {
        &self.steps
    }
}

impl Steps {
    pub fn new(phase: Phase) -> Self {
        Self { phase, steps: Vec::new() }
    }

    /// A step with nothing to do is no step.
    pub fn add(&mut self, summary: impl Into<String>, actions: impl IntoIterator<Item = impl Into<Action>>) {
        self.push(summary.into(), actions);
    }

    pub fn add_optional(&mut self, summary: impl Into<String>, actions: impl IntoIterator<Item = impl Into<Action>>) {
        if let Some(step) = self.push(summary.into(), actions) {
            step.optional = true;
        }
    }

    pub fn add_with_cleanup(&mut self, summary: impl Into<String>, actions: Vec<Action>, cleanup: Vec<Action>) {
        if let Some(step) = self.push(summary.into(), actions) {
            step.cleanup = cleanup;
        }
    }

    /// For actions that only keep our own records, and so are no change to the host.
    pub fn add_unshown(&mut self, actions: impl IntoIterator<Item = Action>) {
        self.push(String::new(), actions);
    }

    /// Adds facts to the receipt.
    pub fn note(&mut self, facts: impl IntoIterator<Item = Fact>) {
        self.add_unshown(facts.into_iter().map(Action::Note));
    }

    pub fn add_to_last_summary(&mut self, words: &str) {
        self.steps.last_mut().into_iter().for_each(|step| step.summary += words);
    }

    pub fn append(&mut self, other: Self) {
        self.steps.extend(other.steps);
    }

    fn push(&mut self, summary: String, actions: impl IntoIterator<Item = impl Into<Action>>) -> Option<&mut Step> {
        let actions: Vec<Action> = actions.into_iter().map(Into::into).collect();
        if actions.is_empty() {
            return None;
        }
        self.steps.push(Step { phase: self.phase, summary, actions, optional: false, cleanup: Vec::new() });
        self.steps.last_mut()
    }
}

/// One step that only keeps our own records.
pub fn unshown(actions: impl IntoIterator<Item = Action>) -> Steps {
    let mut steps = Steps::new(Phase::Prepare);
    steps.add_unshown(actions);
    steps
}

pub fn actions(steps: &[Step]) -> impl Iterator<Item = &Action> + Clone {
    steps.iter().flat_map(|step| &step.actions)
}

/// The plan as `--dry-run` prints it; `in_detail`, with every action.
pub fn render(steps: &[Step], in_detail: bool) -> String {
    let mut text = String::new();
    for step in steps.iter().filter(|step| step.is_shown()) {
        text += &format!("{:<10} {}\n", step.phase.name(), step.summary);
        for action in step.actions.iter().filter(|action| in_detail && !matches!(action, Action::Note(_))) {
            text += &format!("{:<13}{}\n", "", action.to_string().replace('\n', &format!("\n{:<15}", "")));
        }
    }
    text
}

/// How many of the steps a person sees.
pub fn count(steps: &[Step]) -> usize {
    steps.iter().filter(|step| step.is_shown()).count()
}
