//! Compares segmenters on one data set.
//!
//! ```
//! use evoseg::bench::{Entrant, Plan, compare};
//! use evoseg::data::Dataset;
//!
//! let entrants = [Entrant::resolve("fh".as_ref())?, Entrant::resolve("fh-adate".as_ref())?];
//! let comparison = compare(&Dataset::generated(), &entrants, &Plan::default(), |_, _, _| {})?;
//! assert_eq!(comparison.methods[1].images.len(), 20);
//! println!("{comparison}");
//! # Ok::<(), evoseg::Error>(())
//! ```

mod comparison;
mod page;
mod protocol;
mod statistics;
mod table;
mod tuning;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

pub use comparison::{Comparison, Difference, ImageResult, MethodResult, Summary};
pub use protocol::{Part, Protocol};
pub use statistics::CONFIDENCE;
pub(crate) use tuning::{best_scale, refine_scale};

use crate::data::{Dataset, Metric, Reading, Sample, Scores, Split, in_parallel};
use crate::method::{Method, Overrides};
use crate::segment::maximin::{Learner, Options, learn};
use crate::{Error, Result};

/// A method to compare.
#[derive(Clone)]
pub enum Entrant {
    Ready(Method),
    /// A model that is first learnt from the training images.
    Learner(Learner),
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub protocol: Protocol,
    /// The images to report on. With [`Part::Train`], no test image is segmented.
    pub part: Part,
    /// For the rules. Learners take the colour mode and white, and saved models only white.
    pub overrides: Overrides,
    /// What to tune each rule's scale for, on the training images.
    pub tune_scale: Option<Metric>,
    /// Whether to shrink the images to a quarter of their area.
    pub quarter: bool,
    /// For every learner, whichever one these options name.
    pub learning: Options,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            protocol: Protocol::Recorded,
            part: Part::Test,
            overrides: Overrides::default(),
            tune_scale: None,
            quarter: false,
            learning: Options::new(Learner::Cc),
        }
    }
}

impl Plan {
    fn sample(&self, data: &Dataset, index: usize, reading: Reading) -> Result<Sample> {
        let sample = data.sample(index, reading)?;
        if !self.quarter {
            return Ok(sample);
        }
        let vanished = || Error::input(&sample.id.name, "has no object left at quarter size");
        sample.rescaled(0.5).ok_or_else(vanished)
    }
}

impl Entrant {
    /// A learner's name, or whatever [`Method::resolve`] takes.
    pub fn resolve(method: &Path) -> Result<Self> {
        match method.to_string_lossy().parse() {
            Ok(learner) => Ok(Self::Learner(learner)),
            Err(_) => Method::resolve(method).map(Self::Ready),
        }
    }

    pub fn method(&self) -> Option<&Method> {
        match self {
            Self::Ready(method) => Some(method),
            Self::Learner(_) => None,
        }
    }

    fn with(&self, overrides: &Overrides) -> Result<Self> {
        let Self::Ready(method) = self else { return Ok(self.clone()) };
        let only_white = Overrides { white: overrides.white, ..Overrides::default() };
        let overrides = if method.settings().is_some() { overrides } else { &only_white };
        method.clone().with(overrides).map(Self::Ready)
    }
}

/// Scores each entrant, and sets it against the first. `progress` is told what is being done, and
/// how many steps of how many are over.
pub fn compare(
    data: &Dataset,
    entrants: &[Entrant],
    plan: &Plan,
    progress: impl Fn(&str, usize, usize) + Sync,
) -> Result<Comparison> {
    plan.learning.validate()?;
    let entrants: Vec<_> =
        entrants.iter().map(|entrant| entrant.with(&plan.overrides)).collect::<Result<_>>()?;
    let ready: Vec<_> = entrants.iter().filter_map(Entrant::method).collect();
    let rounds = plan.protocol.rounds(data, &ready, plan.part)?;
    let bench = Bench { data, plan, progress: &progress };
    let outcomes = entrants.iter().map(|entrant| bench.outcome(entrant, &rounds));
    Ok(Comparison::new(plan, outcomes.collect::<Result<_>>()?))
}

