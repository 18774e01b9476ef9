//! The stable radix sort of edges by weight.

use rayon::prelude::*;

const DIGIT_BITS: u32 = 11;
const BUCKETS: usize = 1 << DIGIT_BITS;
/// Up to this many edges, clearing the buckets costs more than comparing.
const FEW: usize = 400;
/// Up to this many edges, a sort stays in a core's own cache.
const CACHED: usize = 1 << 16;

/// An edge that compares by its key, which orders weights, and then by its position.
pub(super) trait Ranked: Copy + Ord + Send {
    fn key(self) -> u32;
}

impl Ranked for u64 {
    #[inline(always)]
    fn key(self) -> u32 {
        (self >> 32) as u32
    }
}

/// Sorts edges that come in order of position, with `spare`, of the same length, as working space.
pub(super) fn sort<E: Ranked>(edges: &mut [E], spare: &mut [E]) {
    if edges.len() <= FEW {
        return edges.sort_unstable();
    }
    let (least, most) = (edges.iter().map(|edge| edge.key()))
        .fold((u32::MAX, 0), |(least, most), key| (least.min(key), most.max(key)));
    let Some(bits) = (most - least).checked_ilog2().map(|top| top + 1) else { return };
    let digit = |shift: u32| move |edge: E| ((edge.key() - least) >> shift) as usize % BUCKETS;

    if edges.len() > CACHED {
        let ends = distribute(edges, spare, digit(bits.saturating_sub(DIGIT_BITS)));
        let (mut edges, mut spare, mut start) = (edges, spare, 0);
        let buckets: Vec<_> = (ends.iter())
            .filter_map(|&end| {
                let length = (end - std::mem::replace(&mut start, end)) as usize;
                edges.split_off_mut(..length).zip(spare.split_off_mut(..length))
            })
            .collect();
        return buckets.into_par_iter().for_each(|(home, bucket)| {
            home.copy_from_slice(bucket);
            sort(home, bucket);
        });
    }
    let (mut from, mut to) = (edges, spare);
    let passes = bits.div_ceil(DIGIT_BITS);
    for pass in 0..passes {
        distribute(from, to, digit(pass * DIGIT_BITS));
        std::mem::swap(&mut from, &mut to);
    }
    if passes % 2 == 1 {
        to.copy_from_slice(from);
    }
}

/// One pass of counting sort. Returns where each bucket ends.
fn distribute<E: Copy>(from: &[E], to: &mut [E], digit: impl Fn(E) -> usize) -> [u32; BUCKETS] {
    let mut next = [0; BUCKETS];
    for &edge in from {
        next[digit(edge)] += 1;
    }
    let mut total = 0;
    for start in &mut next {
        total += std::mem::replace(start, total);
    }
    for &edge in from {
        let place = &mut next[digit(edge)];
        to[*place as usize] = edge;
        *place += 1;
    }
    next
}
