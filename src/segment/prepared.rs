//! An image with its truth, prepared once so that many rules can be scored on it quickly.
//!
//! Until it first refuses an edge, every rule makes the merges of Kruskal's algorithm. Those are
//! stored, and can be replayed without a search for any component. The graph that is left near
//! the end is stored too, contracted to its components. A rule that gets so far goes on in that.

use super::forest::{FIRST_ROW, Forest, Node, Union};
use super::graph::{Edge, PixelGraph};
use super::merge::{Decide, Graph, MergeLoop};
use super::settings::Settings;
use crate::data::{Image, Labels};
use crate::dsl::Failure;
use crate::{Error, Result};

/// The graph is contracted when it has this many times fewer components than pixels. Most useful
/// rules first refuse later. A second contraction gains 4% in time for a fifth more memory.
const CONTRACTION: usize = 6;
/// A contracted graph numbers its nodes with 16 bits.
const MAX_NODES: usize = 1 << 16;

/// An image and its truth, ready for [`Self::score`]. It takes about 48 bytes a pixel.
pub struct PreparedCase {
    pub(super) graph: PixelGraph<'static>,

    /// The graph of pixels, whose edges are stored by their ids.
    pub(super) whole: Level<u32>,
    pub(super) contracted: Contracted,
}

/// A graph, with Kruskal's merges on it up to the contraction or to the end.
pub(super) struct Level<E> {
    pub edges: Vec<E>,
    pub truth: Truth,
    pub merges: Vec<Merge>,
    /// The lone pixels that the merges take in, as nodes and in order, and then one to spare.
    pub lone_nodes: Vec<u32>,
    /// How many rows are in use before the merges and after them.
    pub rows: [u32; 2],
}

pub(super) struct Contracted {
    pub level: Level<ShortEdge>,
    pub nodes: Vec<Node>,
    pub pixels: FirstPixels,
}

/// The first pixel of each node of a contracted graph.
pub(super) struct FirstPixels(Vec<u32>);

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
    lone_nodes: Vec<u32>,
}

/// A graph that passes its nodes off as pixels, so that a rule meets those.
struct ByNode<'a>(&'a FirstPixels);

impl PreparedCase {
    /// Of the settings, the scale and the minimum size are left to each [`Trial`](super::Trial).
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
        let mut whole = Level::new(edges, runs, &merging.forest);
        let nodes = graph.pixels().div_ceil(CONTRACTION).min(MAX_NODES);
        let used = whole.merge_down(&graph, &mut merging, nodes);
        let mut contracted =
            Contracted::new(&graph, &whole.edges[used..], &whole.truth, &mut merging.forest);
        contracted.level.merge_down(&ByNode(&contracted.pixels), &mut merging, 1);
        let Level { edges, truth, merges, lone_nodes, rows } = whole;
        let edges = edges.iter().map(|edge| edge.id()).collect();
        let whole = Level { edges, truth, merges, lone_nodes, rows };
        Ok(Self { graph, whole, contracted })
    }

    /// Lets a shrunk image stand for its original, in which each of its pixels is this wide. A rule
    /// then reads sizes and places that make it act about as it does there.
    pub fn with_pitch(mut self, pitch: f64) -> Self {
        self.graph.pitch = pitch;
        self
    }

    pub fn pixels(&self) -> usize {
        self.graph.pixels()
    }
}

impl<E: Copy> Level<E> {
    fn new(edges: Vec<E>, truth: Truth, forest: &Forest) -> Self {
        Self { edges, truth, merges: vec![], lone_nodes: vec![], rows: [forest.rows; 2] }
    }

    /// Stores Kruskal's merges until `target` components are left. Returns how many edges that took.
    fn merge_down(
        &mut self,
        graph: &impl Graph<E>,
        merging: &mut MergeLoop,
        target: usize,
    ) -> usize {
        let (mut kruskal, mut rest) = (Kruskal::default(), &self.edges[..]);
        let wanted = merging.forest.row_of.len() - target;
        // An edge makes at most one merge, so this cannot overshoot.
        while let missing @ 1.. = wanted - kruskal.merges.len() {
            let next = rest.split_off(..missing).expect("the graph is connected");
            merging.offer(graph, next, &mut kruskal).expect("Kruskal's rule joins all");
        }
        kruskal.lone_nodes.push(0);
        // The copies have no spare capacity.
        (self.merges, self.lone_nodes) = (kruskal.merges.clone(), kruskal.lone_nodes.clone());
        self.rows[1] = merging.forest.rows;
        self.edges.len() - rest.len()
    }
}

impl Contracted {
    /// Contracts a graph to the components of `forest`, which become the forest's nodes.
    fn new(graph: &PixelGraph, rest: &[Edge], truth: &Truth, forest: &mut Forest) -> Self {
        let (mut pixels, mut rows) = (vec![], vec![]);
        forest.number(|pixel, row| {
            pixels.push(pixel);
            rows.push(row);
        });
        let node_of = |node: u32| forest.row_of[node as usize];

        let mut edges = vec![ShortEdge::default(); rest.len()];
        let mut count = 0;
        for &edge in rest {
            let nodes = graph.nodes(edge).map(|node| node_of(node) as u16);
            edges[count] = ShortEdge { nodes, weight: edge.weight() };
            count += usize::from(nodes[0] != nodes[1]);
        }

        let mut tally = Tally::default();
        let contract = |object: &Vec<Share>| {
            let mut shares = vec![];
            let push = |first, pixels| shares.push(Share { first, end: first + 1, pixels });
            tally.count(object, rows.len(), node_of, push);
            shares.clone()
        };
        let level =
            Level::new(edges[..count].to_vec(), truth.iter().map(contract).collect(), forest);
        let nodes: Vec<_> = rows.iter().map(|&row| forest.node(row)).collect();
        forest.restore(&nodes, forest.rows);
        Self { level, nodes, pixels: FirstPixels(pixels) }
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

    fn meet(&mut self, union: Union, nodes: [u32; 2]) {
        let ends = [union.a, union.b].into_iter().zip(nodes);
        self.lone_nodes.extend(ends.filter(|end| end.0 < FIRST_ROW).map(|end| end.1));
    }

    fn decide<const PIXELS: bool>(&mut self, weight: f32, union: Union) -> Result<bool, Failure> {
        let Union { a, b, a_survives, .. } = union;
        self.merges.push(Merge { weight, a, b: 2 * b + u32::from(a_survives) });
        Ok(true)
    }
}

impl Graph<ShortEdge> for ByNode<'_> {
    fn nodes(&self, edge: ShortEdge) -> [u32; 2] {
        self.0.nodes(edge)
    }

    fn weight_of(&self, edge: ShortEdge) -> f32 {
        self.0.weight_of(edge)
    }
}

impl Graph<u32> for PixelGraph<'_> {
    #[inline(always)]
    fn nodes(&self, id: u32) -> [u32; 2] {
        self.ends(id)
    }

    #[inline(always)]
    fn weight_of(&self, id: u32) -> f32 {
        self.weight(self.ends(id))
    }
}

impl Graph<ShortEdge> for FirstPixels {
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
        self.0[node as usize]
    }
}
