//! The steps from the start to a program.

use serde::Serialize;
use similar::TextDiff;

use super::Catalog;
use crate::Result;
use crate::dsl::Program;
use crate::run::HalfScores;
use crate::search::Transformation;

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub id: u64,
    pub program: String,
    /// The transformations that made it from the step before.
    pub transformations: Vec<Transformation>,
    /// The run's count of candidates when it was born.
    pub evaluations: u64,
    /// The search's own score at that time.
    pub fitness: f64,
    pub diff: String,
    /// Its exact scores and their change from the step before, if they were measured.
    pub scores: Option<HalfScores>,
    pub change: Option<HalfScores>,
    #[serde(skip)]
    pub code: Program,
}

/// Oldest first, without exact scores. A past winner that has no descendant left has none.
pub fn lineage(catalog: &Catalog, id: u64) -> Result<Vec<Step>> {
    let mut steps: Vec<Step> = vec![];
    for (id, birth) in Vec::from_iter(catalog.run.search.lineage.ancestry(id)).into_iter().rev() {
        let code = catalog.program(id)?;
        steps.push(Step {
            id,
            program: catalog.name(id),
            transformations: birth.steps.clone(),
            evaluations: birth.evaluations,
            fitness: birth.score,
            diff: steps.last().map(|parent| diff(&parent.code, &code, 1)).unwrap_or_default(),
            scores: None,
            change: None,
            code,
        });
    }
    Ok(steps)
}

/// Gives the steps the scores that are known, by id.
pub fn score_steps(steps: &mut [Step], scores: impl Fn(u64) -> Option<HalfScores>) {
    let mut before = None;
    for step in steps {
        step.scores = scores(step.id);
        step.change = step.scores.zip(before).map(|(now, then)| super::difference(now, then, 1.0));
        before = step.scores;
    }
}

/// A unified diff with this many lines of context. It is empty if nothing has changed.
pub fn diff(old: &Program, new: &Program, context: usize) -> String {
    let texts = TextDiff::from_lines(old.to_string(), new.to_string());
    texts.unified_diff().context_radius(context).to_string()
}
