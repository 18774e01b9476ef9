//! Small changes to the body of `f`.

use crate::dsl::{self, Expr, Program};
use crate::search::F;

/// Argument indices from the body down to a node.
pub type Path = Vec<usize>;

pub fn body(program: &Program) -> &Expr {
    &program.function(*F).expect("a run's programs have `f`").body
}

/// The path to each node, parents first.
pub fn paths(expr: &Expr) -> Vec<Path> {
    let below = |(index, arg)| paths(arg).into_iter().map(move |path| [vec![index], path].concat());
    std::iter::once(vec![]).chain(expr.args.iter().enumerate().flat_map(below)).collect()
}

/// The program with `new` at `path`, if its types and names fit there.
pub fn with(program: &Program, path: &[usize], new: &Expr) -> Option<Program> {
    let mut program = program.clone();
    let old = program.function_mut(*F)?.body.at_mut(path);
    (old.ty == new.ty).then(|| *old = new.clone())?;
    dsl::parse(&program.to_string()).ok()
}

pub fn nodes(expr: &Expr) -> usize {
    expr.walk().count()
}

pub fn one_line(program: &Program, expr: &Expr) -> String {
    Vec::from_iter(program.show(expr).split_whitespace()).join(" ").replace("( ", "(")
}
