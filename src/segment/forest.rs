//! Union-find by rank, in which only components of two or more pixels take up a row.
//!
//! Most unions add a lone pixel to a larger component, so there are about a quarter as many rows
//! as pixels, and they stay in cache.

use std::hint::select_unpredictable;

use super::graph::{ALONE, are_apart};
use super::machine::prefetch;

/// Rows 0 and 1 stand for a lone pixel at an edge's end A and at its end B.
pub(super) const FIRST_ROW: u32 = 2;

/// A union of two components, by their rows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Union {
    pub a: u32,
    pub b: u32,
    /// The survivor's row, or a new one for two lone pixels.
    pub to: u32,
    pub a_survives: bool,
}

impl Union {
    /// `fresh` is the first row that is not yet in use.
    #[inline(always)]
    pub fn new(a: u32, b: u32, a_survives: bool, fresh: u32) -> Self {
        let survivor = select_unpredictable(a_survives, a, b);
        Self { a, b, to: select_unpredictable(survivor < FIRST_ROW, fresh, survivor), a_survives }
    }
}

/// A partition of nodes. A node is a pixel, or a component of a contracted graph.
#[derive(Debug, Default)]
pub(super) struct Forest {
    /// For each node, a row in its component's tree, or [`ALONE`].
    pub row_of: Vec<u32>,
    parents: Vec<u32>,
    roots: Vec<Root>,
    /// The number of rows in use.
    pub rows: u32,
}

/// A node of a contracted graph.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    row: u32,
    root: Root,
}

#[derive(Clone, Copy, Debug)]
struct Root {
    size: u32,
    rank: u32,
}

const LONE_PIXEL: Root = Root { size: 1, rank: 0 };

impl Forest {
    /// Makes every one of `pixels` a component of its own.
    pub fn reset(&mut self, pixels: usize) {
        self.row_of.clear();
        self.row_of.resize(pixels, ALONE);
        self.rows = FIRST_ROW;
        self.reserve(FIRST_ROW);
        self.parents[ALONE as usize] = ALONE;
    }

    /// Makes every node a component of its own, with the rows below `rows` in use.
    pub fn restore(&mut self, nodes: &[Node], rows: u32) {
        self.rows = rows;
        self.parents.clear();
        self.parents.extend(0..rows);
        self.reserve(rows);
        self.row_of.clear();
        self.row_of.extend(nodes.iter().map(|node| {
            self.roots[node.row as usize] = node.root;
            node.row
        }));
    }

    /// Makes room for this many rows in all.
    pub fn reserve(&mut self, rows: u32) {
        let rows = self.parents.len().max(rows as usize);
        self.parents.resize(rows, ALONE);
        self.roots.resize(rows, LONE_PIXEL);
    }

    /// The row of a node's component, or [`ALONE`].
    #[inline(always)]
    pub fn find(&mut self, node: u32) -> u32 {
        let root = self.peek(node);
        let row = std::mem::replace(&mut self.row_of[node as usize], root);
        self.parents[row as usize] = root;
        root
    }

    /// [`Self::find`] without shortening the path.
    #[inline(always)]
    pub fn peek(&self, node: u32) -> u32 {
        let row = self.row_of[node as usize];
        // Two steps nearly always suffice, so the processor can predict the loop.
        let mut root = self.parents[self.parents[row as usize] as usize];
        while self.parents[root as usize] != root {
            root = self.parents[root as usize];
        }
        root
    }

    /// A bit for each of up to 64 edges, the last one's lowest, which is 0 only if its ends lie in one component.
    #[inline(always)]
    pub fn sift(&self, edges: impl Iterator<Item = [u32; 2]>) -> u64 {
        let parent = |node: u32| self.parents[self.row_of[node as usize] as usize];
        let apart = edges.map(|[a, b]| u64::from(are_apart(parent(a), parent(b))));
        apart.fold(0, |bits, bit| 2 * bits + bit)
    }

    #[inline(always)]
    pub fn prefetch_parent(&self, node: u32) {
        prefetch(&self.parents, self.row_of[node as usize] as usize);
    }

    /// Returns the row that is likely to be the node's root.
    #[inline(always)]
    pub fn prefetch_root(&self, node: u32) -> u32 {
        let row = self.parents[self.row_of[node as usize] as usize];
        prefetch(&self.parents, row as usize);
        prefetch(&self.roots, row as usize);
        row
    }

    #[inline(always)]
    pub fn size(&self, row: u32) -> u32 {
        self.roots[row as usize].size
    }

    /// The union of the components of two nodes, unless they are one already.
    #[inline(always)]
    pub fn propose(&mut self, [a, b]: [u32; 2]) -> Option<Union> {
        let (a, b) = (self.find(a), self.find(b));
        are_apart(a, b).then(|| {
            let a_survives = self.roots[a as usize].rank > self.roots[b as usize].rank;
            Union::new(a, b.max(1), a_survives, self.rows)
        })
    }

    /// Carries out what [`Self::propose`] gave for `nodes`. A new row must have been reserved.
    #[inline(always)]
    pub fn join(&mut self, nodes: [u32; 2], union: Union) {
        self.link(union);
        for node in nodes {
            self.row_of[node as usize] = union.to;
        }
    }

    /// The part of a join that concerns rows. Lone pixels have yet to be pointed at theirs.
    #[inline(always)]
    pub fn link(&mut self, Union { a, b, to, .. }: Union) {
        let [first, second] = [a, b].map(|row| self.roots[row as usize]);
        let rank = first.rank.max(second.rank) + u32::from(first.rank == second.rank);
        self.roots[to as usize] = Root { size: first.size + second.size, rank };
        for row in [a, b, to] {
            self.parents[row as usize] = to;
        }
        self.parents[ALONE as usize] = ALONE;
        self.rows += u32::from(to == self.rows);
    }

    /// Points every node at the root of its tree.
    pub fn flatten(&mut self) {
        // Pointer jumping takes a few more steps than a find for each row, but never mispredicts.
        let parents = &mut self.parents[..self.rows as usize];
        let mut moved = true;
        while std::mem::take(&mut moved) {
            for row in FIRST_ROW as usize..parents.len() {
                let next = parents[parents[row] as usize];
                parents[row] = parents[next as usize];
                moved |= parents[row] != next;
            }
        }
        for row in &mut self.row_of {
            *row = parents[*row as usize];
        }
    }

    /// Replaces each node's row by the number of its component, counting in the order of their
    /// first nodes. `visit` gets each component's first node and row. Returns their count, and
    /// leaves the forest fit only to be reset.
    pub fn number(&mut self, mut visit: impl FnMut(u32, u32)) -> usize {
        self.flatten();
        let (numbers, mut count) = (&mut self.parents, 0);
        numbers.fill(u32::MAX);
        for (node, row) in (0..).zip(&mut self.row_of) {
            let number = &mut numbers[*row as usize];
            if *number == u32::MAX || *row == ALONE {
                visit(node, *row);
                *number = count;
                count += 1;
            }
            *row = *number;
        }
        count as usize
    }

    /// The component with this row as a node, for [`Self::restore`].
    pub fn node(&self, row: u32) -> Node {
        Node { row, root: self.roots[row as usize] }
    }
}
