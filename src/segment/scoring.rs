//! The exact score of a rule on a prepared case: the hot loop of a search.

use serde::{Deserialize, Serialize};

use super::compiled::{CompiledRule, RuleState};
use super::forest::{FIRST_ROW, Union};
use super::machine::prefetch;
use super::merge::{Decide, MergeLoop, Stop};
use super::prepared::{PreparedCase, Stage, Tally, Truth};
use crate::data::scores::{f_score, mean};
use crate::data::{Overlap, Scores};
use crate::dsl::{Failure, Word};

/// One of the [`Scores`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    #[default]
    F,
    #[serde(alias = "rand-f")]
    RandF,
    /// The only one for which lower is better.
    #[serde(alias = "rand-error")]
    RandError,
}

impl Metric {
    pub fn of(self, scores: &Scores) -> f64 {
        match self {
            Self::F => scores.f,
            Self::RandF => scores.rand_f,
            Self::RandError => scores.rand_error,
        }
    }
}

/// How to score a rule on a case.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trial {
    pub scale: f64,
    pub metric: Metric,
    /// Scoring gives up at the refusal after this many. Rules that refuse most are the slowest.
    pub max_refusals: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scored {
    pub score: f64,
    /// How many calls of the rule returned `keep`.
    pub refusals: usize,
}

/// One thread's working memory. It grows to fit the largest case, and no result depends on it.
#[derive(Default)]
pub struct Scratch {
    merging: MergeLoop,
    memory: Vec<Word>,
    saved: Vec<Word>,
    tally: Tally,
    best: Vec<f64>,
    overlaps: Vec<Overlap>,
}

/// A rule that shows each of its calls to a visitor.
struct Recorder<'a, V> {
    rule: RuleState<'a>,
    args: &'a mut Vec<Word>,
    visit: V,
}

impl PreparedCase {
    /// The score that [`Scores::of`] gives the rule's segmentation, bit for bit.
    pub fn score(
        &self,
        rule: &CompiledRule,
        trial: Trial,
        scratch: &mut Scratch,
    ) -> Result<Scored, Stop> {
        let Scratch { merging, memory, saved, .. } = scratch;
        let mut rule = RuleState::new(rule, &self.graph, memory);
        rule.start(trial.scale)?;
        let mut reached: Option<&Stage> = None;
        let replay = if rule.needs_pixels() { replay::<true> } else { replay::<false> };
        for stage in &self.stages {
            if !replay(stage, reached.map_or(FIRST_ROW, |last| last.rows), &mut rule)? {
                break;
            }
            rule.save(&stage.live_rows, saved);
            reached = Some(stage);
        }

        let forest = merging.restart(self.min_size, trial.max_refusals);
        if let Some(stage) = reached {
            forest.copy_from(&stage.forest);
            std::mem::swap(rule.memory, saved);
            merging.offer(stage, &stage.edges, &mut rule)?;
        } else {
            forest.reset(self.pixels());
            rule.start(trial.scale)?;
            merging.offer(self, &self.edges, &mut rule)?;
        }
        merging.join_small_segments();
        let truth = reached.map_or(&self.truth, |stage| &stage.truth);
        let score = match trial.metric {
            Metric::F => scratch.f(truth),
            metric => metric.of(&scratch.scores(truth)),
        };
        Ok(Scored { score, refusals: scratch.merging.refusals })
    }

    /// Shows `visit` every call of the rule, in order: the flattened arguments, with all the cues
    /// that it declares, and whether it joined. [`CompiledRule::verdict`] takes such arguments.
    pub fn record(
        &self,
        rule: &CompiledRule,
        scale: f64,
        scratch: &mut Scratch,
        visit: impl FnMut(&[Word], bool),
    ) -> Result<(), Stop> {
        let Scratch { merging, memory, saved, .. } = scratch;
        let mut rule = RuleState::new(rule, &self.graph, memory).with_all_cues();
        rule.start(scale)?;
        merging.restart(0, None).reset(self.pixels());
        merging.offer(self, &self.edges, &mut Recorder { rule, args: saved, visit })
    }
}

/// Whether the rule makes all of a stage's merges. `fresh` is the first row that is not in use.
#[inline(never)]
fn replay<const PIXELS: bool>(stage: &Stage, mut fresh: u32, rule: &mut RuleState) -> Result<bool, Failure> {
    rule.reserve(stage.rows);
    let mut taken = 0;
    for merge in &stage.merges {
        prefetch(std::slice::from_ref(merge), 200);
        let union = merge.union(fresh);
        fresh += u32::from(union.to == fresh);
        if PIXELS {
            rule.meet([union.a, union.b].map(|row| {
                let pixel = stage.lone_pixels[taken];
                taken += usize::from(row < FIRST_ROW);
                pixel
            }));
        }
        if !rule.decide::<PIXELS>(merge.weight, union)? {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Scratch {
    fn f(&mut self, truth: &Truth) -> f64 {
        let forest = &mut self.merging.forest;
        forest.flatten();
        self.best.clear();
        for object in truth.iter().skip(1).filter(|shares| !shares.is_empty()) {
            let size: u32 = object.iter().map(|s| (s.end - s.first) * s.pixels).sum();
            let mut best: f64 = 0.0;
            // All lone pixels count as one row of size 1, which is too small to match.
            let row_of = |node: u32| forest.row_of[node as usize];
            self.tally.count(object, forest.rows as usize, row_of, |row, shared| {
                best = best.max(f_score(shared.into(), forest.size(row).into(), size.into()));
            });
            self.best.push(best);
        }
        mean(&self.best, |&f| f)
    }

    fn scores(&mut self, truth: &Truth) -> Scores {
        let forest = &mut self.merging.forest;
        let segments = forest.number(|_, _| {});
        self.overlaps.clear();
        for (object, shares) in (0..).zip(truth) {
            let segment_of = |node: u32| forest.row_of[node as usize];
            self.tally.count(shares, segments, segment_of, |segment, pixels| {
                self.overlaps.push(Overlap { segment, object, pixels: pixels.into() });
            });
        }
        Scores::from_overlaps(&self.overlaps)
    }
}

impl<V: FnMut(&[Word], bool)> Decide for Recorder<'_, V> {
    fn reserve(&mut self, rows: u32) {
        self.rule.reserve(rows);
    }

    fn needs_pixels(&self) -> bool {
        self.rule.needs_pixels()
    }

    fn meet(&mut self, pixels: [u32; 2]) {
        self.rule.meet(pixels);
    }

    #[inline]
    fn decide<const PIXELS: bool>(&mut self, weight: f32, union: Union) -> Result<bool, Failure> {
        self.args.clear();
        self.args.extend(self.rule.args(weight, union));
        let joins = self.rule.decide::<PIXELS>(weight, union)?;
        (self.visit)(self.args, joins);
        Ok(joins)
    }
}
