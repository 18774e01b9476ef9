//! An image with its truth, prepared once so that many rules can be scored on it quickly.
//!
//! Until it first refuses an edge, every rule makes the merges of Kruskal's algorithm. Those are
//! stored, and can be replayed without a search for any component. At a few points the graph that
//! is left is stored too, contracted to its components. A rule goes on from the last such point
//! before its first refusal.

use super::forest::{FIRST_ROW, Forest, Union};
use super::graph::{ALONE, Edge, PixelGraph};
use super::merge::{Decide, Graph, MergeLoop};
use super::settings::Settings;
use crate::data::{Image, Labels};
use crate::dsl::Failure;
use crate::{Error, Result};

/// The graph is contracted when it has this many times fewer components than pixels.
const CONTRACTIONS: [usize; 2] = [5, 16];
/// A contracted graph numbers its nodes with 16 bits.
const MAX_NODES: usize = 1 << 16;

/// An image and its truth, ready for [`Self::score`]. It takes about 50 bytes a pixel.
pub struct PreparedCase {
    pub(super) graph: PixelGraph<'static>,
    pub(super) min_size: usize,
    /// The ids of all edges, in order.
    pub(super) edges: Vec<u32>,
    pub(super) truth: Truth,
    pub(super) stages: Vec<Stage>,
}

/// A run of Kruskal's merges, and the contracted graph that it leads to.
pub(super) struct Stage {
    pub merges: Vec<Merge>,
    /// The lone pixels that the merges take in, in order, and then one to spare.
    pub lone_pixels: Vec<u32>,
    /// How many rows are in use after the merges.
    pub rows: u32,
    /// The rows that are components then. They become the rows of `forest`.
    pub live_rows: Vec<u32>,
    pub forest: Forest,
    /// The first pixel of each node.
    pixels: Vec<u32>,
    pub edges: Vec<ShortEdge>,
    pub truth: Truth,
}

#[derive(Clone, Copy)]
pub(super) struct Merge {
    pub weight: f32,
    a: u32,
    /// Twice B's row, plus one if A survives.
    b: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ShortEdge {
    nodes: [u16; 2],
    weight: f32,
}

/// For the background and then for each object, the nodes that hold its pixels.
pub(super) type Truth = Vec<Vec<Share>>;

/// Each of the nodes from `first` to just before `end` holds this many pixels of an object.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub first: u32,
    pub end: u32,
    pub pixels: u32,
}

/// The rule that joins everything, and notes what it joined.
#[derive(Default)]
struct Kruskal {
    merges: Vec<Merge>,
    lone_pixels: Vec<u32>,
    met: [u32; 2],
}

impl PreparedCase {
    /// Of the settings, the scale is left open.
    pub fn new(image: &Image, truth: &Labels, settings: &Settings) -> Result<Self> {
        if (image.width, image.height) != (truth.width, truth.height) {
            return Err(Error::Usage("an image and its truth differ in size".into()));
        }
        let graph = PixelGraph::new(image, settings)?.into_owned();
        let edges = graph.sorted_edges();
        let mut runs: Truth = vec![vec![]; truth.count];
        let mut first = 0;
        for run in truth.ids.chunk_by(|a, b| a == b) {
            let end = first + run.len() as u32;
            runs[run[0] as usize].push(Share { first, end, pixels: 1 });
            first = end;
        }

        let mut merging = MergeLoop::default();
        merging.restart(0, None).reset(graph.pixels());
        let (mut rest, mut components) = (&edges[..], graph.pixels());
        let stages = CONTRACTIONS.map(|factor| {
            let nodes = graph.pixels().min(MAX_NODES * CONTRACTIONS[0]).div_ceil(factor);
            let mut kruskal = Kruskal::default();
            // An edge makes at most one merge, so this cannot overshoot.
            while let excess @ 1.. = components - kruskal.merges.len() - nodes {
                let next = rest.split_off(..excess).expect("the graph is connected");
                merging.offer(&graph, next, &mut kruskal).expect("Kruskal's rule joins all");
            }
            components = nodes;
            Stage::new(kruskal, &merging.forest, &graph, rest, &runs)
        });
        let edges = edges.iter().map(|edge| edge.id()).collect();
        Ok(Self { graph, min_size: settings.min_size, edges, truth: runs, stages: stages.into() })
    }

