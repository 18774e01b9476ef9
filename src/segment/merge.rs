//! The merge loop: it offers edges to a rule in order, and then joins the small segments.

use super::forest::{Forest, Union};
use super::graph::{Batches, Edge, PixelGraph};
use super::machine::prefetch;
use crate::data::Labels;
use crate::dsl::Failure;

/// Edges are first sifted this many at a time, without branches.
const CHUNK: usize = u64::BITS as usize;
/// Rows are reserved for this many edges at a time.
const BLOCK: usize = 16 * CHUNK;
/// With more nodes than this, the loop waits mostly for memory.
const CACHED_NODES: usize = 1 << 20;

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
    fn prefetch_pixel(&self, _pixel: u32) {}

    fn prefetch_row(&self, _row: u32) {}

    /// Says which pixel each side of the next union is, if it is a lone one.
    fn meet(&mut self, union: Union, pixels: [u32; 2]);

    /// Whether to carry out `union`. If so, the rule has updated its own state.
    /// `PIXELS` is what [`Self::needs_pixels`] returns.
    fn decide<const PIXELS: bool>(&mut self, weight: f32, union: Union) -> Result<bool, Failure>;
}

/// A graph whose edges are stored as `E`.
pub(super) trait Graph<E> {
    fn nodes(&self, edge: E) -> [u32; 2];

    fn weight_of(&self, edge: E) -> f32;

    /// The pixel that a node is, if it is only one.
    #[inline(always)]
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

impl MergeLoop {
    /// Runs both passes on a graph whose edges are not yet sorted.
    pub fn segment(
        &mut self,
        graph: &PixelGraph,
        batches: &mut Batches,
        rule: &mut impl Decide,
        min_size: usize,
    ) -> Result<Labels, Stop> {
        self.restart(min_size, None).reset(graph.pixels());
        batches.restart();
        while !batches.is_done() {
            self.offer(graph, batches.next(graph, &self.forest.row_of), rule)?;
            if !batches.is_done() {
                self.forest.flatten();
            }
        }
        self.join_small_segments();
        let count = self.forest.number(|_, _| {});
        let ids = std::mem::take(&mut self.forest.row_of);
        Ok(Labels { width: graph.width, height: graph.height, ids, count })
    }

    /// Forgets all refusals. The caller sets the forest that it gets back.
    pub fn restart(&mut self, min_size: usize, max_refusals: Option<usize>) -> &mut Forest {
        (self.min_size, self.max_refusals) = (min_size, max_refusals.unwrap_or(usize::MAX));
        self.refusals = 0;
        self.postponed.clear();
        &mut self.forest
    }

    /// Asks the rule about each edge whose ends lie in different components.
    pub fn offer<E: Copy>(
        &mut self,
        graph: &impl Graph<E>,
        edges: &[E],
        rule: &mut impl Decide,
    ) -> Result<(), Stop> {
        // Each case gets a loop of its own, with nothing in it that it does not need.
        match (rule.needs_pixels(), self.forest.row_of.len() > CACHED_NODES) {
            (false, false) => self.offer_with::<E, false, false>(graph, edges, rule),
            (false, true) => self.offer_with::<E, false, true>(graph, edges, rule),
            (true, false) => self.offer_with::<E, true, false>(graph, edges, rule),
            (true, true) => self.offer_with::<E, true, true>(graph, edges, rule),
        }
    }

    #[inline(never)]
    fn offer_with<E: Copy, const PIXELS: bool, const PREFETCH: bool>(
        &mut self,
        graph: &impl Graph<E>,
        edges: &[E],
        rule: &mut impl Decide,
    ) -> Result<(), Stop> {
        for (block, first) in edges.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
            let rows = self.forest.rows + BLOCK as u32;
            self.forest.reserve(rows);
            rule.reserve(rows);
            for (chunk, first) in block.chunks(CHUNK).zip((first..).step_by(CHUNK)) {
                for line in (0..CHUNK).step_by(64 / size_of::<E>()) {
                    prefetch(edges, first + 6 * CHUNK + line);
                }
                let sifted = match PREFETCH {
                    true => u64::MAX,
                    false => self.forest.sift(chunk.iter().map(|&edge| graph.nodes(edge))),
                };
                let mut pending = sifted.reverse_bits() >> (CHUNK - chunk.len());
                while pending != 0 {
                    let index = pending.trailing_zeros() as usize;
                    pending &= pending - 1;
                    if PREFETCH {
                        prefetch_ahead::<E, PIXELS>(
                            &self.forest,
                            graph,
                            &edges[first + index..],
                            rule,
                        );
                    }
                    let (edge, nodes) = (chunk[index], graph.nodes(chunk[index]));
                    let Some(union) = self.forest.propose(nodes) else { continue };
                    if PIXELS {
                        rule.meet(union, [graph.pixel(nodes[0]), graph.pixel(nodes[1])]);
                    }
                    if rule.decide::<PIXELS>(graph.weight_of(edge), union)? {
                        self.forest.join(nodes, union);
                    } else {
                        self.refuse(nodes, union)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Notes that the rule refused the edge between `nodes`.
    #[inline(always)]
    pub fn refuse(&mut self, nodes: [u32; 2], union: Union) -> Result<(), Stop> {
        // A branch on the sizes would be hard to predict.
        let is_small = has_small_side(&self.forest, union, self.min_size);
        self.postponed.push(nodes);
        self.postponed.truncate(self.postponed.len() - usize::from(!is_small));
        self.refusals += 1;
        if self.refusals > self.max_refusals { Err(Stop::Refusals) } else { Ok(()) }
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

/// Each step of a find needs the load before it, so each is fetched some edges after that one.
#[inline(always)]
fn prefetch_ahead<E: Copy, const PIXELS: bool>(
    forest: &Forest,
    graph: &impl Graph<E>,
    edges: &[E],
    rule: &impl Decide,
) {
    let Some(edges) = edges.first_chunk::<48>() else { return };
    for node in graph.nodes(edges[47]) {
        prefetch(&forest.row_of, node as usize);
        if PIXELS {
            rule.prefetch_pixel(graph.pixel(node));
        }
    }
    for node in graph.nodes(edges[28]) {
        forest.prefetch_parent(node);
    }
    for node in graph.nodes(edges[14]) {
        rule.prefetch_row(forest.prefetch_root(node));
    }
}

#[inline(always)]
fn has_small_side(forest: &Forest, union: Union, min_size: usize) -> bool {
    (forest.size(union.a).min(forest.size(union.b)) as usize) < min_size
}
