//! What `--dry-run` prints.

use serde_json::json;

use super::Report;
use crate::host::Host;
use crate::model::step::{self, Step};

impl Report {
    /// `host` is the one that the steps begin on.
    pub fn show_plan(&mut self, steps: &[Step], warnings: &[String], host: &Host) {
        warnings.iter().for_each(|warning| self.warn(warning));
        let hide = |text: String| self.secrets.hide(&text);
        let describe = |step: &Step| {
            let actions: Vec<String> = step.actions.iter().map(|action| hide(action.to_string())).collect();
            json!({"phase": step.phase.name(), "summary": hide(step.summary.clone()), "actions": actions})
        };
        self.steps = steps.iter().filter(|step| step.is_shown()).map(describe).collect();
        if !self.json {
            let on_one_line = |step: &Step| Step { summary: self.shown(&step.summary), ..step.clone() };
            let plan = step::render(&steps.iter().map(on_one_line).collect::<Vec<_>>(), self.debug);
            if plan.is_empty() { self.say("Nothing to do.") } else { plan.lines().for_each(|line| self.say(line)) }
        }
        let changes = self.look_at_files(steps, host);
        self.show_files(changes);
        self.set_changed(steps.iter().any(Step::changes_host));
    }
}
