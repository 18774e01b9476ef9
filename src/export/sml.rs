//! Standard ML needs no translation, only names that its library leaves free.

use serde_json::{Value, json};

use super::glue::Glue;
use crate::dsl::Prim::{self, Add, Div, IntAdd, IntMul, IntSub, Mul, Sub};
use crate::dsl::{Expr, Kind, Name, Program};
use crate::inspect::rename;

/// Keywords of modules, infix operators, and constructors, which a pattern would test for and not bind.
const TAKEN: &str = "eqtype include sharing where o before ref NONE SOME LESS EQUAL GREATER Bind \
    Chr Div Domain Empty Fail Hole Interrupt Match Option Overflow Size Span Subscript";

pub fn portable(mut program: Program) -> Program {
    for word in TAKEN.split_whitespace() {
        rename(&mut program, Name::new(word), &format!("{word}'"));
    }
    program
}

/// The parts of the template.
pub fn rule(rule: &Program, glue: &Glue) -> Value {
    let declaration = Program { functions: vec![], ..glue.program.clone() }.to_string();
    let bodies = || rule.functions.iter().chain(&glue.program.functions).map(|f| &f.body);
    let uses = |prim| bodies().flat_map(Expr::walk).any(|node| node.kind == Kind::Prim(prim));
    // Binding an operator anew ends its overloading, so one that ints need has to stay.
    let overloads = [(Add, IntAdd), (Sub, IntSub), (Mul, IntMul)];
    let only_real = overloads.into_iter().filter(|&(real, int)| uses(real) && !uses(int));
    let operators = only_real.map(|pair| pair.0).chain([Div]).map(Prim::spelling);
    json!({
        "operators": operators.collect::<Vec<_>>(),
        "rule": portable(rule.clone()).to_string(),
        "verdict": glue.verdict.to_string(),
        "calls": glue.calls.iter().map(|name| name.as_str()).collect::<Vec<_>>(),
        // The verdict is the rule's own, and must not be declared again.
        "glue": glue.program.to_string()[declaration.len()..].trim(),
    })
}
