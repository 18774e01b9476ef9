//! A merge rule as a kernel, and the memory that holds its state on one image.
//!
//! The memory starts with a frame: the edge's weight, `ASurvives`, the image's size and `Constant`.
//! Each component then has a row: its size, its threshold and its cues. The kernel reads its
//! arguments from there and writes its verdict back, so a call copies nothing.

use std::hint::select_unpredictable;
use std::sync::Arc;

use super::contract::{Contract, Extra};
use super::cue::Cues;
use super::forest::{FIRST_ROW, Union};
use super::graph::PixelGraph;
use super::machine::prefetch;
use super::merge::Decide;
use crate::dsl::jit::{AREAS, Kernel, Layout, Place};
use crate::dsl::{Expr, Failure, Function, Limits, Name, Pattern, Program, Signature, Type, Word};
use crate::{Error, Result};

/// The bounds on one call of a rule. There is a call for about every pixel.
pub const RULE_LIMITS: Limits = Limits { steps: 10_000, heap: 10_000, depth: 10_000 };

/// A pixel of a shrunk image counts as this power of its pitch. Its area would be the square, but
/// there the weights lie farther apart, and a margin of `scale / size` has to bridge them.
const SIZE_POWER: f64 = 0.6;

/// The kernel's areas are the frame and the rows of A, B and their union.
const FRAME: usize = 0;
const ROW_A: usize = 1;
const ROW_B: usize = 2;
const ROW_UNION: usize = 3;

const WEIGHT: usize = 0;
const A_SURVIVES: usize = 1;
const DIMENSIONS: usize = 2;
const CONSTANT: usize = 4;

/// The function `f` of a merge rule, ready to run.
pub struct CompiledRule {
    pub(super) contract: Contract,
    decide: Kernel,
    start: Option<Kernel>,
    args: Vec<Place>,
    /// Where the size lies in a row. Rows are addressed as if the frame were a part of each.
    size: usize,
    /// The cues that `f` reads, and those that it declares. The first are a prefix of the second.
    read: Cues,
    declared: Cues,
}

/// What `f` returned, as flattened words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict<'a> {
    /// The union's threshold, or `None` for `keep`.
    pub threshold: Option<&'a [Word]>,
    pub constant: &'a [Word],
}

/// A rule at work on one image.
pub(super) struct RuleState<'a> {
    rule: &'a CompiledRule,
    graph: &'a PixelGraph<'a>,
    cues: &'a Cues,
    pub reads_pixels: bool,
    stride: usize,
    memory: &'a mut Vec<Word>,
}

impl CompiledRule {
    /// Checks that `program` is a merge rule, and compiles it to machine code.
    pub fn new(program: &Program) -> Result<Self> {
        Self::build(program, |program, function, layout| {
            Kernel::compile(program, function, layout, RULE_LIMITS)
                .map_err(|cause| Error::Other(cause.to_string()))
        })
    }

    /// The same rule run by the interpreter, as an oracle.
    pub fn interpreted(program: &Program) -> Result<Self> {
        Self::build(program, |program, f, layout| {
            Ok(Kernel::interpret(program, f, layout, RULE_LIMITS))
        })
    }

    /// Whether calls run without the heap. One that needs it is several times slower.
    pub fn is_flat(&self) -> bool {
        self.decide.is_flat()
    }

    /// Calls `f` on flattened arguments, such as recorded ones. `memory` is working space.
    #[inline]
    pub fn verdict<'a>(
        &self,
        args: &[Word],
        memory: &'a mut Vec<Word>,
    ) -> Result<Verdict<'a>, Failure> {
        assert_eq!(args.len(), self.args.len(), "the arguments are those of another signature");
        let stride = self.stride(&self.declared);
        let starts = [0, 0, stride, 0];
        memory.resize(self.size + 2 * stride, Word(0));
        for (place, &arg) in self.args.iter().zip(args) {
            memory[starts[place.area] + place.index] = arg;
        }
        let joins = self.decide.call(memory, starts)? == self.contract.join;
        let threshold = &memory[self.size + 1..][..self.contract.threshold.words];
        Ok(Verdict {
            threshold: joins.then_some(threshold),
            constant: &memory[CONSTANT..self.size],
        })
    }

    fn build(
        program: &Program,
        kernel: impl Fn(&Program, Name, &Layout) -> Result<Kernel>,
    ) -> Result<Self> {
        let contract = Contract::of(program)?;
        let size = CONSTANT + contract.constant.words;
        let first_cue = size + 1 + contract.threshold.words;
        let mut read = Cues::default();
        contract.cues().filter(|cue| cue.1).for_each(|(cue, _)| read.keep(cue, first_cue));
        let mut declared = read.clone();
        contract.cues().for_each(|(cue, _)| declared.keep(cue, first_cue));

        let places = |area, indices: std::ops::Range<usize>| -> Vec<Place> {
            indices.map(|index| Place { area, index }).collect()
        };
        let constant = places(FRAME, CONSTANT..size);
        let mut args = vec![Place { area: FRAME, index: WEIGHT }];
        args.extend([ROW_A, ROW_B].into_iter().flat_map(|row| places(row, size..first_cue)));
        args.push(Place { area: FRAME, index: A_SURVIVES });
        args.extend(&constant);
        args.extend(contract.extras.iter().map(|extra| match extra.0 {
            Extra::Dimension(axis) => Place { area: FRAME, index: DIMENSIONS + axis },
            Extra::Cue(cue, side) => {
                Place { area: ROW_A + side, index: declared.place(cue).expect("kept above") }
            }
        }));
        let both = [places(ROW_UNION, size + 1..first_cue), constant.clone()].concat();
        let mut results = vec![constant];
        results.insert(contract.join.into(), both.clone());
        let layout = Layout { args, results };
        let decide = kernel(program, Name::new("f"), &layout)?;

        let scale = Name::new("Scale");
        let start = contract.start(&Expr::var(scale, Type::real())).map(|body| {
            // No text can spell this name.
            let (name, params) =
                (Name::new("start states"), vec![Pattern::var(scale, Type::real())]);
            let signature = Signature { name, params, result: body.ty };
            let mut program = program.clone();
            program.functions.push(Arc::new(Function { signature, body }));
            kernel(&program, name, &Layout { args: layout.args[..1].to_vec(), results: vec![both] })
        });
        let start = start.transpose()?;
        Ok(Self { contract, decide, start, args: layout.args, size, read, declared })
    }

    fn stride(&self, cues: &Cues) -> usize {
        1 + self.contract.threshold.words + cues.count
    }
}

