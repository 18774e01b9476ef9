//! A sample of the calls that a merge rule makes, on which the search tells expressions apart.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::dsl::{Heap, Program, Type, Word};
use crate::search::{Calls, F};
use crate::segment::{CompiledRule, PreparedCase, Scratch};

const CALLS_OF_A_KIND: usize = 4;

/// Nearly all calls join a lone pixel to its neighbour, while the few between large components
/// decide the result. So this keeps a few calls of each verdict and each order of sizes.
pub(super) fn record(
    program: &Program,
    cases: &[PreparedCase],
    scale: f64,
    scratch: &mut Scratch,
) -> Calls {
    let Ok(rule) = CompiledRule::new(program) else { return Calls::default() };
    let types = program.function(*F).expect("rules have `f`").signature.param_types();
    let size_b = 2 + types[2].parts().filter(|part| !part.is_tuple()).count();
    let mut kinds: BTreeMap<_, (usize, Vec<Vec<Word>>)> = BTreeMap::new();
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let mut turn = 0u32;
    let mut visit = |args: &[Word], joined: bool| {
        let [a, b] = [args[1], args[size_b]].map(|size| (size.to_real() as u32).max(1).ilog2() / 2);
        // Calls with a tiny component are so many that a share of them will do.
        turn += 1;
        if a.min(b) > 0 || turn.is_multiple_of(16) {
            let (seen, kept) = kinds.entry((joined, a.min(b), a.max(b) / 2)).or_default();
            *seen += 1;
            if kept.len() < CALLS_OF_A_KIND {
                kept.push(args.to_vec());
            } else if let Some(old) = kept.get_mut(rng.random_range(0..*seen)) {
                old.copy_from_slice(args);
            }
        }
    };
    for case in cases {
        // The calls before a failure are as good as any.
        let _ = case.record(&rule, scale, scratch, &mut visit);
    }
    let mut calls = Calls::default();
    for flat in kinds.into_values().flat_map(|kind| kind.1) {
        let words = &mut flat.into_iter();
        calls.args.push(types.iter().map(|&ty| unflatten(ty, words, &mut calls.heap)).collect());
    }
    calls
}

fn unflatten(ty: Type, words: &mut impl Iterator<Item = Word>, heap: &mut Heap) -> Word {
    if !ty.is_tuple() {
        return words.next().expect("there is a word for each number");
    }
    let fields: Vec<_> =
        ty.components().into_iter().map(|field| unflatten(field, words, heap)).collect();
    heap.alloc(Word::header(0, ty.components()), &fields)
}
