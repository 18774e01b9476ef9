//! The 8-connected graph of an image's pixels, and its edges in order of weight.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::machine::with_wide_vectors;
use super::settings::Settings;
use super::smoothing::{TASK_PIXELS, smooth};
use super::sort::{Ranked, sort};
use crate::data::Image;
use crate::{Error, Result};

/// An edge's id has 32 bits.
const MAX_PIXELS: usize = 1 << 29;

/// An edge of a [`PixelGraph`]. Edges compare by weight, and then in scan order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge(u64);

impl Edge {
    #[inline(always)]
    fn new(key: u32, id: u32) -> Self {
        Self(u64::from(key) << 32 | u64::from(id))
    }

    #[inline(always)]
    pub fn weight(self) -> f32 {
        f32::from_bits(self.key())
    }

    /// Four times pixel A, plus the direction to B: right, down, down-right or up-right.
    #[inline(always)]
    pub fn id(self) -> u32 {
        self.0 as u32
    }
}

impl Ranked for Edge {
    /// No weight is negative, so weights are in the order of their bits.
    #[inline(always)]
    fn key(self) -> u32 {
        self.0.key()
    }
}

/// The smoothed image. Weights are computed on demand, since storing them takes four times more.
#[derive(Clone, Debug)]
pub struct PixelGraph<'a> {
    pub width: usize,
    pub height: usize,
    pub planes: Vec<Cow<'a, [f32]>>,
    /// The side of a pixel, in the units of the sizes and places that a rule reads.
    pub(super) pitch: f64,
    /// From pixel A to pixel B, by direction. The last one wraps around.
    offsets: [u32; 4],
}

/// The component of a pixel that has not joined any other.
pub(super) const ALONE: u32 = 0;

/// A place in the order of edges: before those of this key whose pixel A is in this row or later.
type Cut = (u32, usize);

const END: Cut = (i32::MAX as u32, 0);

/// Hands out a graph's edges in order, a batch at a time. About 70% of all edges lie inside a
/// component by their turn. Most of those do when their batch starts, and are never sorted.
#[derive(Default)]
pub(super) struct Batches {
    start: Cut,
    bands: Vec<Vec<Edge>>,
    edges: Vec<Edge>,
    spare: Vec<Edge>,
}

impl<'a> PixelGraph<'a> {
    /// Smooths an image of one plane, or of three if the settings ask for colour.
    pub fn new(image: &'a Image, settings: &Settings) -> Result<Self> {
        settings.validate()?;
        let (&Image { width, height, ref planes }, sigma) = (image, settings.sigma);
        let pixels = width.saturating_mul(height);
        let fault = |fault: String| Err(Error::Usage(format!("cannot segment an image {fault}")));
        if !(1..=MAX_PIXELS).contains(&pixels) {
            return fault(format!("of {width}x{height}: it must have 1 to {MAX_PIXELS} pixels"));
        } else if planes.len() != 1 && (planes.len() != 3 || !settings.color) {
            return fault(format!("of {} planes with color = {}", planes.len(), settings.color));
        } else if planes.iter().any(|plane| plane.len() != pixels) {
            return fault(format!("whose planes do not hold {width}x{height} values"));
        }
        let smoothed = |plane: &'a Vec<f32>| match sigma > 0.0 {
            true => Cow::Owned(smooth(plane, width, sigma)),
            false => Cow::Borrowed(&plane[..]),
        };
        let down = width as u32;
        let offsets = [1, down, down + 1, 1u32.wrapping_sub(down)];
        Ok(Self {
            width,
            height,
            planes: planes.iter().map(smoothed).collect(),
            pitch: 1.0,
            offsets,
        })
    }

    pub fn into_owned(self) -> PixelGraph<'static> {
        let planes = self.planes.into_iter().map(|plane| plane.into_owned().into()).collect();
        PixelGraph { planes, ..self }
    }

    pub fn pixels(&self) -> usize {
        self.width * self.height
    }

    /// A pixel's column and row.
    #[inline(always)]
    pub fn position(&self, pixel: u32) -> [u32; 2] {
        [pixel % self.width as u32, pixel / self.width as u32]
    }

    #[inline(always)]
    pub fn intensity(&self, pixel: u32) -> f32 {
        let at = |plane: &[f32]| plane[pixel as usize];
        match &self.planes[..] {
            [red, green, blue] => 0.299 * at(red) + 0.587 * at(green) + 0.114 * at(blue),
            planes => at(&planes[0]),
        }
    }

    /// Pixels A and B of the edge with this id.
    #[inline(always)]
    pub fn ends(&self, id: u32) -> [u32; 2] {
        [id / 4, (id / 4).wrapping_add(self.offsets[id as usize % 4])]
    }

    /// The weight of the edge between two pixels.
    #[inline(always)]
    pub fn weight(&self, [a, b]: [u32; 2]) -> f32 {
        let difference = |plane: &[f32]| plane[a as usize] - plane[b as usize];
        match &self.planes[..] {
            [red, green, blue] => length([difference(red), difference(green), difference(blue)]),
            planes => length([difference(&planes[0])]),
        }
    }

    /// All edges, lightest first. Equal weights keep their scan order.
    pub fn sorted_edges(&self) -> Vec<Edge> {
        let mut batches = Batches::default();
        batches.fill(self, END, &vec![ALONE; self.pixels()]);
        batches.edges
    }

    /// The pixels of row `y` that have a neighbour in `direction`.
    fn span(&self, y: usize, direction: usize) -> Range<usize> {
        let (above, below) = (y > 0, y + 1 < self.height);
        let exists = [true, below, below, above][direction];
        let columns = if exists { self.width - usize::from(direction != 1) } else { 0 };
        y * self.width..y * self.width + columns
    }

    /// Appends, in scan order, the edges from `rows` that lie between two cuts and two components.
    #[inline(always)]
    fn scan<const PLANES: usize>(
        &self,
        rows: Range<usize>,
        cuts: [Cut; 2],
        components: &[u32],
        edges: &mut Vec<Edge>,
    ) {
        // Whole lines are tested at once, which vectorises, and only the chosen edges are visited.
        let mut keys = vec![0; 4 * self.width];
        let mut chosen = vec![0u32; self.width.next_multiple_of(16)];
        for y in rows {
            let [least, end] = cuts.map(|(key, row)| key + u32::from(y < row));
            chosen.fill(0);
            for (direction, keys) in keys.chunks_mut(self.width).enumerate() {
                let span = self.span(y, direction);
                let count = span.len();
                if count == 0 {
                    continue;
                }
                let starts = self.ends((4 * span.start + direction) as u32).map(|p| p as usize);
                let [a, b] = starts.map(|start| &components[start..][..count]);
                let lines: [_; PLANES] = std::array::from_fn(|plane| {
                    starts.map(|start| &self.planes[plane][start..][..count])
                });
                let (keys, chosen) = (&mut keys[..count], &mut chosen[..count]);
                for x in 0..count {
                    keys[x] = length(lines.map(|[a, b]| a[x] - b[x])).to_bits();
                    let due = keys[x].wrapping_sub(least) < end - least;
                    chosen[x] |= u32::from(due & are_apart(a[x], b[x])) << direction;
                }
            }
            for (block, flags) in chosen.as_chunks::<16>().0.iter().enumerate() {
                let mut flags = nibbles(flags);
                while flags != 0 {
                    let index = 64 * block + flags.trailing_zeros() as usize;
                    flags &= flags - 1;
                    let key = keys[index % 4 * self.width + index / 4];
                    edges.push(Edge::new(key, (4 * y * self.width + index) as u32));
                }
            }
        }
    }
}

