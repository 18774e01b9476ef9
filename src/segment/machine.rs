//! What the processor offers beyond portable code. None of it changes a result.

/// Starts to load an item into the cache. The index may be out of bounds.
#[inline(always)]
pub(super) fn prefetch<T>(items: &[T], index: usize) {
    let _address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: Every x86-64 has SSE, and a prefetch of any address is harmless.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}

/// Runs `work`, compiled for AVX2 if the processor has it. That holds only for inlined code.
#[inline(always)]
pub(super) fn with_wide_vectors(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2")]
        fn wide(work: impl FnOnce()) {
            work();
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: The feature was just detected.
            return unsafe { wide(work) };
        }
    }
    work();
}
