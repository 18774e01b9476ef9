//! Working through many images on all cores, with one image in memory for each.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Result;

/// Maps `items` on the current rayon pool, in order.
///
/// With `par_iter`, a thread that waits inside one image's work would take up another image, which
/// piles up memory and spoils timings. Here it can only help with the images already in hand.
pub fn each_in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let next = AtomicUsize::new(0);
    let take = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        Some((index, work(items.get(index)?)))
    };
    let shares = rayon::broadcast(|_| std::iter::from_fn(&take).collect::<Vec<_>>());
    let mut results: Vec<_> = shares.into_iter().flatten().collect();
    results.sort_unstable_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}

/// Like [`each_in_parallel`], but stops at an error. The error is that of the first item to fail,
/// whatever the thread count.
pub fn in_parallel<T: Sync, U: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let failed_at = AtomicUsize::new(usize::MAX);
    let results = each_in_parallel(&Vec::from_iter(0..items.len()), |&index| {
        let result = (index < failed_at.load(Ordering::Relaxed)).then(|| work(&items[index]))?;
        if result.is_err() {
            failed_at.fetch_min(index, Ordering::Relaxed);
        }
        Some(result)
    });
    results.into_iter().flatten().collect()
}