impl Batches {
    /// The next edges, but for those inside one of the `components`, which has one id per pixel.
    pub fn next(&mut self, graph: &PixelGraph, components: &[u32]) -> &[Edge] {
        self.fill(graph, self.next_cut(graph, components), components);
        &self.edges
    }

    pub fn restart(&mut self) {
        self.start = Cut::default();
    }

    pub fn is_done(&self) -> bool {
        self.start == END
    }

    /// Estimates from a sample where a batch of half an edge per pixel ends. That bounds memory.
    fn next_cut(&self, graph: &PixelGraph, components: &[u32]) -> Cut {
        let samples = (graph.pixels() / 64).clamp(64, 4096);
        let sample = |i: usize| {
            // Steps of the golden ratio fall in with no pattern of the image.
            let share = (i as u32).wrapping_mul(0x9E37_79B9);
            let id = ((u64::from(share) * 4 * graph.pixels() as u64) >> 32) as usize;
            let y = id / 4 / graph.width;
            let [a, b] =
                graph.span(y, id % 4).contains(&(id / 4)).then(|| graph.ends(id as u32))?;
            are_apart(components[a as usize], components[b as usize])
                .then(|| (graph.weight([a, b]).to_bits(), y + 1))
        };
        let mut cuts: Vec<Cut> =
            (0..samples).filter_map(sample).filter(|&cut| self.start < cut && cut < END).collect();
        if cuts.len() > samples / 8 { *cuts.select_nth_unstable(samples / 8).1 } else { END }
    }

    fn fill(&mut self, graph: &PixelGraph, end: Cut, components: &[u32]) {
        let cuts = [std::mem::replace(&mut self.start, end), end];
        let band_rows = TASK_PIXELS.div_ceil(graph.width);
        // With one band for each thread at a time, the bands' buffers stay small and in cache.
        self.bands
            .resize(rayon::current_num_threads().min(graph.height.div_ceil(band_rows)), vec![]);
        self.edges.clear();
        for top in (0..graph.height).step_by(band_rows * self.bands.len()) {
            self.bands.par_iter_mut().enumerate().for_each(|(band, edges)| {
                let top = top + band * band_rows;
                let rows = top..graph.height.min(top + band_rows);
                edges.clear();
                with_wide_vectors(
                    #[inline(always)]
                    || match graph.planes.len() {
                        3 => graph.scan::<3>(rows, cuts, components, edges),
                        _ => graph.scan::<1>(rows, cuts, components, edges),
                    },
                );
            });
            self.bands.iter().for_each(|band| self.edges.extend_from_slice(band));
        }
        self.spare.resize(self.edges.len(), Edge::default());
        sort(&mut self.edges, &mut self.spare);
    }
}

/// Whether two pixels with these component ids lie in different components.
#[inline(always)]
pub(super) fn are_apart(a: u32, b: u32) -> bool {
    (a != b) | (a == ALONE)
}

#[inline(always)]
fn length<const PLANES: usize>(difference: [f32; PLANES]) -> f32 {
    match difference[..] {
        [red, green, blue] => (red * red + green * green + blue * blue).sqrt(),
        _ => difference[0].abs(),
    }
}

/// Packs numbers that are below 16 into four bits each.
#[inline(always)]
fn nibbles(numbers: &[u32; 16]) -> u64 {
    (0..16).fold(0, |packed, i| packed | u64::from(numbers[i]) << (4 * i))
}
