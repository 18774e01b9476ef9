//! ADATE's transformations, and the compound forms that chain them.
//!
//! Each step hands a [`Draft`] to the next, with the place that it touched. The last step hands
//! finished children to a [`Trial`].

mod abstraction;
mod case_dist;
mod embedding;
mod fitting;
mod replacement;
mod req;
#[cfg(test)]
mod tests;
mod tuning;

use std::fmt;
use std::sync::Arc;

use evoseg_dsl::{Expr, Name, Program};
use serde::{Deserialize, Serialize};

use super::budget::Budget;
use super::code::{Path, evolving, positions, rename_apart};
use super::trial::Trial;
use super::{Calls, Space};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Transformation {
    #[serde(rename = "R")]
    Replacement,
    #[serde(rename = "REQ")]
    Req,
    #[serde(rename = "ABSTR")]
    Abstraction,
    #[serde(rename = "CASE-DIST")]
    CaseDist,
    #[serde(rename = "EMB")]
    Embedding,
    #[serde(rename = "TUNE")]
    Tuning,
}

use Transformation::{Abstraction, CaseDist, Embedding, Replacement, Req, Tuning};

impl Transformation {
    pub const ALL: [Self; 6] = [Replacement, Req, Abstraction, CaseDist, Embedding, Tuning];
}

impl fmt::Display for Transformation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// A chain of transformations.
pub type Form = &'static [Transformation];

/// Each form's share of a parent's budget, with recursion and without. Inventing a function pays
/// mostly through the recursion that it allows. A second replacement works on the best child of
/// the first, so that the cost of the two is a sum and not a product.
const FORMS: [(Form, f64, f64); 12] = [
    (&[Replacement], 0.30, 0.83),
    (&[Tuning], 0.05, 0.08),
    (&[CaseDist], 0.01, 0.005),
    (&[CaseDist, Replacement], 0.03, 0.02),
    (&[Req, Replacement], 0.10, 0.015),
    (&[Req, Replacement, Replacement], 0.05, 0.0),
    (&[Abstraction, Replacement], 0.10, 0.015),
    (&[Abstraction, Req, Replacement, Replacement], 0.25, 0.0),
    (&[Req, Abstraction, Replacement], 0.04, 0.0),
    (&[CaseDist, Abstraction, Replacement], 0.03, 0.0),
    (&[Embedding, Replacement], 0.03, 0.035),
    (&[Req, Embedding, Replacement], 0.01, 0.0),
];

pub fn forms(space: &Space) -> Vec<(f64, Form)> {
    FORMS
        .iter()
        .map(|&(form, with, without)| (if space.recursion { with } else { without }, form))
        .collect()
}

/// A program on its way to becoming a child.
#[derive(Clone)]
pub struct Draft {
    pub program: Program,
    /// The code that the last step touched. The next step works in it or around it.
    focus: Path,
    /// What the last step introduced. A replacement must use one of these.
    required: Vec<Name>,
    /// The code that a REQ put in. A replacement must not throw it away.
    stone: Option<Path>,
}

impl Draft {
    pub fn new(program: Program) -> Self {
        Self { program, focus: vec![], required: vec![], stone: None }
    }

    fn body(&self) -> &Expr {
        &evolving(&self.program).body
    }

    /// The nodes in the focus.
    fn inside(&self) -> impl Iterator<Item = (Path, &Expr)> {
        positions(self.body()).into_iter().filter(|(path, _)| path.starts_with(&self.focus))
    }

    /// The nodes in the focus, and those that contain it.
    fn touching(&self) -> impl Iterator<Item = (Path, &Expr)> {
        let touches =
            |(path, _): &(Path, _)| path.starts_with(&self.focus) || self.focus.starts_with(path);
        positions(self.body()).into_iter().filter(touches)
    }
}

/// Takes each draft that a step makes, with its share of the budget.
type Next<'a> = &'a mut dyn FnMut(Draft, Budget);

/// What the steps of one expansion share.
pub struct Expansion<'a> {
    pub space: &'a Space,
    pub calls: Arc<Calls>,
    pub trial: &'a mut dyn Trial,
    /// Candidates for each unit of budget.
    pub batch: usize,
    /// Whether trials cost so much that only a random sample of each size can be tried.
    pub samples: bool,
}

impl Expansion<'_> {
    /// Tries the children of `draft` that `form` makes within `budget`.
    pub fn expand(&mut self, draft: &Draft, form: &[Transformation], budget: &Budget) {
        let Some((step, rest)) = form.split_first() else {
            // A form that ends without synthesis has one child, which the first batch tried.
            if budget.is_first() {
                self.trial.program(draft.program.clone());
            }
            return;
        };
        let space = self.space;
        match step {
            Replacement if rest.is_empty() => replacement::apply(self, draft, budget),
            Replacement => {
                self.trial.follow(&draft.program);
                replacement::apply(self, draft, budget);
                if let Some(mut program) = self.trial.leader() {
                    rename_apart(&mut program);
                    let leader = Draft { focus: draft.focus.clone(), ..Draft::new(program) };
                    self.expand(&leader, rest, &budget.afresh());
                }
            }
            Tuning => tuning::apply(self, draft, budget),
            Req => req::apply(self, draft, budget, &mut |this, draft, budget| {
                this.expand(&draft, rest, &budget)
            }),
            Abstraction => {
                abstraction::apply(space, draft, budget, &mut |d, b| self.expand(&d, rest, &b))
            }
            CaseDist => case_dist::apply(draft, budget, &mut |d, b| self.expand(&d, rest, &b)),
            Embedding => embedding::apply(space, draft, budget, &mut |wider, budget| {
                let outer = self.calls.clone();
                if evolving(&wider.program).signature != evolving(&draft.program).signature {
                    self.calls = self.trial.record(&wider.program);
                }
                self.expand(&wider, rest, &budget);
                self.calls = outer;
            }),
        }
    }
}
