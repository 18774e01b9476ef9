//! The scores, against hand-worked cases and brute force.

use evoseg::data::scores::overlaps;
use evoseg::data::{Labels, Overlap, Scores};
use proptest::prelude::*;

fn labels(side: usize, id: impl Fn(usize, usize) -> usize) -> Labels {
    let ids: Vec<_> = (0..side * side).map(|pixel| id(pixel % side, pixel / side) as u32).collect();
    Labels { width: side, height: side, count: *ids.iter().max().unwrap() as usize + 1, ids }
}

#[test]
fn precision_and_recall_are_not_swapped() {
    let scores = Scores::of(&labels(4, |_, _| 0), &labels(4, |x, _| usize::from(x < 2)));
    assert_eq!((scores.precision, scores.recall, scores.f), (0.5, 1.0, 2.0 / 3.0));
}

#[test]
fn pair_counts_do_not_overflow() {
    let scores = Scores::of(&labels(400, |x, _| x / 200), &labels(400, |_, y| y / 200));
    assert!((scores.rand_error - 0.500003125).abs() < 1e-10);
    let quarter = |cell: u32| Overlap { segment: cell / 2, object: cell % 2, pixels: 1 << 29 };
    let huge = Scores::from_overlaps(&[0, 1, 2, 3].map(quarter));
    assert_eq!(huge.rand_error, 2f64.powi(30) / (2f64.powi(31) - 1.0));
}

#[test]
fn segments_of_five_pixels_match_nothing() {
    for (size, f) in [(5, 0.0), (6, 1.0)] {
        let truth = labels(8, |x, y| usize::from(y == 0 && x < size));
        assert_eq!(Scores::of(&truth, &truth).f, f);
    }
}

#[test]
fn ten_thousand_objects_need_only_their_own_overlaps() {
    let truth = labels(400, |x, y| 1 + y / 4 * 100 + x / 4);
    let halves = labels(400, |x, y| y / 4 * 200 + x / 2);
    assert_eq!(overlaps(&halves, &truth).len(), 20_000);
    let scores = Scores::of(&halves, &truth);
    assert_eq!((scores.precision, scores.recall), (1.0, 0.5));
}

proptest! {
    #[test]
    fn rand_scores_equal_brute_force(cells in prop::collection::vec((0..4usize, 0..3usize), 36)) {
        let scores = Scores::of(&labels(6, |x, y| cells[6 * y + x].0), &labels(6, |x, y| cells[6 * y + x].1));
        let brute_force = |cells: &[(usize, usize)]| {
            let mut pairs = [[0.0; 2]; 2];
            for (index, a) in cells.iter().enumerate() {
                for b in &cells[..index] {
                    pairs[usize::from(a.0 == b.0)][usize::from(a.1 == b.1)] += 1.0;
                }
            }
            let wrong = pairs[0][1] + pairs[1][0];
            (wrong / 630.0, 2.0 * pairs[1][1] / (2.0 * pairs[1][1] + wrong))
        };
        let in_objects: Vec<_> = cells.iter().copied().filter(|cell| cell.1 != 0).collect();
        prop_assert_eq!((scores.rand_error, scores.rand_f), brute_force(&cells));
        prop_assert_eq!(scores.object_rand_f, brute_force(&in_objects).1);
    }

    #[test]
    fn the_order_of_the_table_changes_no_bit(counts in prop::collection::vec(0..5u64, 12)) {
        let overlap = |(cell, &pixels)| Overlap { segment: cell / 3, object: cell % 3, pixels };
        let mut table: Vec<_> = (0u32..).zip(&counts).map(overlap).collect();
        let forwards = Scores::from_overlaps(&table);
        table.reverse();
        prop_assert_eq!(Scores::from_overlaps(&table), forwards);
    }
}
