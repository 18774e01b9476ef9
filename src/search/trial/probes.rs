//! Made-up inputs, larger than the training cases, that tell whether a program scales.
//!
//! The smallest program that fits a few cases often takes exponential time, or has a hole just
//! past them. No expected output is needed to see that.

use evoseg_dsl::{Heap, Machine, Program, Type, Word};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::search::code::evolving;
use crate::search::hash::{digest, mix};
use crate::search::{Calls, Space};

/// The constructors in each recursive argument of a probe.
const SIZES: [u64; 8] = [4, 5, 5, 6, 9, 14, 24, 24];
/// On this many of the first probes, even a slow program has time to show what it computes.
const SMALL: usize = 4;

/// The steps that a probe allows, for each pair of constructors: room for a quadratic program.
const STEPS_PER_PAIR: u64 = 24;

pub struct Probes {
    /// Arguments, each with the steps that it allows.
    calls: Vec<(Vec<Word>, u64)>,
}

impl Probes {
    /// Builds the probes in the heap of `inputs`.
    pub fn new(program: &Program, inputs: &mut Calls) -> Self {
        let types = evolving(program).signature.param_types();
        let rng = ChaCha8Rng::seed_from_u64(0);
        let mut maker = Maker { program, heap: &mut inputs.heap, rng };
        let grows = types.iter().any(|&ty| maker.grows(ty))
            && types
                .iter()
                .flat_map(|&ty| program.reachable_types(ty))
                .all(|ty| maker.can_end(ty, &[]));
        let probe = |size| {
            let model = inputs.args.choose(&mut maker.rng)?;
            let argument = |(&ty, &given): (&Type, &Word)| {
                if maker.grows(ty) { maker.value(ty, size) } else { given }
            };
            Some((
                types.iter().zip(model).map(argument).collect(),
                STEPS_PER_PAIR * size.max(9).pow(2),
            ))
        };
        Self { calls: SIZES.into_iter().filter(|_| grows).filter_map(probe).collect() }
    }

    pub fn count(&self) -> u32 {
        self.calls.len() as u32
    }

    /// How many probes, from the smallest on, get a value from the machine, and a hash of the
    /// values on the small ones. That is 0 unless they all get one.
    pub fn run(&self, space: &Space, machine: &mut Machine, heap: &mut Heap) -> (u32, u64) {
        let output = evolving(&space.seed).signature.result;
        let (mut reach, mut echo) = (0, 0);
        for (args, steps) in &self.calls {
            let Ok(returned) = machine.run(args, heap, space.within(*steps)) else { break };
            if reach < SMALL {
                echo = mix(echo, digest(heap, returned.value, output).unwrap_or(0));
            }
            reach += 1;
        }
        (reach as u32, if reach < SMALL { 0 } else { echo })
    }
}

struct Maker<'a> {
    program: &'a Program,
    heap: &'a mut Heap,
    rng: ChaCha8Rng,
}

impl Maker<'_> {
    /// Whether the type has values of any size.
    fn grows(&self, ty: Type) -> bool {
        let holds_itself = |part: Type| {
            let mut fields = self.program.variants(part).into_iter().flatten();
            fields.any(|field| self.program.reachable_types(field).contains(&part))
        };
        self.program.reachable_types(ty).into_iter().any(holds_itself)
    }

    /// Whether the type has a value that holds none of the types `around` it.
    fn can_end(&self, ty: Type, around: &[Type]) -> bool {
        let inner = [around, &[ty]].concat();
        let ends = |fields: &Vec<Type>| fields.iter().all(|&field| self.can_end(field, &inner));
        !ty.is_constructed() || !around.contains(&ty) && self.program.variants(ty).iter().any(ends)
    }

    /// A random value with about `size` constructors.
    fn value(&mut self, ty: Type, size: u64) -> Word {
        if ty == Type::int() {
            return Word::int(self.rng.random_range(0..40));
        } else if ty == Type::real() {
            return Word::real(self.rng.random_range(-4.0..4.0));
        }
        let mut variants: Vec<_> = (0..=u8::MAX).zip(self.program.variants(ty)).collect();
        let suits = |fields: &[Type]| match size {
            0 => fields.iter().all(|&field| self.can_end(field, &[ty])),
            _ => fields.iter().any(|&field| self.grows(field)) == self.grows(ty),
        };
        variants.retain(|variant| suits(&variant.1));
        let (tag, types) = variants.choose(&mut self.rng).expect("the type has values").clone();
        let growing: Vec<_> = (0..types.len()).filter(|&i| self.grows(types[i])).collect();
        let mut sizes = vec![0; types.len()];
        for _ in 1..size {
            growing.choose(&mut self.rng).into_iter().for_each(|&field| sizes[field] += 1);
        }
        let fields: Vec<_> =
            types.iter().zip(sizes).map(|(&ty, size)| self.value(ty, size)).collect();
        self.heap.alloc(Word::header(tag, types), &fields)
    }
}