struct Bench<'a> {
    data: &'a Dataset,
    plan: &'a Plan,
    progress: &'a (dyn Fn(&str, usize, usize) + Sync),
}

/// One entrant as it was fitted in each round, and its results in all of them.
struct Outcome {
    fitted: Vec<Method>,
    images: Vec<ImageResult>,
}

impl Bench<'_> {
    fn outcome(&self, entrant: &Entrant, rounds: &[Split]) -> Result<Outcome> {
        let mut outcome = Outcome { fitted: Vec::new(), images: Vec::new() };
        let mut known: Vec<Option<ImageResult>> = Vec::new();
        for Split { train, test } in rounds {
            let (method, is_fixed) = self.fit(entrant, train)?;
            // A method that learns nothing scores an image the same in every round.
            if !is_fixed || known.is_empty() {
                known = vec![None; self.data.names().len()];
            }
            let mut images: Vec<_> = train.iter().map(|&index| (index, Part::Train)).collect();
            images.extend(test.iter().map(|&index| (index, Part::Test)));
            images.sort_unstable_by_key(|image| image.0);

            let done = AtomicUsize::new(0);
            let results = in_parallel(&images, |&(index, split)| {
                let result = match &known[index] {
                    Some(result) => result.clone(),
                    None => {
                        measure(&method, &self.plan.sample(self.data, index, method.reading())?)
                    }
                };
                let done = done.fetch_add(1, Ordering::Relaxed) + 1;
                (self.progress)(&format!("{}: scoring", method.name), done, images.len());
                let is_rotation = self.plan.protocol == Protocol::Rotation;
                let trained_on = is_rotation.then(|| self.data.names()[train[0]].clone());
                Ok(ImageResult { split, trained_on, ..result })
            })?;
            for (&(index, _), result) in images.iter().zip(&results) {
                known[index] = Some(result.clone());
            }
            outcome.images.extend(results);
            outcome.fitted.push(method);
        }
        Ok(outcome)
    }

    /// The method to score, and whether it owes nothing to these training images.
    fn fit(&self, entrant: &Entrant, train: &[usize]) -> Result<(Method, bool)> {
        let samples =
            |reading| in_parallel(train, |&index| self.plan.sample(self.data, index, reading));
        match (entrant, self.plan.tune_scale) {
            (&Entrant::Learner(learner), _) => {
                let reading = self.plan.overrides.reading_for(self.data, train)?;
                let options = Options { learner, ..self.plan.learning };
                let model = learn(&samples(reading)?, reading, &options, |step| {
                    (self.progress)(&format!("{learner}: learning"), step.done, step.total);
                })?;
                Ok((Method::from_model(learner.to_string(), model), false))
            }
            (Entrant::Ready(method), Some(metric)) if method.settings().is_some() => {
                let message = format!("{}: tuning the scale", method.name);
                let progress = |done, total| (self.progress)(&message, done, total);
                Ok((
                    tuning::tune_scale(method, &samples(method.reading())?, metric, progress)?,
                    false,
                ))
            }
            (Entrant::Ready(method), _) => Ok((method.clone(), true)),
        }
    }
}

fn measure(method: &Method, sample: &Sample) -> ImageResult {
    let start = Instant::now();
    let result = method.segment(&sample.image);
    let seconds = start.elapsed().as_secs_f64();
    ImageResult {
        name: sample.id.name.clone(),
        split: Part::All,
        trained_on: None,
        segments: result.as_ref().map_or(0, |segments| segments.count),
        scores: Scores::of_attempt(result.as_ref().ok(), &sample.truth),
        seconds,
        failure: result.err().map(|error| error.to_string()),
    }
}
