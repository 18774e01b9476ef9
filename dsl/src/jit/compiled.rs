//! Any program as machine code, with the interpreter's heap, steps and limits.

use super::code::{Assembly, Code, CompileError};
use super::emit::{FAILURES, failure_code};
use super::functions::{Functions, translate_entry, translate_function};
use crate::{Failure, Heap, Limits, MAX_FIELDS, Name, Program, Returned, Word};

/// Calls go this deep on the caller's stack. Only a run that goes deeper pays for a larger one.
const SHALLOW: u64 = 400;
/// Room for the Rust functions that machine code calls.
const HELPER_STACK: usize = 64 << 10;
const MAX_STACK: usize = 2 << 30;

/// A top-level function that gives the same results, failures and steps as [`crate::interpret`].
pub struct Compiled {
    code: Code,
    limits: Limits,
    params: usize,
    frame: usize,
    /// The most calls that can be in progress, whatever the limit.
    deepest: u64,
    /// The most fields that can be built between two checks of the limits.
    unchecked_fields: usize,
}

/// What machine code knows of the run. Every function gets its address.
#[repr(C)]
pub(super) struct Run {
    pub steps: u64,
    pub max_steps: u64,
    /// The heap's length.
    pub top: u64,
    pub max_top: u64,
    pub depth: u64,
    pub max_depth: u64,
    /// 0, or the code of the failure that is ending the run.
    pub failure: u64,
    pub words: *mut Word,
    pub functions: *const usize,
    heap: *mut Heap,
}

impl Compiled {
    /// # Panics
    /// If the program has no such function, or `limits` are wider than [`Limits::MAX`].
    pub fn new(program: &Program, function: Name, limits: Limits) -> Result<Self, CompileError> {
        let Limits { steps, heap, depth } = Limits::MAX;
        assert!(limits.steps <= steps && limits.heap <= heap && limits.depth <= depth);
        let params = program.function(function).expect("it is declared").signature.params.len();
        let mut functions = Functions::new(program);
        let mut assembly = Assembly::default();
        assembly.add(2, |builder| translate_entry(builder, &mut functions, function, params))?;
        let mut next = 0;
        while let Some(words) = functions.words_passed(next) {
            assembly.add(words, |builder| translate_function(builder, &mut functions, next))?;
            next += 1;
        }
        let deepest = if functions.may_recurse { limits.depth } else { next as u64 };
        let (frame, unchecked_fields) = (assembly.frame, functions.fields);
        let compiled =
            Self { code: assembly.load()?, limits, params, frame, deepest, unchecked_fields };
        if compiled.stack(limits.depth) > MAX_STACK {
            return Err(CompileError::Stack);
        }
        Ok(compiled)
    }

    /// Calls the function with one word for each parameter. This reserves room in `heap` for all
    /// that the limits allow, so a caller does well to keep one heap for many calls.
    pub fn call(&self, args: &[Word], heap: &mut Heap) -> Result<Returned, Failure> {
        assert_eq!(args.len(), self.params);
        let start = heap.words.len();
        match self.run(args, heap, self.limits.depth.min(SHALLOW)) {
            Err(Failure::Depth) if self.limits.depth > SHALLOW => {
                heap.words.truncate(start);
                self.run(args, heap, self.limits.depth)
            }
            result => result,
        }
    }

    fn stack(&self, depth: u64) -> usize {
        (depth.min(self.deepest) as usize + 2) * self.frame + HELPER_STACK
    }

    fn run(&self, args: &[Word], heap: &mut Heap, max_depth: u64) -> Result<Returned, Failure> {
        heap.words.reserve(self.limits.heap as usize + self.unchecked_fields + MAX_FIELDS);
        let top = heap.words.len() as u64;
        let mut run = Run {
            steps: 0,
            max_steps: self.limits.steps,
            top,
            max_top: top + self.limits.heap,
            depth: 0,
            max_depth,
            failure: 0,
            words: heap.words.as_mut_ptr(),
            functions: self.code.addresses[1..].as_ptr(),
            heap,
        };
        let stack = self.stack(max_depth);
        // SAFETY: The first function is the entry, which has this signature. The code writes only
        // at the heap's top, fills all below it, and reads at most `MAX_FIELDS` words beyond it;
        // its checks keep the top within the room reserved above, and its calls within `stack`.
        let value = stacker::maybe_grow(stack, stack, || unsafe {
            let entry: extern "C" fn(*mut Run, *const Word) -> Word =
                std::mem::transmute(self.code.addresses[0]);
            let value = entry(&mut run, args.as_ptr());
            (*run.heap).words.set_len(run.top as usize);
            value
        });
        match run.failure {
            0 => Ok(Returned { value, steps: run.steps }),
            code => Err(FAILURES[code as usize - 1]),
        }
    }
}

/// [`Heap::equal`] for machine code.
pub(super) extern "C" fn equal(run: &mut Run, a: Word, b: Word) -> Word {
    // SAFETY: The heap is lent to the run, which has filled it up to `top`.
    let heap = unsafe {
        (*run.heap).words.set_len(run.top as usize);
        &*run.heap
    };
    Word::bool(heap.equal(a, b, &mut run.steps, run.max_steps).unwrap_or_else(|failure| {
        run.failure = failure_code(failure);
        false
    }))
}
