//! Which files of `-c` are any business of ours.

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use crate::base::problem::{Problem, Status, refusal};
use crate::base::text;
use crate::cli::values;
use crate::model::request::Input;
use crate::salt::given::Given;

/// What a file at `name` within `-c` is, if it is any business of ours.
pub fn kind_of(name: &str, cloud: bool) -> Option<Given> {
    Given::named(name).filter(|kind| cloud || *kind != Given::Cloud)
}

/// Gives `minion_id` the form and the checks of `-i`.
pub fn with_id_checked(mut input: Input) -> Input {
    let name = input.path.display().to_string();
    let as_written = |saved: &[u8]| -> Result<Rc<[u8]>> {
        let id = values::id(text::decode_input(saved, &name)?.trim(), &name)?;
        if id == "localhost" {
            return Err(refusal(format!("Salt ignores the id localhost in {name}"), "choose another"));
        }
        Ok(format!("{id}\n").as_bytes().into())
    };
    if input.name == "minion_id" {
        input.contents =
            input.contents.and_then(|saved| as_written(&saved).map_err(|error| problem_with(&input.path, &error)));
    }
    input
}

pub fn problem_with(path: &Path, error: &anyhow::Error) -> Problem {
    let unreadable = || Problem::new(Status::Refused, format!("could not read {}: {error}", path.display()));
    Problem::within(error)
        .cloned()
        .unwrap_or_else(|| unreadable().hint("check that it is a file that this user may read"))
}
