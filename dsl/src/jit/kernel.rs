//! Functions whose arguments and results lie flat in the caller's memory.

use std::cell::RefCell;

use super::code::{Assembly, Code, CompileError};
use super::compiled::Compiled;
use super::emit::{FAILURES, failure_code};
use super::functions::translate_kernel;
use crate::{Failure, Heap, Limits, Name, Program, Type, Word, interpret};

/// How many stretches of memory a call names.
pub const AREAS: usize = 4;

/// A kernel returns a tag, or a failure's code above the tag's bits.
pub(super) const FAILURE_SHIFT: u32 = 8;

/// The word at `index` in one of a call's areas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub area: usize,
    pub index: usize,
}

/// A place for each int, real and bool, from left to right through any tuples. Places may be
/// shared: a kernel reads all that it needs before it writes.
#[derive(Clone, Debug)]
pub struct Layout {
    pub args: Vec<Place>,
    /// The fields of each of the result's constructors, by tag.
    pub results: Vec<Vec<Place>>,
}

/// A top-level function from ints, reals, bools and tuples to a constructor of the same.
pub struct Kernel {
    engine: Engine,
    /// How many words of an area are in use, at most.
    extent: usize,
}

type Entry = unsafe extern "C" fn(*mut Word, *mut Word, *mut Word, *mut Word) -> u64;

enum Engine {
    Flat { entry: Entry, _code: Code },
    Boxed(Box<Boxed>),
}

/// Moves the arguments to a heap and the result back.
struct Boxed {
    evaluate: Box<Evaluate>,
    layout: Layout,
    params: Vec<Type>,
    variants: Vec<Vec<Type>>,
}

type Evaluate = dyn Fn(&[Word], &mut Heap) -> Result<Word, Failure> + Send + Sync;

impl Kernel {
    /// # Panics
    /// If the program has no such function, or `layout` does not fit its signature.
    pub fn compile(
        program: &Program,
        function: Name,
        layout: &Layout,
        limits: Limits,
    ) -> Result<Self, CompileError> {
        let mut assembly = Assembly::default();
        if assembly.add(AREAS, |b| translate_kernel(b, program, function, layout, limits))? {
            let code = assembly.load()?;
            // SAFETY: That is the signature of the one function, which lives as long as `code`.
            let entry = unsafe { std::mem::transmute::<usize, Entry>(code.addresses[0]) };
            return Ok(Self::new(Engine::Flat { entry, _code: code }, layout));
        }
        let compiled = Compiled::new(program, function, limits)?;
        let evaluate = move |args: &[Word], heap: &mut Heap| Ok(compiled.call(args, heap)?.value);
        Ok(Self::boxed(program, function, layout, Box::new(evaluate)))
    }

    /// The same function run by the interpreter, as an oracle.
    pub fn interpret(program: &Program, function: Name, layout: &Layout, limits: Limits) -> Self {
        let own = program.clone();
        let evaluate = move |args: &[Word], heap: &mut Heap| {
            Ok(interpret(&own, function, args, heap, limits)?.value)
        };
        Self::boxed(program, function, layout, Box::new(evaluate))
    }

    /// Whether calls use no heap and check no limit. They do not if the function recurses, uses
    /// lists or other unbounded values, or might reach a limit.
    pub fn is_flat(&self) -> bool {
        matches!(self.engine, Engine::Flat { .. })
    }

    /// Calls the function on the areas of `memory` that begin at `starts`, and returns the
    /// result's tag.
    ///
    /// # Panics
    /// Unless each area has room for the greatest index in the layout.
    #[inline(always)]
    pub fn call(&self, memory: &mut [Word], starts: [usize; AREAS]) -> Result<u8, Failure> {
        let last = memory.len().checked_sub(self.extent);
        assert!(last.is_some_and(|last| starts.into_iter().all(|start| start <= last)));
        let status = match &self.engine {
            // SAFETY: The code touches only the layout's places, which were just checked.
            Engine::Flat { entry, .. } => unsafe {
                let memory = memory.as_mut_ptr();
                let [a, b, c, d] = starts.map(|start| memory.add(start));
                entry(a, b, c, d)
            },
            Engine::Boxed(boxed) => {
                let [a, b, c, d] = starts;
                boxed.call(memory, a, b, c, d)
            }
        };
        u8::try_from(status).map_err(|_| FAILURES[(status >> FAILURE_SHIFT) as usize - 1])
    }

    fn boxed(program: &Program, function: Name, layout: &Layout, evaluate: Box<Evaluate>) -> Self {
        let signature = &program.function(function).expect("it is declared").signature;
        let (params, variants) = (signature.param_types(), program.variants(signature.result));
        let boxed = Boxed { evaluate, layout: layout.clone(), params, variants };
        Self::new(Engine::Boxed(Box::new(boxed)), layout)
    }

    fn new(engine: Engine, layout: &Layout) -> Self {
        let places = layout.args.iter().chain(layout.results.iter().flatten());
        Self { engine, extent: places.map(|place| place.index + 1).max().unwrap_or(0) }
    }
}

impl Boxed {
    /// The starts come one by one so that the hot path need not store them as an array.
    #[cold]
    fn call(&self, memory: &mut [Word], a: usize, b: usize, c: usize, d: usize) -> u64 {
        thread_local!(static HEAP: RefCell<Heap> = RefCell::default());
        let at = |place: &Place| [a, b, c, d][place.area] + place.index;
        HEAP.with_borrow_mut(|heap| {
            heap.words.clear();
            let mut words = self.layout.args.iter().map(|place| memory[at(place)]);
            let args: Vec<_> = self.params.iter().map(|&ty| pack(ty, &mut words, heap)).collect();
            match (self.evaluate)(&args, heap) {
                Err(failure) => failure_code(failure) << FAILURE_SHIFT,
                Ok(value) => {
                    let tag = usize::from(value.tag());
                    let mut places = self.layout.results[tag].iter();
                    unpack(value, &self.variants[tag], heap, &mut |word| {
                        memory[at(places.next().expect("the layout fits"))] = word;
                    });
                    tag as u64
                }
            }
        })
    }
}

fn pack(ty: Type, words: &mut impl Iterator<Item = Word>, heap: &mut Heap) -> Word {
    if !ty.is_tuple() {
        let word = words.next().expect("the layout fits");
        return if ty == Type::bool() { Word::bool(word.to_bool()) } else { word };
    }
    let types = ty.components();
    let fields: Vec<_> = types.iter().map(|&field| pack(field, words, heap)).collect();
    heap.alloc(Word::header(0, types), &fields)
}

fn unpack(value: Word, types: &[Type], heap: &Heap, put: &mut impl FnMut(Word)) {
    for (&field, ty) in heap.fields(value).iter().zip(types) {
        if ty.is_tuple() { unpack(field, &ty.components(), heap, put) } else { put(field) }
    }
}
