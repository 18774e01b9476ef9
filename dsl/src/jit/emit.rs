//! Instructions for single words: conversions, built-in functions and failures.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I8, I64};
use cranelift_codegen::ir::{self, AbiParam, Block, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::FunctionBuilder;

use super::compiled::Run;
use super::kernel::{FAILURE_SHIFT, Place};
use crate::{Failure, Heap, MIN_INT, Prim, Word};

/// A failure's code is its position here, plus one.
pub(super) const FAILURES: [Failure; 7] = {
    use Failure::*;
    [Hole, Match, Overflow, DivisionByZero, Steps, Heap, Depth]
};

pub(super) fn failure_code(failure: Failure) -> u64 {
    FAILURES.iter().position(|&known| known == failure).expect("all are listed") as u64 + 1
}

/// One word, as far as it is known at compile time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell {
    Constant(u64),
    /// A kernel's argument. It is loaded where it is used, so an unread one costs nothing.
    Stored(Place),
    /// An `I64`, an `F64`, or an `I8` that is 0 or 1.
    Computed(Value),
}

pub(super) struct Emitter<'a, 'f> {
    pub builder: &'a mut FunctionBuilder<'f>,
    /// A kernel's areas, or else the address of the [`Run`] and then the arguments.
    pub params: Vec<Value>,
    /// The block that ends the function with each failure. `None` hands on a callee's.
    exits: Vec<(Option<Failure>, Block)>,
}

impl<'a, 'f> Emitter<'a, 'f> {
    pub fn new(builder: &'a mut FunctionBuilder<'f>) -> Self {
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        Self { params: builder.block_params(entry).to_vec(), builder, exits: vec![] }
    }

    /// The word as an `I64` or an `F64`.
    pub fn get(&mut self, cell: Cell, ty: ir::Type) -> Value {
        match cell {
            Cell::Constant(bits) if ty == F64 => self.builder.ins().f64const(f64::from_bits(bits)),
            Cell::Constant(bits) => self.builder.ins().iconst(I64, bits as i64),
            Cell::Stored(place) => self.load(ty, self.params[place.area], 8 * place.index),
            Cell::Computed(value) => match self.builder.func.dfg.value_type(value) {
                own if own == ty => value,
                I8 => self.builder.ins().uextend(I64, value),
                _ => self.builder.ins().bitcast(ty, MemFlagsData::new(), value),
            },
        }
    }

    /// The type that holds the word with no conversion between kinds of register.
    pub fn natural_type(&self, cell: Cell) -> ir::Type {
        match cell {
            Cell::Computed(value) if self.builder.func.dfg.value_type(value) == F64 => F64,
            _ => I64,
        }
    }

    /// A bool as an `I8`.
    pub fn flag(&mut self, cell: Cell) -> Value {
        match cell {
            Cell::Computed(value) if self.builder.func.dfg.value_type(value) == I8 => value,
            _ => {
                let word = self.get(cell, I64);
                self.builder.ins().icmp_imm_s(IntCC::NotEqual, word, 0)
            }
        }
    }

    pub fn and(&mut self, a: Cell, b: Cell) -> Cell {
        match (a, b) {
            (Cell::Constant(0), _) | (_, Cell::Constant(0)) => Cell::Constant(0),
            (Cell::Constant(_), other) | (other, Cell::Constant(_)) => other,
            _ => {
                let (a, b) = (self.flag(a), self.flag(b));
                Cell::Computed(self.builder.ins().band(a, b))
            }
        }
    }

    /// Chooses without a branch. Cranelift would branch on reals, so they go as bits.
    pub fn select(&mut self, test: Cell, yes: Cell, no: Cell) -> Cell {
        if yes == no {
            return yes;
        }
        let (yes, no, test) = (self.get(yes, I64), self.get(no, I64), self.flag(test));
        Cell::Computed(self.builder.ins().select(test, yes, no))
    }

    pub fn load(&mut self, ty: ir::Type, address: Value, offset: usize) -> Value {
        self.builder.ins().load(ty, MemFlagsData::trusted(), address, offset as i32)
    }

    pub fn store(&mut self, value: Value, address: Value, offset: usize) {
        self.builder.ins().store(MemFlagsData::trusted(), value, address, offset as i32);
    }

    /// The field of the [`Run`] at this offset.
    pub fn run_field(&mut self, offset: usize) -> Value {
        self.load(I64, self.params[0], offset)
    }

