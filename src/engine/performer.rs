//! What a task's steps are handed to. A real run and a forecast go through the same steps, and differ only in this.

use anyhow::Result;

use crate::host::Host;
use crate::model::salt::Salt;
use crate::model::step::Step;
use crate::packages::Package;

/// What an install is meant to leave on the host.
pub struct ExpectedSalt {
    pub salt: Salt,
    pub packages: Vec<Package>,
}

/// Carries out steps, or pretends to.
pub trait Performer {
    /// As it was at the last look.
    fn host(&self) -> &Host;

    /// Returns the output of the last action, which a forecast does not have.
    fn perform(&mut self, steps: &[Step]) -> Result<Option<String>>;

    /// Brings `host` up to date with the steps so far. A forecast has only `expected` to tell what an install leaves.
    fn look_again(&mut self, expected: Option<ExpectedSalt>) -> Result<()>;

    fn warn(&mut self, warnings: &[String]);
}
