//! Steps, which describe themselves. Their type says which phase they belong to, so none can land in another.

use std::marker::PhantomData;

use crate::model::action::Action;
use crate::model::receipt::Fact;

#[derive(Clone)]
pub struct Step {
    pub phase: &'static str,
    /// Plan, progress, log and error share this sentence. It is empty for a step that only adds facts to the receipt.
    pub summary: String,
    pub actions: Vec<Action>,
    /// Its failure is a warning.
    pub optional: bool,
    /// Takes the step back if its phase fails. Tracked actions need none: the ledger takes those back.
    pub undo: Vec<Action>,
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
        self.is_shown() && (self.phase != Prepare::NAME || self.actions.iter().any(is_lasting))
    }
}

pub trait Phase {
    const NAME: &'static str;
}

macro_rules! phases {
    ($($kind:ident $name:literal),*) => {$(
        pub enum $kind {}

        impl Phase for $kind {
            const NAME: &'static str = $name;
        }
    )*};
}

phases!(Prepare "prepare", Configure "configure", Install "install", Start "start", Apply "apply");
phases!(Stop "stop", Remove "remove", Collect "collect", Revert "revert");

pub struct Steps<P>(Vec<Step>, PhantomData<P>);

impl<P> Default for Steps<P> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<P> std::ops::Deref for Steps<P> {
    type Target = [Step];

    fn deref(&self) -> &[Step] {
        &self.0
    }
}

impl<P: Phase> Steps<P> {
    /// A step with nothing to do is no step.
    pub fn add(&mut self, summary: impl Into<String>, actions: impl IntoIterator<Item = impl Into<Action>>) {
        self.push(summary.into(), actions, false);
    }

    pub fn add_optional(&mut self, summary: impl Into<String>, actions: impl IntoIterator<Item = impl Into<Action>>) {
        self.push(summary.into(), actions, true);
    }

    /// As `add`, with the actions that take the step back if its phase fails.
    pub fn add_with_undo(&mut self, summary: impl Into<String>, actions: Vec<Action>, undo: Vec<Action>) {
        if !actions.is_empty() {
            self.0.push(Step { phase: P::NAME, summary: summary.into(), actions, optional: false, undo });
        }
    }

    /// Adds facts to the receipt. That is no change to the host, so it is not shown.
    pub fn note(&mut self, facts: impl IntoIterator<Item = Fact>) {
        self.add("", facts.into_iter().map(Action::Note));
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    fn push(&mut self, summary: String, actions: impl IntoIterator<Item = impl Into<Action>>, optional: bool) {
        let actions: Vec<Action> = actions.into_iter().map(Into::into).collect();
        if !actions.is_empty() {
            self.0.push(Step { phase: P::NAME, summary, actions, optional, undo: Vec::new() });
        }
    }
}

pub fn actions(steps: &[Step]) -> impl Iterator<Item = &Action> + Clone {
    steps.iter().flat_map(|step| &step.actions)
}

/// The plan as `--dry-run` prints it; `in_detail`, with every action.
pub fn render(steps: &[Step], in_detail: bool) -> String {
    let mut text = String::new();
    for step in steps.iter().filter(|step| step.is_shown()) {
        text += &format!("{:<10} {}\n", step.phase, step.summary);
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