    pub fn pixels(&self) -> usize {
        self.graph.pixels()
    }
}

impl Stage {
    fn new(
        kruskal: Kruskal,
        forest: &Forest,
        graph: &PixelGraph,
        rest: &[Edge],
        runs: &Truth,
    ) -> Self {
        let Kruskal { mut merges, mut lone_pixels, .. } = kruskal;
        lone_pixels.push(0);
        let (mut pixels, mut rows, mut copy) = (vec![], vec![], Forest::default());
        copy.copy_from(forest);
        copy.number(|pixel, row| {
            pixels.push(pixel);
            rows.push(row);
        });
        let node_of = copy.row_of;

        let mut edges = vec![ShortEdge::default(); rest.len()];
        let mut count = 0;
        for &edge in rest {
            let nodes = graph.nodes(edge).map(|pixel| node_of[pixel as usize] as u16);
            edges[count] = ShortEdge { nodes, weight: edge.weight() };
            count += usize::from(nodes[0] != nodes[1]);
        }

        let mut tally = Tally::default();
        let mut contract = |runs: &Vec<Share>| {
            let mut shares = vec![];
            let push = |first, pixels| shares.push(Share { first, end: first + 1, pixels });
            tally.count(runs, pixels.len(), |pixel| node_of[pixel as usize], push);
            shares
        };
        let truth = runs.iter().map(&mut contract).collect();
        merges.shrink_to_fit();
        lone_pixels.shrink_to_fit();
        Self {
            merges,
            lone_pixels,
            rows: forest.rows,
            live_rows: rows.iter().copied().filter(|&row| row != ALONE).collect(),
            forest: forest.contract(&rows),
            pixels,
            edges: edges[..count].to_vec(),
            truth,
        }
    }
}

/// Working space for adding up an object's pixels by component.
#[derive(Default)]
pub(super) struct Tally {
    /// All 0 between uses.
    counts: Vec<u32>,
    touched: Vec<u32>,
}

impl Tally {
    /// Calls `visit` with each component that holds pixels of the object, and their number.
    #[inline]
    pub fn count(
        &mut self,
        object: &[Share],
        components: usize,
        mut component_of: impl FnMut(u32) -> u32,
        mut visit: impl FnMut(u32, u32),
    ) {
        self.counts.resize(components.max(self.counts.len()), 0);
        for share in object {
            for component in (share.first..share.end).map(&mut component_of) {
                let count = &mut self.counts[component as usize];
                if *count == 0 {
                    self.touched.push(component);
                }
                *count += share.pixels;
            }
        }
        for component in self.touched.drain(..) {
            visit(component, std::mem::take(&mut self.counts[component as usize]));
        }
    }
}

impl Merge {
    #[inline(always)]
    pub fn union(self, fresh: u32) -> Union {
        Union::new(self.a, self.b / 2, self.b % 2 == 1, fresh)
    }
}

impl Decide for Kruskal {
    fn reserve(&mut self, _rows: u32) {}

    fn needs_pixels(&self) -> bool {
        true
    }

    fn meet(&mut self, pixels: [u32; 2]) {
        self.met = pixels;
    }

    fn decide<const PIXELS: bool>(&mut self, weight: f32, union: Union) -> Result<bool, Failure> {
        let Union { a, b, a_survives, .. } = union;
        self.merges.push(Merge { weight, a, b: 2 * b + u32::from(a_survives) });
        let ends = [a, b].into_iter().zip(self.met);
        self.lone_pixels.extend(ends.filter(|end| end.0 < FIRST_ROW).map(|end| end.1));
        Ok(true)
    }
}

impl Graph<u32> for PreparedCase {
    #[inline(always)]
    fn nodes(&self, id: u32) -> [u32; 2] {
        self.graph.ends(id)
    }

    #[inline(always)]
    fn weight_of(&self, id: u32) -> f32 {
        self.graph.weight(self.graph.ends(id))
    }
}

impl Graph<ShortEdge> for Stage {
    #[inline(always)]
    fn nodes(&self, edge: ShortEdge) -> [u32; 2] {
        edge.nodes.map(u32::from)
    }

    #[inline(always)]
    fn weight_of(&self, edge: ShortEdge) -> f32 {
        edge.weight
    }

    #[inline(always)]
    fn pixel(&self, node: u32) -> u32 {
        self.pixels[node as usize]
    }
}
