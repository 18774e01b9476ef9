//! Small changes to the body of `f`.

use crate::dsl::{self, Expr, Program};
pub use crate::search::code::Path;
use crate::search::code::{evolving, positions, replaced};

pub fn body(program: &Program) -> &Expr {
    &evolving(program).body
}

/// The path to each node, parents first.
pub fn paths(expr: &Expr) -> Vec<Path> {
    positions(expr).into_iter().map(|(path, _)| path).collect()
}

/// The program with `new` at `path`, if its types and names fit there.
pub fn with(program: &Program, path: &[usize], new: &Expr) -> Option<Program> {
    let fits = body(program).at(path).ty == new.ty;
    fits.then(|| dsl::parse(&replaced(program, path, new.clone()).to_string()).ok())?
}

pub fn nodes(expr: &Expr) -> usize {
    expr.walk().count()
}

pub fn one_line(program: &Program, expr: &Expr) -> String {
    Vec::from_iter(program.show(expr).split_whitespace()).join(" ").replace("( ", "(")
}