impl<'a> RuleState<'a> {
    /// Keeps only the cues that the rule reads. [`Self::start`] has to come next.
    pub fn new(rule: &'a CompiledRule, graph: &'a PixelGraph, memory: &'a mut Vec<Word>) -> Self {
        let (cues, stride) = (&rule.read, rule.stride(&rule.read));
        Self { rule, graph, cues, reads_pixels: cues.read_pixels(), stride, memory }
    }

    pub fn with_all_cues(self) -> Self {
        let cues = &self.rule.declared;
        Self { cues, stride: self.rule.stride(cues), ..self }
    }

    /// Sets the frame and the rows of lone pixels to what they are before the first edge.
    pub fn start(&mut self, scale: f64) -> Result<(), Failure> {
        let (size, stride, pitch) = (self.rule.size, self.stride, self.graph.pitch);
        self.reserve(FIRST_ROW);
        self.memory[..size + stride].fill(Word(0));
        for index in [WEIGHT, CONSTANT, size + 1] {
            self.memory[index] = Word::real(scale);
        }
        self.memory[DIMENSIONS] = Word::real(self.graph.width as f64 * pitch);
        self.memory[DIMENSIONS + 1] = Word::real(self.graph.height as f64 * pitch);
        self.memory[size] = Word::real(pitch.powf(SIZE_POWER));
        if let Some(start) = &self.rule.start {
            start.call(self.memory, [0; AREAS])?;
        }
        self.memory.copy_within(size..size + stride, size + stride);
        Ok(())
    }

    /// The flattened arguments of the call that [`Decide::decide`] would make.
    pub fn args(&mut self, weight: f32, union: Union) -> impl Iterator<Item = Word> {
        let (starts, memory) = (self.pose(weight, union), &*self.memory);
        self.rule.args.iter().map(move |place| memory[starts[place.area] + place.index])
    }

    #[inline(always)]
    fn pose(&mut self, weight: f32, union: Union) -> [usize; AREAS] {
        self.memory[A_SURVIVES] = Word::bool(union.a_survives);
        self.memory[WEIGHT] = Word::real(weight.into());
        [0, union.a, union.b, union.to].map(|row| row as usize * self.stride)
    }
}

impl Decide for RuleState<'_> {
    fn reserve(&mut self, rows: u32) {
        // The kernel's bounds check reaches as far as the cues that are not kept.
        let unkept = self.rule.declared.count;
        let words = self.rule.size + rows as usize * self.stride + unkept;
        self.memory.resize(words.max(self.memory.len()), Word(0));
    }

    #[inline(always)]
    fn needs_pixels(&self) -> bool {
        self.cues.count > 0
    }

    #[inline(always)]
    fn prefetch_pixel(&self, pixel: u32) {
        if self.reads_pixels {
            self.graph.planes.iter().for_each(|plane| prefetch(plane, pixel as usize));
        }
    }

    #[inline(always)]
    fn prefetch_row(&self, row: u32) {
        let stride = self.stride;
        let first = self.rule.size + row as usize * stride;
        // A row may straddle two cache lines.
        prefetch(self.memory, first);
        prefetch(self.memory, first + stride - 1);
    }

    #[inline(always)]
    fn meet(&mut self, union: Union, [a, b]: [u32; 2]) {
        // Most unions have exactly one lone pixel, but on which side is hard to predict.
        let (b_is_lone, row_b) = (union.b < FIRST_ROW, self.stride);
        let (row, pixel) = select_unpredictable(b_is_lone, (row_b, b), (0, a));
        self.cues.start(&mut self.memory[row..], self.graph, pixel);
        if union.a.max(union.b) < FIRST_ROW {
            self.cues.start(self.memory, self.graph, a);
        }
    }

    #[inline(always)]
    fn decide<const PIXELS: bool>(&mut self, weight: f32, union: Union) -> Result<bool, Failure> {
        let starts = self.pose(weight, union);
        let (rule, memory) = (self.rule, &mut self.memory[..]);
        if rule.decide.call(memory, starts)? != rule.contract.join {
            return Ok(false);
        }
        let [_, a, b, to] = starts;
        let [size_a, size_b] = [a, b].map(|row| memory[row + rule.size].to_real());
        memory[to + rule.size] = Word::real(size_a + size_b);
        if PIXELS {
            self.cues.join(memory, [a, b, to], size_b / (size_a + size_b));
        }
        Ok(true)
    }
}
