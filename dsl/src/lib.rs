//! The language of evoseg: a pure, strict, first-order subset of Standard ML.

mod ast;
mod heap;
mod interpreter;
pub mod jit;
mod machine;
mod prim;
mod printer;
pub mod random;
mod show;
mod syntax;
mod types;

pub use ast::{Expr, Function, Kind, Pattern, Program, Shape, Signature};
pub use heap::{Heap, MAX_FIELDS, Word};
pub use interpreter::{
    CALL_STEPS, CASE_STEPS, CONSTRUCTOR_STEPS, Failure, Limits, Returned, interpret,
};
pub use machine::{Code, Machine};
pub use prim::{MAX_INT, MIN_INT, Prim};
pub use syntax::{MAX_NESTING, SourceError, parse, parse_value, parse_values};
pub use types::{Constructor, Datatype, Name, Type, TypeKind};
