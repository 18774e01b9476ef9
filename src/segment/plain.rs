//! FH as the textbook has it: the reference for the fast paths, and the baseline for their speed.

use super::graph::{Edge, PixelGraph};
use crate::data::Labels;

/// A component before a union.
#[derive(Clone, Copy, Debug)]
pub struct Component {
    /// The pixel that stands for it, by which a rule can keep its state.
    pub root: usize,
    pub size: u32,
}

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    size: u32,
    rank: u32,
}

/// The original rule in native code, on edges that are sorted already.
pub fn fh(graph: &PixelGraph, edges: &[Edge], scale: f64, min_size: usize) -> Labels {
    let mut thresholds = vec![scale; graph.pixels()];
    segment(graph, edges, min_size, |weight, a, b, a_survives| {
        let joins = weight <= thresholds[a.root] && weight <= thresholds[b.root];
        if joins {
            let survivor = if a_survives { a.root } else { b.root };
            thresholds[survivor] = weight + scale / f64::from(a.size + b.size);
        }
        joins
    })
}

/// Both passes over all edges. `joins` gets the weight, A, B and whether A would survive.
pub fn segment(
    graph: &PixelGraph,
    edges: &[Edge],
    min_size: usize,
    joins: impl FnMut(f64, Component, Component, bool) -> bool,
) -> Labels {
    let lone = |parent| Node { parent, size: 1, rank: 0 };
    let mut nodes: Vec<Node> = (0..graph.pixels() as u32).map(lone).collect();
    pass(graph, edges, &mut nodes, joins);
    pass(graph, edges, &mut nodes, |_, a, b, _| (a.size.min(b.size) as usize) < min_size);

    let (mut numbers, mut count) = (vec![None; nodes.len()], 0);
    let number = |pixel| {
        *numbers[find(&mut nodes, pixel)].get_or_insert_with(|| {
            count += 1;
            count as u32 - 1
        })
    };
    let ids = (0..graph.pixels() as u32).map(number).collect();
    Labels { width: graph.width, height: graph.height, ids, count }
}

fn pass(
    graph: &PixelGraph,
    edges: &[Edge],
    nodes: &mut [Node],
    mut joins: impl FnMut(f64, Component, Component, bool) -> bool,
) {
    for edge in edges {
        let [a, b] = graph.ends(edge.id()).map(|pixel| find(nodes, pixel));
        if a == b {
            continue;
        }
        let a_survives = nodes[a].rank > nodes[b].rank;
        let component = |root: usize| Component { root, size: nodes[root].size };
        if joins(edge.weight().into(), component(a), component(b), a_survives) {
            let (survivor, other) = if a_survives { (a, b) } else { (b, a) };
            nodes[other].parent = survivor as u32;
            nodes[survivor].size += nodes[other].size;
            nodes[survivor].rank += u32::from(nodes[a].rank == nodes[b].rank);
        }
    }
}

fn find(nodes: &mut [Node], pixel: u32) -> usize {
    let mut root = nodes[pixel as usize].parent;
    while nodes[root as usize].parent != root {
        root = nodes[root as usize].parent;
    }
    nodes[pixel as usize].parent = root;
    root as usize
}
