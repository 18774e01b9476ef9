//! A run's problem, and the exact scores of many programs on it.

use std::ops::Deref;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Result;
use crate::data::scores::mean;
use crate::data::{Sample, Scores, each_in_parallel};
use crate::dsl::Program;
use crate::problems::{Examples, Experiment, Half, Rules, prepare};
use crate::run::{HalfScores, Run};
use crate::segment::{MergeRule, Scratch, Settings, Trial};
use crate::spec::Spec;

pub const HALVES: [Half; 2] = [Half::Train, Half::Test];

/// Past this size, segmenting an image anew for each rule beats preparing it once.
const MOST_PREPARED_PIXELS: usize = 1 << 20;

/// An [`Experiment`] whose kind is known, so that its images or cases can be shown.
pub enum Subject {
    Images(Box<Rules>),
    Cases(Box<Examples>),
}

impl Subject {
    /// Like [`crate::problems::open`].
    pub fn open(spec: &mut Spec) -> Result<Self> {
        Ok(match spec.keys.images {
            Some(_) => Self::Images(Box::new(Rules::open(spec)?)),
            None => Self::Cases(Box::new(Examples::open(spec)?)),
        })
    }

    /// The problem of a run, whose images may have moved to `data`.
    pub fn of_run(run: &Run, data: Option<&Path>) -> Result<Self> {
        let mut spec = run.located_spec(data)?;
        let subject = Self::open(&mut spec)?;
        run.check_images(&spec, &*subject)?;
        Ok(subject)
    }
}

impl Deref for Subject {
    type Target = dyn Experiment;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Images(rules) => &**rules,
            Self::Cases(examples) => &**examples,
        }
    }
}

/// Scores programs together, so that each image is prepared once and only one is in memory.
pub struct Scorer<'a> {
    pub subject: &'a Subject,
    /// The images that count.
    pub samples: Vec<(Half, &'a Sample)>,
}

impl<'a> Scorer<'a> {
    pub fn new(subject: &'a Subject) -> Self {
        let samples = match subject {
            Subject::Images(rules) => {
                let half = |half| rules.samples(half).iter().map(move |sample| (half, sample));
                HALVES.into_iter().flat_map(half).collect()
            }
            Subject::Cases(_) => vec![],
        };
        Self { subject, samples }
    }

    pub fn scores(&self, programs: &[Program]) -> Result<Vec<HalfScores>> {
        self.scores_at(None, programs)
    }

    /// The scores with other settings than the run's.
    pub(super) fn scores_at(
        &self,
        settings: Option<Settings>,
        programs: &[Program],
    ) -> Result<Vec<HalfScores>> {
        let Subject::Images(rules) = self.subject else {
            return Ok(each_in_parallel(programs, |program| {
                let [train, test] = HALVES.map(|half| self.subject.score(program, half));
                HalfScores { train, test }
            }));
        };
        let settings = settings.unwrap_or(rules.settings());
        let rule = |program: &Program| MergeRule::new(program.clone(), settings);
        let compiled = programs.iter().map(rule).collect::<Result<Vec<_>>>()?;
        let by_image =
            self.on_images(rules, settings, |score| compiled.iter().map(score).collect::<Vec<_>>());
        let of_half = |index: usize, half: Half| {
            let own = by_image.iter().zip(&self.samples).filter(|(_, sample)| sample.0 == half);
            let scores: Vec<_> = own.map(|(scores, _)| scores[index]).collect();
            (!scores.is_empty()).then(|| mean(&scores, |&score| score))
        };
        let both = |i| HalfScores { train: of_half(i, Half::Train), test: of_half(i, Half::Test) };
        Ok((0..programs.len()).map(both).collect())
    }

    /// The first of `others` with the score of `program` on every image of both halves, or with
    /// its output on every case.
    pub fn first_alike(&self, program: &Program, others: &[Program]) -> Result<Option<usize>> {
        let rules = match self.subject {
            Subject::Images(rules) => rules,
            Subject::Cases(examples) => {
                let outputs = |program, half| {
                    // A long output is cut short, so its text alone does not tell that it is right.
                    let cases = examples.show(program, half).into_iter();
                    Vec::from_iter(cases.map(|case| (case.output, case.right)))
                };
                let wanted = HALVES.map(|half| (half, outputs(program, half)));
                let is_alike =
                    |other| wanted.iter().all(|(half, own)| outputs(other, *half) == *own);
                return Ok(others.iter().position(is_alike));
            }
        };
        let rule = |program: &Program| MergeRule::new(program.clone(), rules.settings());
        let own = rule(program)?;
        let entrant = |other| Ok((rule(other)?, AtomicBool::new(true)));
        let others = others.iter().map(entrant).collect::<Result<Vec<_>>>()?;
        self.on_images(rules, rules.settings(), |score| {
            let wanted = score(&own);
            for (other, is_alike) in &others {
                if is_alike.load(Ordering::Relaxed) && score(other) != wanted {
                    is_alike.store(false, Ordering::Relaxed);
                }
            }
        });
        Ok(others.into_iter().position(|other| other.1.into_inner()))
    }

    /// Calls `work` once for each image, with the function that scores on it a rule that has
    /// these settings.
    fn on_images<T: Send>(
        &self,
        rules: &Rules,
        settings: Settings,
        work: impl Fn(&mut dyn FnMut(&MergeRule) -> f64) -> T + Sync,
    ) -> Vec<T> {
        let Settings { scale, min_size, .. } = settings;
        let trial = Trial { scale, min_size, metric: rules.metric(), max_refusals: None };
        let worst = trial.metric.of(&Scores::WORST);
        each_in_parallel(&self.samples, |(_, sample)| {
            if sample.truth.ids.len() > MOST_PREPARED_PIXELS {
                return work(&mut |rule| rules.score_on(rule, sample));
            }
            let (case, scratch) = (prepare(sample, &settings), &mut Scratch::default());
            work(&mut |rule| {
                case.score(rule.compiled(), trial, scratch).map_or(worst, |done| done.score)
            })
        })
    }
}
