//! Compiles programs to machine code with Cranelift.
//!
//! [`Compiled`] stands in for the interpreter on any program. A [`Kernel`] is for a function that
//! is called in a hot loop on a few numbers: its arguments and results lie flat in the caller's
//! memory, and it uses no heap and checks no limit where it provably need not.

mod code;
mod compiled;
mod emit;
mod functions;
mod kernel;
mod patterns;
mod translate;

pub use code::CompileError;
pub use compiled::Compiled;
pub use kernel::{AREAS, Kernel, Layout, Place};
