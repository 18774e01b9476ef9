//! Graphs, and the two tools of Kruskal's algorithm: disjoint sets and a sort of the edges.

use crate::segment::sort::sort;

/// An undirected graph on the vertices `0..vertices`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    pub vertices: usize,
    pub edges: Vec<[u32; 2]>,
}

impl Graph {
    /// The 4-connected graph of an image's pixels.
    pub fn grid(width: usize, height: usize) -> Self {
        let grid = Grid::new(width, height);
        Self { vertices: width * height, edges: grid.edges().filter(|[a, b]| a != b).collect() }
    }

    /// Each vertex's component once only the edges with an affinity above `threshold` are left,
    /// numbered in the order of their first vertices, and the number of components.
    pub fn components(&self, affinities: &[f32], threshold: f32) -> (Vec<u32>, usize) {
        let mut sets = DisjointSets::new(self.vertices);
        for (&ends, &affinity) in self.edges.iter().zip(affinities) {
            if affinity > threshold
                && let Some(roots) = sets.distinct_roots(ends)
            {
                sets.union(roots);
            }
        }
        sets.into_ids()
    }
}

/// The edges of [`Graph::grid`], computed and not stored, which saves 16 bytes a pixel.
///
/// Each pixel has an edge to the right and one down. At the border it leads back to the pixel.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    width: u32,
    pixels: u32,
}

impl Grid {
    pub fn new(width: usize, height: usize) -> Self {
        Self { width: width as u32, pixels: (width * height) as u32 }
    }

    pub fn edges(self) -> impl Iterator<Item = [u32; 2]> {
        (0..2 * self.pixels as usize).map(move |edge| self.ends(edge))
    }

    #[inline]
    pub fn ends(self, edge: usize) -> [u32; 2] {
        let pixel = (edge / 2) as u32;
        let right = u32::from(!(pixel + 1).is_multiple_of(self.width));
        let down = if pixel + self.width < self.pixels { self.width } else { 0 };
        [pixel, pixel + [right, down][edge % 2]]
    }
}

/// Union-find with union by size and path halving.
pub(super) struct DisjointSets {
    parent: Vec<u32>,
    size: Vec<u32>,
}

impl DisjointSets {
    pub fn new(count: usize) -> Self {
        Self { parent: (0..count as u32).collect(), size: vec![1; count] }
    }

    /// The roots of an edge's ends, that of the larger set first, unless they are one.
    #[inline]
    pub fn distinct_roots(&mut self, [a, b]: [u32; 2]) -> Option<[usize; 2]> {
        let (a, b) = (self.find(a), self.find(b));
        (a != b)
            .then(|| std::hint::select_unpredictable(self.size[a] < self.size[b], [b, a], [a, b]))
    }

    /// Joins two sets under the first root.
    #[inline]
    pub fn union(&mut self, [large, small]: [usize; 2]) {
        self.parent[small] = large as u32;
        self.size[large] += self.size[small];
    }

    pub fn size(&self, root: usize) -> u32 {
        self.size[root]
    }

    /// Each element's set, numbered in the order of their first elements, and the number of sets.
    pub fn into_ids(mut self) -> (Vec<u32>, usize) {
        let mut id_of_root = std::mem::take(&mut self.size);
        id_of_root.fill(u32::MAX);
        let mut count = 0;
        let ids = (0..self.parent.len() as u32).map(|element| {
            let id = &mut id_of_root[self.find(element)];
            if *id == u32::MAX {
                *id = count;
                count += 1;
            }
            *id
        });
        (ids.collect(), count as usize)
    }

    #[inline]
    fn find(&mut self, element: u32) -> usize {
        // Most paths have at most two steps. Taking those untested avoids mispredicted branches.
        let mut root = self.parent[self.parent[element as usize] as usize];
        while self.parent[root as usize] != root {
            let grandparent = self.parent[self.parent[root as usize] as usize];
            self.parent[root as usize] = grandparent;
            root = grandparent;
        }
        self.parent[element as usize] = root;
        root as usize
    }
}

/// A number that orders edges by weight, and then by their position, which is its low 32 bits.
#[inline]
pub(super) fn rank(weight: f32, position: usize) -> u64 {
    // Adding zero turns -0 into 0. The mask then makes integers order as the floats do.
    let bits = (weight + 0.0).to_bits();
    let key = bits ^ ((bits as i32 >> 31) as u32 | 1 << 31);
    u64::from(key) << 32 | position as u64
}

/// The positions of `weights` from the lightest to the heaviest, equal ones in their given order.
pub(super) fn ascending(weights: impl Iterator<Item = f32>) -> impl Iterator<Item = usize> {
    let mut items: Vec<u64> = weights.enumerate().map(|(i, weight)| rank(weight, i)).collect();
    let spare = &mut vec![0; items.len()];
    sort(&mut items, spare);
    items.into_iter().map(|item| item as u32 as usize)
}
