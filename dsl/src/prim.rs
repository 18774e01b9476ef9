//! The built-in functions: their spellings, types and meanings.

use crate::{Failure, Heap, Type, Word};

/// Ints have 63 bits, as in Poly/ML.
pub const MAX_INT: i64 = (1 << 62) - 1;
pub const MIN_INT: i64 = -(1 << 62);

macro_rules! prims {
    ($($prim:ident $spelling:literal ($($param:ident)*) $result:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Prim {
            $($prim,)*
            /// `=` on constructed values that hold no real. See [`Heap::equal`].
            Equal,
            Unequal,
        }

        impl Prim {
            pub const ALL: &[Prim] = &[$(Prim::$prim,)* Prim::Equal, Prim::Unequal];

            pub fn spelling(self) -> &'static str {
                match self {
                    $(Prim::$prim => $spelling,)*
                    Prim::Equal => "=",
                    Prim::Unequal => "<>",
                }
            }

            /// The operand types, or none for the two that take any constructed type.
            pub fn params(self) -> Option<Vec<Type>> {
                match self {
                    $(Prim::$prim => Some(vec![$(Type::$param()),*]),)*
                    Prim::Equal | Prim::Unequal => None,
                }
            }

            pub fn result(self) -> Type {
                match self {
                    $(Prim::$prim => Type::$result(),)*
                    Prim::Equal | Prim::Unequal => Type::bool(),
                }
            }
        }
    };
}

prims! {
    IntAdd "+" (int int) int,
    IntSub "-" (int int) int,
    IntMul "*" (int int) int,
    IntDiv "div" (int int) int,
    IntMod "mod" (int int) int,
    IntNeg "~" (int) int,
    IntAbs "abs" (int) int,
    IntMin "Int.min" (int int) int,
    IntMax "Int.max" (int int) int,
    IntLt "<" (int int) bool,
    IntLe "<=" (int int) bool,
    IntGt ">" (int int) bool,
    IntGe ">=" (int int) bool,
    IntEq "=" (int int) bool,
    IntNe "<>" (int int) bool,
    Add "+" (real real) real,
    Sub "-" (real real) real,
    Mul "*" (real real) real,
    Div "/" (real real) real,
    Neg "~" (real) real,
    Abs "abs" (real) real,
    Min "Real.min" (real real) real,
    Max "Real.max" (real real) real,
    Sqrt "Math.sqrt" (real) real,
    Ln "Math.ln" (real) real,
    Exp "Math.exp" (real) real,
    Sin "Math.sin" (real) real,
    Cos "Math.cos" (real) real,
    Tanh "Math.tanh" (real) real,
    Lt "<" (real real) bool,
    Le "<=" (real real) bool,
    Gt ">" (real real) bool,
    Ge ">=" (real real) bool,
    ToReal "real" (int) real,
    Floor "floor" (real) int,
    Not "not" (bool) bool,
}

impl Prim {
    /// The overloads of an operator or a built-in function.
    pub fn spelled(spelling: &str) -> impl Iterator<Item = Prim> {
        Prim::ALL.iter().copied().filter(move |prim| prim.spelling() == spelling)
    }

    /// The binding strength of an infix operator, on Standard ML's scale.
    pub fn precedence(self) -> Option<u8> {
        match self.spelling() {
            "*" | "/" | "div" | "mod" => Some(7),
            "+" | "-" => Some(6),
            "<" | "<=" | ">" | ">=" | "=" | "<>" => Some(4),
            _ => None,
        }
    }

    /// Whether this can fail the run: by overflow, division by zero or the step limit.
    pub fn can_fail(self) -> bool {
        use Prim::*;
        matches!(self, IntAdd | IntSub | IntMul | IntDiv | IntMod | IntNeg | IntAbs)
            || matches!(self, Floor | Equal | Unequal)
    }

    /// Applies the function to `a`, and to `b` if it takes two operands. Only `Equal` and
    /// `Unequal` read the heap and spend `steps`, of which `limit` are allowed.
    #[inline(always)]
    pub fn apply(
        self,
        [a, b]: [Word; 2],
        heap: &Heap,
        steps: &mut u64,
        limit: u64,
    ) -> Result<Word, Failure> {
        let (i, j, x, y) = (a.to_int(), b.to_int(), a.to_real(), b.to_real());
        let int = |value: Option<i64>| {
            value
                .filter(|v| (MIN_INT..=MAX_INT).contains(v))
                .map(Word::int)
                .ok_or(Failure::Overflow)
        };
        // Standard ML rounds a quotient down, where Rust rounds it toward zero.
        let rounds_down = || i64::from(i % j != 0 && (i < 0) != (j < 0));
        Ok(match self {
            Prim::IntDiv | Prim::IntMod if j == 0 => return Err(Failure::DivisionByZero),
            Prim::IntAdd => int(i.checked_add(j))?,
            Prim::IntSub => int(i.checked_sub(j))?,
            Prim::IntMul => int(i.checked_mul(j))?,
            Prim::IntDiv => int(Some(i / j - rounds_down()))?,
            Prim::IntMod => Word::int(i % j + j * rounds_down()),
            Prim::IntNeg => int(i.checked_neg())?,
            Prim::IntAbs => int(i.checked_abs())?,
            Prim::IntMin => Word::int(i.min(j)),
            Prim::IntMax => Word::int(i.max(j)),
            Prim::IntLt => Word::bool(i < j),
            Prim::IntLe => Word::bool(i <= j),
            Prim::IntGt => Word::bool(i > j),
            Prim::IntGe => Word::bool(i >= j),
            Prim::IntEq => Word::bool(i == j),
            Prim::IntNe => Word::bool(i != j),
            Prim::Add => Word::real(x + y),
            Prim::Sub => Word::real(x - y),
            Prim::Mul => Word::real(x * y),
            Prim::Div => Word::real(x / y),
            Prim::Neg => Word::real(-x),
            Prim::Abs => Word::real(x.abs()),
            Prim::Min => Word::real(if x < y || y.is_nan() { x } else { y }),
            Prim::Max => Word::real(if x > y || y.is_nan() { x } else { y }),
            Prim::Sqrt => Word::real(x.sqrt()),
            Prim::Ln => Word::real(x.ln()),
            Prim::Exp => Word::real(x.exp()),
            Prim::Sin => Word::real(x.sin()),
            Prim::Cos => Word::real(x.cos()),
            Prim::Tanh => Word::real(x.tanh()),
            Prim::Lt => Word::bool(x < y),
            Prim::Le => Word::bool(x <= y),
            Prim::Gt => Word::bool(x > y),
            Prim::Ge => Word::bool(x >= y),
            Prim::ToReal => Word::real(i as f64),
            Prim::Floor => int((!x.is_nan()).then(|| x.floor() as i64))?,
            Prim::Not => Word::bool(!a.to_bool()),
            Prim::Equal => Word::bool(heap.equal(a, b, steps, limit)?),
            Prim::Unequal => Word::bool(!heap.equal(a, b, steps, limit)?),
        })
    }
}