    /// Adds to a field of the [`Run`], and returns its old value.
    pub fn advance(&mut self, offset: usize, by: i64) -> Value {
        let old = self.run_field(offset);
        let new = self.builder.ins().iadd_imm_s(old, by);
        self.store(new, self.params[0], offset);
        old
    }

    pub fn heap_address(&mut self, index: Value) -> Value {
        let words = self.run_field(offset_of!(Run, words));
        let offset = self.builder.ins().ishl_imm_u(index, 3);
        self.builder.ins().iadd(words, offset)
    }

    /// Calls a C function whose result has the type of its last argument.
    pub fn call(&mut self, address: Value, args: &[Value]) -> Value {
        let function = &self.builder.func;
        let params: Vec<_> =
            args.iter().map(|&a| AbiParam::new(function.dfg.value_type(a))).collect();
        let returns = params[params.len() - 1..].to_vec();
        let signature = ir::Signature { params, returns, call_conv: function.signature.call_conv };
        let signature = self.builder.import_signature(signature);
        let call = self.builder.ins().call_indirect(signature, address, args);
        self.builder.inst_results(call)[0]
    }

    /// The block that ends the function with `failure`, or with the one in the [`Run`].
    pub fn exit(&mut self, failure: Option<Failure>) -> Block {
        self.exits.iter().find(|exit| exit.0 == failure).map(|exit| exit.1).unwrap_or_else(|| {
            let block = self.builder.create_block();
            self.builder.set_cold_block(block);
            self.exits.push((failure, block));
            block
        })
    }

    pub fn fail_if(&mut self, test: Value, failure: Option<Failure>) {
        let (exit, next) = (self.exit(failure), self.builder.create_block());
        self.builder.ins().brif(test, exit, &[], next, &[]);
        self.builder.switch_to_block(next);
    }

    /// Fills the blocks that fail. `has_run` tells whether the failure goes into a [`Run`].
    pub fn close(mut self, has_run: bool) {
        for (failure, block) in std::mem::take(&mut self.exits) {
            self.builder.switch_to_block(block);
            let shift = if has_run { 0 } else { FAILURE_SHIFT };
            let code = self.get(Cell::Constant(failure.map_or(0, failure_code) << shift), I64);
            if has_run && failure.is_some() {
                self.store(code, self.params[0], offset_of!(Run, failure));
            }
            self.builder.ins().return_(&[code]);
        }
    }

    /// Mirrors [`Prim::apply`]. `Equal` and `Unequal` must have bools as operands.
    pub fn prim(&mut self, prim: Prim, a: Cell, b: Cell) -> Cell {
        if prim == Prim::Not {
            let a = self.flag(a);
            return Cell::Computed(self.builder.ins().bxor_imm_u(a, 1));
        }
        let on_reals = prim.params().is_some_and(|types| types[0] == crate::Type::real());
        let ty = if on_reals { F64 } else { I64 };
        let x = self.get(a, ty);
        let y = if a == b { x } else { self.get(b, ty) };
        let value = if on_reals { self.real_prim(prim, x, y) } else { self.int_prim(prim, x, y) };
        if prim.can_fail() && prim.result() == crate::Type::int() {
            let above_least = self.builder.ins().iadd_imm_s(value, -MIN_INT);
            let outside = self.builder.ins().icmp_imm_s(IntCC::SignedLessThan, above_least, 0);
            self.fail_if(outside, Some(Failure::Overflow));
        }
        Cell::Computed(value)
    }

    fn int_prim(&mut self, prim: Prim, i: Value, j: Value) -> Value {
        let ins = self.builder.ins();
        match prim {
            Prim::IntAdd => ins.iadd(i, j),
            Prim::IntSub => ins.isub(i, j),
            Prim::IntMul => {
                let (product, overflows) = ins.smul_overflow(i, j);
                self.fail_if(overflows, Some(Failure::Overflow));
                product
            }
            Prim::IntDiv | Prim::IntMod => self.divide(prim, i, j),
            Prim::IntNeg => ins.ineg(i),
            Prim::IntAbs => ins.iabs(i),
            Prim::IntMin => ins.smin(i, j),
            Prim::IntMax => ins.smax(i, j),
            Prim::IntLt => ins.icmp(IntCC::SignedLessThan, i, j),
            Prim::IntLe => ins.icmp(IntCC::SignedLessThanOrEqual, i, j),
            Prim::IntGt => ins.icmp(IntCC::SignedGreaterThan, i, j),
            Prim::IntGe => ins.icmp(IntCC::SignedGreaterThanOrEqual, i, j),
            Prim::IntEq | Prim::Equal => ins.icmp(IntCC::Equal, i, j),
            Prim::IntNe | Prim::Unequal => ins.icmp(IntCC::NotEqual, i, j),
            Prim::ToReal => ins.fcvt_from_sint(F64, i),
            _ => unreachable!("{prim:?} takes no int"),
        }
    }

