//! How close an output is to the expected one. Part credit gives the search a slope to climb.

use crate::dsl::{Heap, Program, Type, Word};
use crate::search::Grade;

#[derive(Clone, Copy)]
pub(super) enum Token {
    Tag(u8),
    Int(i64),
    Real(f64),
}

/// Compares values of one type as their sequences of constructors and numbers.
pub(super) struct Likeness {
    /// The output type first. Each has, for each tag, the indices of its fields' types.
    types: Vec<(Type, Vec<Vec<usize>>)>,
    pub tolerance: f64,
    /// The variance of the expected outputs, if they are lone reals.
    pub variance: Option<f64>,
}

impl Likeness {
    pub fn new(program: &Program, output: Type) -> Self {
        let all = program.reachable_types(output);
        let index = |ty| all.iter().position(|&known| known == ty).expect("fields are reachable");
        let fields = |ty| {
            program.variants(ty).into_iter().map(|f| f.into_iter().map(index).collect()).collect()
        };
        Self {
            types: all.iter().map(|&ty| (ty, fields(ty))).collect(),
            tolerance: 0.0,
            variance: None,
        }
    }

    /// The first `most` tokens of a value, parents before their fields.
    pub fn tokens(&self, heap: &Heap, value: Word, most: usize) -> Vec<Token> {
        let (mut tokens, mut pending) = (Vec::with_capacity(most.min(64)), vec![(value, 0)]);
        while let Some((value, ty)) = pending.pop().filter(|_| tokens.len() < most) {
            let (ty, variants) = &self.types[ty];
            tokens.push(match *ty {
                ty if ty == Type::int() => Token::Int(value.to_int()),
                ty if ty == Type::real() => Token::Real(value.to_real()),
                _ => {
                    let types = variants[usize::from(value.tag())].iter().copied();
                    pending.extend(heap.fields(value).iter().copied().zip(types).rev());
                    Token::Tag(value.tag())
                }
            });
        }
        tokens
    }

    pub fn grade(&self, expected: &[Token], heap: &Heap, value: Word) -> Grade {
        if let (Some(variance), &[Token::Real(expected)]) = (self.variance, expected) {
            // These scores average to the share of the variance that is explained.
            let error = value.to_real() - expected;
            return Grade {
                right: error.abs() <= self.tolerance,
                score: 1.0 - error * error / variance,
            };
        }
        let found = self.tokens(heap, value, 4 * expected.len() + 16);
        let agree = |pair: &(&Token, &Token)| match pair {
            (Token::Tag(a), Token::Tag(b)) => a == b,
            (Token::Int(a), Token::Int(b)) => a == b,
            (Token::Real(a), Token::Real(b)) => (a - b).abs() <= self.tolerance,
            _ => false,
        };
        let head = expected.iter().zip(&found).take_while(agree).count();
        let longest = expected.len().max(found.len());
        if head == longest {
            return true.into();
        }
        let tail =
            expected[head..].iter().rev().zip(found[head..].iter().rev()).take_while(agree).count();
        Grade { right: false, score: (head + tail) as f64 / (longest + 1) as f64 }
    }
}
