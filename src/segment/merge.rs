//! The merge loop: it offers edges to a rule in order, and then joins the small segments.

use super::forest::{Forest, Union};
use super::graph::{Batches, Edge, PixelGraph};
use crate::data::Labels;
use crate::dsl::Failure;

/// Edges are first sifted this many at a time, without branches, so that their loads overlap.
const CHUNK: usize = 128;

/// Why the loop ended before its last edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("the merge rule {0}")]
    Failed(#[from] Failure),
    #[error("the merge rule refused too many edges")]
    Refusals,
}

/// A merge rule with its state, which it keeps by the forest's rows.
pub(super) trait Decide {
    /// Makes room for this many rows in all.
    fn reserve(&mut self, rows: u32);

    /// Whether [`Self::meet`] has to be called.
    fn needs_pixels(&self) -> bool;

    /// Hints that a pixel will soon be met.
    fn prefetch(&self, _pixel: u32) {}

    /// Says which pixels the two rows of lone pixels stand for in the next decision.
    fn meet(&mut self, pixels: [u32; 2]);

    /// Whether to carry out `union`. If so, the rule has updated its own state.
    fn decide(&mut self, weight: f32, union: Union) -> Result<bool, Failure>;
}

/// A graph whose edges are stored as `E`.
pub(super) trait Graph<E> {
    fn nodes(&self, edge: E) -> [u32; 2];

    fn weight_of(&self, edge: E) -> f32;

    /// The pixel that a node is, if it is only one.
    fn pixel(&self, node: u32) -> u32 {
        node
    }
}

impl Graph<Edge> for PixelGraph<'_> {
    #[inline(always)]
    fn nodes(&self, edge: Edge) -> [u32; 2] {
        self.ends(edge.id())
    }

    #[inline(always)]
    fn weight_of(&self, edge: Edge) -> f32 {
        edge.weight()
    }
}

#[derive(Debug, Default)]
pub(super) struct MergeLoop {
    pub forest: Forest,
    pub refusals: usize,
    max_refusals: usize,
    min_size: usize,
    /// The ends of the refused edges that had a small component. Components only grow, so no other
    /// edge can matter to the small-segment pass.
    postponed: Vec<[u32; 2]>,
}

/// Runs the whole loop on a graph whose edges are not yet sorted.
pub(super) fn segment(
    graph: &PixelGraph,
    rule: &mut impl Decide,
    min_size: usize,
) -> Result<Labels, Stop> {
    let mut merging = MergeLoop::default();
    merging.restart(min_size, None).reset(graph.pixels());
    let mut batches = Batches::default();
    while !batches.is_done() {
        merging.forest.flatten();
        let edges = batches.next(graph, &merging.forest.row_of);
        merging.offer(graph, edges, rule)?;
    }
    merging.join_small_segments();
    let count = merging.forest.number(|_, _| {});
    Ok(Labels { width: graph.width, height: graph.height, ids: merging.forest.row_of, count })
}

impl MergeLoop {
    /// Forgets all refusals. The caller sets the forest that it gets back.
    pub fn restart(&mut self, min_size: usize, max_refusals: Option<usize>) -> &mut Forest {
        (self.min_size, self.max_refusals) = (min_size, max_refusals.unwrap_or(usize::MAX));
        self.refusals = 0;
        self.postponed.clear();
        &mut self.forest
    }

    /// Asks the rule about each edge whose ends lie in different components.
    pub fn offer<E: Copy + Default>(
        &mut self,
        graph: &impl Graph<E>,
        edges: &[E],
        rule: &mut impl Decide,
    ) -> Result<(), Stop> {
        let forest = &mut self.forest;
        let mut sifted = [E::default(); CHUNK];
        for chunk in edges.chunks(CHUNK) {
            let mut count = 0;
            for &edge in chunk {
                sifted[count % CHUNK] = edge;
                count += usize::from(forest.may_be_apart(graph.nodes(edge)));
            }
            if rule.needs_pixels() {
                for &edge in &sifted[..count] {
                    graph.nodes(edge).into_iter().for_each(|node| rule.prefetch(graph.pixel(node)));
                }
            }
            forest.reserve(forest.rows + CHUNK as u32);
            rule.reserve(forest.rows + CHUNK as u32);
            for &edge in &sifted[..count] {
                let nodes = graph.nodes(edge);
                let Some(union) = forest.propose(nodes) else { continue };
                if rule.needs_pixels() {
                    rule.meet(nodes.map(|node| graph.pixel(node)));
                }
                if rule.decide(graph.weight_of(edge), union)? {
                    forest.join(nodes, union);
                    continue;
                }
                self.refusals += 1;
                if self.refusals > self.max_refusals {
                    return Err(Stop::Refusals);
                }
                if has_small_side(forest, union, self.min_size) {
                    self.postponed.push(nodes);
                }
            }
        }
        Ok(())
    }

    pub fn join_small_segments(&mut self) {
        let forest = &mut self.forest;
        for &nodes in &self.postponed {
            if let Some(union) = forest.propose(nodes)
                && has_small_side(forest, union, self.min_size)
            {
                forest.reserve(forest.rows + 1);
                forest.join(nodes, union);
            }
        }
    }
}

#[inline(always)]
fn has_small_side(forest: &Forest, union: Union, min_size: usize) -> bool {
    (forest.size(union.a).min(forest.size(union.b)) as usize) < min_size
}
