//! A program's size: the length of a code that spells the body of `f`.

use evoseg_dsl::{Expr, Kind, Program};

use super::Space;
use super::code::{bound, evolving};

/// Tenths of a bit, so that sums are exact.
pub type Size = u32;

pub fn in_bits(size: Size) -> f64 {
    f64::from(size) / 10.0
}

// ADATE's code: a node is a `let`, a `case`, a call or a leaf with these probabilities.
const LET: f64 = 0.025;
const CASE: f64 = 0.15;
const CALL: f64 = 0.325;
const LEAF: f64 = 0.5;
/// What a real constant's digits add to a leaf.
const DIGITS: Size = 50;

/// The prices of nodes at one position. They rise with the number of names to choose from.
#[derive(Clone, Copy)]
pub struct Prices<'a> {
    space: &'a Space,
    leaves: usize,
    functions: usize,
}

fn price(probability: f64, choices: usize) -> Size {
    (10.0 * (choices as f64 / probability).log2()).round() as Size
}

impl<'a> Prices<'a> {
    pub fn new(space: &'a Space, variables: usize, functions: usize) -> Self {
        let constants = space.operations.iter().filter(|op| op.params.is_empty()).count();
        let leaves = 1 + constants + space.phrases.len() + variables;
        Self { space, leaves, functions: 1 + space.operations.len() - constants + functions }
    }

    pub fn call(self) -> Size {
        price(CALL, self.functions)
    }

    pub fn of(mut self, expr: &Expr) -> Size {
        if expr.args.is_empty() || self.space.phrases.contains(expr) {
            return price(LEAF, self.leaves)
                + if matches!(expr.kind, Kind::Real(_)) { DIGITS } else { 0 };
        }
        let own = match expr.kind {
            Kind::Case(_) => price(CASE, 1),
            Kind::Let(_) => price(LET, 1),
            _ => self.call(),
        };
        self.functions += usize::from(matches!(expr.kind, Kind::Let(_)));
        let inner = |i| Self { leaves: self.leaves + bound(expr.binders(i)).count(), ..self };
        own + expr.args.iter().enumerate().map(|(i, arg)| inner(i).of(arg)).sum::<Size>()
    }
}

pub fn size(space: &Space, program: &Program) -> Size {
    let function = evolving(program);
    Prices::new(space, bound(&function.signature.params).count(), 1).of(&function.body)
}
