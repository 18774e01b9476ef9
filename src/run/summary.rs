//! `summary.json`: a run's scores and counts.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{State, Stop};
use crate::data::SampleId;
use crate::dsl::Program;
use crate::files::read_text;
use crate::problems::{Experiment, Half};
use crate::report::table::aligned;
use crate::search::{self, Transformation, Yield};
use crate::segment::MergeRule;
use crate::spec::{Spec, Tuned};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Of the evoseg that wrote this.
    pub version: String,
    /// The name of the spec that the run started from.
    pub spec: String,
    pub seed: u64,
    /// `None` while the run goes on, and after it was killed.
    pub stop: Option<Stop>,
    pub evaluations: u64,
    pub rounds: u64,
    pub seconds: f64,
    /// The name of the score, such as `F`.
    pub score: String,
    pub lower_is_better: bool,
    /// The starting program as the user gave it.
    pub start: HalfScores,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tuned_start: Option<TunedStart>,
    /// The program in `best.sml`.
    pub best: Best,
    pub transformations: BTreeMap<Transformation, Yield>,
    /// Its training images, and those of the run whose winner it started from.
    pub trained_on: Vec<SampleId>,
}

/// Exact scores. A half with no cases has none.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HalfScores {
    pub train: Option<f64>,
    pub test: Option<f64>,
}

/// The starting rule with the settings that suit the training images.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TunedStart {
    pub sigma: f64,
    pub scale: f64,
    pub min_size: usize,
    #[serde(flatten)]
    pub scores: HalfScores,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Best {
    pub id: u64,
    pub bits: f64,
    #[serde(flatten)]
    pub scores: HalfScores,
}

impl HalfScores {
    fn of(score: impl Fn(Half) -> Option<f64>) -> Self {
        Self { train: score(Half::Train), test: score(Half::Test) }
    }
}

impl Best {
    pub(super) fn of(problem: &dyn Experiment, id: u64, program: &Program) -> Self {
        let scores = HalfScores::of(|half| problem.score(program, half));
        Self { id, bits: search::bits(problem.space(), program), scores }
    }
}

impl Summary {
    pub fn read(path: &Path) -> Result<Self> {
        serde_json::from_str(&read_text(path)?).map_err(|cause| Error::input(path, cause))
    }

    /// Scores the start, which stands as the best until another is scored.
    pub(super) fn of_start(spec: &Spec, problem: &dyn Experiment, state: &State) -> Result<Self> {
        let own = &state.fingerprint.images[Half::Train as usize];
        let inherited = state.inherited.iter().filter(|id| !own.contains(id));
        let best = Best::of(problem, 0, &problem.space().seed);
        let tuned_start = changed_settings(spec)?.map(|Tuned { sigma, scale, min_size }| {
            TunedStart { sigma, scale, min_size, scores: best.scores }
        });
        let start = match tuned_start {
            Some(_) => HalfScores::of(|half| problem.start_score(half)),
            None => best.scores,
        };
        Ok(Self {
            version: env!("CARGO_PKG_VERSION").into(),
            spec: state.name.clone(),
            seed: spec.keys.search.seed,
            stop: None,
            evaluations: 0,
            rounds: 0,
            seconds: 0.0,
            score: problem.score_name().into(),
            lower_is_better: problem.lower_is_better(),
            start,
            tuned_start,
            best,
            transformations: BTreeMap::new(),
            trained_on: own.iter().chain(inherited).cloned().collect(),
        })
    }

    pub(super) fn update_counts(&mut self, State { search, seconds, .. }: &State) {
        self.evaluations = search.evaluations;
        self.rounds = search.rounds;
        self.seconds = *seconds;
        self.transformations = Transformation::ALL.into_iter().zip(search.yields).collect();
    }
}

/// The tuned settings, unless they are those that the user gave.
fn changed_settings(spec: &Spec) -> Result<Option<Tuned>> {
    let Some(keys) = spec.keys.images.as_ref().filter(|keys| keys.tune) else { return Ok(None) };
    let given = keys.overrides().apply(*MergeRule::parse(&spec.program.text)?.settings())?;
    Ok(keys.tuned.filter(|tuned| tuned.applied_to(given) != given))
}

/// The winner's scores beside the start's, as a table.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let row = |name: String, scores: HalfScores| {
            let show = |score: Option<f64>| score.map_or("-".into(), |score| format!("{score:.4}"));
            vec![name, show(scores.train), show(scores.test)]
        };
        let mut rows = vec![vec![self.score.clone(), "train".into(), "test".into()]];
        rows.push(row("start".into(), self.start));
        rows.extend(self.tuned_start.map(|t| row("tuned start".into(), t.scores)));
        rows.push(row(format!("best ({:.0} bits)", self.best.bits), self.best.scores));
        writeln!(f, "{}", aligned(&rows, 1))?;
        write!(f, "{} candidates in {:.1} s", self.evaluations, self.seconds)?;
        self.stop.map_or(Ok(()), |stop| write!(f, "; {stop}"))
    }
}
