//! The exact score of a rule on a prepared case: the hot loop of a search.

use std::hint::select_unpredictable;

use super::compiled::{CompiledRule, RuleState};
use super::forest::{FIRST_ROW, Union};
use super::machine::prefetch;
use super::merge::{Decide, Graph, MergeLoop, Stop};
use super::prepared::{Contracted, Level, PreparedCase, Tally, Truth};
use crate::data::scores::{f_score, mean};
use crate::data::{Metric, Overlap, Scores};
use crate::dsl::{Failure, Word};

/// How to score a rule on a case.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trial {
    pub scale: f64,
    pub min_size: usize,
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
    args: Vec<Word>,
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
        let Scratch { merging, memory, .. } = scratch;
        let mut rule = RuleState::new(rule, &self.graph, memory);
        rule.start(trial.scale)?;
        if rule.reads_pixels {
            self.warm_pixels();
        }
        let made = self.whole.replay(&self.graph, &mut rule)?;
        let forest = merging.restart(trial.min_size, trial.max_refusals);
        let truth = if made == self.whole.merges.len() {
            let Contracted { level, nodes, pixels } = &self.contracted;
            let made = level.replay(pixels, &mut rule)?;
            forest.restore(nodes, level.rows[0]);
            level.finish(pixels, made, merging, &mut rule)?
        } else {
            forest.reset(self.pixels());
            self.warm_pixels();
            self.whole.finish(&self.graph, made, merging, &mut rule)?
        };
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
        let Scratch { merging, memory, args, .. } = scratch;
        let mut rule = RuleState::new(rule, &self.graph, memory).with_all_cues();
        rule.start(scale)?;
        merging.restart(0, None).reset(self.pixels());
        merging.offer(&self.graph, &self.whole.edges, &mut Recorder { rule, args, visit })
    }

    /// Pixels are read at random, and come from memory much faster in order.
    fn warm_pixels(&self) {
        for plane in &self.graph.planes {
            (0..plane.len()).step_by(16).for_each(|pixel| prefetch(plane, pixel));
        }
    }
}

impl<E: Copy> Level<E> {
    /// How many of the merges the rule makes before it refuses one.
    fn replay(&self, graph: &impl Graph<E>, rule: &mut RuleState) -> Result<usize, Failure> {
        rule.reserve(self.rows[1]);
        match rule.needs_pixels() {
            true => self.replay_with::<true>(graph, rule),
            false => self.replay_with::<false>(graph, rule),
        }
    }

    #[inline(never)]
    fn replay_with<const PIXELS: bool>(
        &self,
        graph: &impl Graph<E>,
        rule: &mut RuleState,
    ) -> Result<usize, Failure> {
        let (mut fresh, mut taken) = (self.rows[0], 0);
        for (made, merge) in self.merges.iter().enumerate() {
            prefetch(&self.merges, made + 200);
            let union = merge.union(fresh);
            fresh += u32::from(union.to == fresh);
            if PIXELS {
                let [a, b] = self.take_lone(union, &mut taken);
                rule.meet(union, [graph.pixel(a), graph.pixel(b)]);
            }
            if !rule.decide::<PIXELS>(merge.weight, union)? {
                return Ok(made);
            }
        }
        Ok(self.merges.len())
    }

    /// Brings this level's fresh forest to where `made` merges left it, and runs the loop from there.
    fn finish(
        &self,
        graph: &impl Graph<E>,
        made: usize,
        merging: &mut MergeLoop,
        rule: &mut RuleState,
    ) -> Result<&Truth, Stop> {
        let (forest, mut taken) = (&mut merging.forest, 0);
        forest.reserve(self.rows[1]);
        for merge in &self.merges[..made] {
            let union = merge.union(forest.rows);
            forest.link(union);
            for (row, node) in [union.a, union.b].into_iter().zip(self.take_lone(union, &mut taken))
            {
                let own = &mut forest.row_of[node as usize];
                *own = select_unpredictable(row < FIRST_ROW, union.to, *own);
            }
        }
        if let Some(refused) = self.merges.get(made) {
            // The refused edge is the first of its weight that lies between two components.
            let is_lighter = |&edge: &E| graph.weight_of(edge).to_bits() < refused.weight.to_bits();
            let mut rest = self.edges[self.edges.partition_point(is_lighter)..].iter();
            let mut ends = rest.by_ref().map(|&edge| graph.nodes(edge));
            let found = ends.find_map(|nodes| Some((nodes, forest.propose(nodes)?)));
            let (nodes, union) = found.expect("the merge came from one of these edges");
            merging.refuse(nodes, union)?;
            merging.offer(graph, rest.as_slice(), rule)?;
            merging.join_small_segments();
        }
        Ok(&self.truth)
    }

    /// The nodes at a merge's ends. Only that of a lone pixel means anything.
    #[inline(always)]
    fn take_lone(&self, union: Union, taken: &mut usize) -> [u32; 2] {
        let second = *taken + usize::from(union.a < FIRST_ROW);
        let nodes = [self.lone_nodes[*taken], self.lone_nodes[second]];
        *taken = second + usize::from(union.b < FIRST_ROW);
        nodes
    }
}

impl Scratch {
    fn f(&mut self, truth: &Truth) -> f64 {
        let forest = &self.merging.forest;
        self.best.clear();
        for object in truth.iter().skip(1).filter(|shares| !shares.is_empty()) {
            let size: u32 = object.iter().map(|s| (s.end - s.first) * s.pixels).sum();
            let mut best: f64 = 0.0;
            // All lone pixels count as one row of size 1, which is too small to match.
            self.tally.count(
                object,
                forest.rows as usize,
                |node| forest.peek(node),
                |row, shared| {
                    best = best.max(f_score(shared.into(), forest.size(row).into(), size.into()));
                },
            );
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

    fn meet(&mut self, union: Union, pixels: [u32; 2]) {
        self.rule.meet(union, pixels);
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