    /// Rounds down. Ints have 63 bits, so only a divisor of zero could trap.
    fn divide(&mut self, prim: Prim, i: Value, j: Value) -> Value {
        let by_zero = self.builder.ins().icmp_imm_s(IntCC::Equal, j, 0);
        self.fail_if(by_zero, Some(Failure::DivisionByZero));
        let builder = &mut *self.builder;
        let truncated = builder.ins().sdiv(i, j);
        let multiple = builder.ins().imul(truncated, j);
        let inexact = builder.ins().icmp(IntCC::NotEqual, multiple, i);
        let signs = builder.ins().bxor(i, j);
        let minus_one_if_negative = builder.ins().sshr_imm_u(signs, 63);
        let lowered = builder.ins().iadd(truncated, minus_one_if_negative);
        let quotient = builder.ins().select(inexact, lowered, truncated);
        if prim == Prim::IntDiv {
            return quotient;
        }
        let multiple = builder.ins().imul(quotient, j);
        builder.ins().isub(i, multiple)
    }

    fn real_prim(&mut self, prim: Prim, x: Value, y: Value) -> Value {
        let ins = self.builder.ins();
        match prim {
            Prim::Add => ins.fadd(x, y),
            Prim::Sub => ins.fsub(x, y),
            Prim::Mul => ins.fmul(x, y),
            Prim::Div => ins.fdiv(x, y),
            Prim::Neg => ins.fneg(x),
            Prim::Abs => ins.fabs(x),
            Prim::Sqrt => ins.sqrt(x),
            Prim::Lt => ins.fcmp(FloatCC::LessThan, x, y),
            Prim::Le => ins.fcmp(FloatCC::LessThanOrEqual, x, y),
            Prim::Gt => ins.fcmp(FloatCC::GreaterThan, x, y),
            Prim::Ge => ins.fcmp(FloatCC::GreaterThanOrEqual, x, y),
            Prim::Min | Prim::Max => {
                let order = if prim == Prim::Min { Prim::Lt } else { Prim::Gt };
                let wins = self.real_prim(order, x, y);
                let y_is_nan = self.builder.ins().fcmp(FloatCC::Unordered, y, y);
                let takes_x = self.builder.ins().bor(wins, y_is_nan);
                let [test, x, y] = [takes_x, x, y].map(Cell::Computed);
                let chosen = self.select(test, x, y);
                self.get(chosen, F64)
            }
            Prim::Floor => {
                let truncated = ins.fcvt_to_sint_sat(I64, x);
                let is_nan = self.builder.ins().fcmp(FloatCC::Unordered, x, x);
                self.fail_if(is_nan, Some(Failure::Overflow));
                let back = self.builder.ins().fcvt_from_sint(F64, truncated);
                let rose = Cell::Computed(self.real_prim(Prim::Gt, back, x));
                let rose = self.get(rose, I64);
                self.builder.ins().isub(truncated, rose)
            }
            _ => {
                let function = library_function(prim).expect("the others take no real");
                let address = ins.iconst(I64, function as usize as i64);
                self.call(address, &[x])
            }
        }
    }
}

/// The built-in functions that no instruction computes. They run the interpreter's own code.
pub(super) fn library_function(prim: Prim) -> Option<extern "C" fn(f64) -> f64> {
    extern "C" fn apply<const PRIM: usize>(x: f64) -> f64 {
        let result = Prim::ALL[PRIM].apply([Word::real(x); 2], &Heap::default(), &mut 0, 0);
        result.map_or(f64::NAN, Word::to_real)
    }
    Some(match prim {
        Prim::Ln => apply::<{ Prim::Ln as usize }>,
        Prim::Exp => apply::<{ Prim::Exp as usize }>,
        Prim::Sin => apply::<{ Prim::Sin as usize }>,
        Prim::Cos => apply::<{ Prim::Cos as usize }>,
        Prim::Tanh => apply::<{ Prim::Tanh as usize }>,
        _ => return None,
    })
}
