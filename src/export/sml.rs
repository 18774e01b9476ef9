//! Standard ML needs no translation, only names that its library leaves free.

use serde_json::{Value, json};

use super::glue::Glue;
use crate::dsl::{Name, Program};
use crate::inspect::rename;

/// Infix operators, and constructors, which a pattern would test for and not bind.
const TAKEN: &str = "o before ref it use NONE SOME LESS EQUAL GREATER Bind Chr Div Domain Empty \
    Fail Hole Interrupt Match Option Overflow Size Span Subscript";

pub fn portable(mut program: Program) -> Program {
    for word in TAKEN.split_whitespace() {
        rename(&mut program, Name::new(word), &format!("{word}'"));
    }
    program
}

/// The parts of the template.
pub fn rule(rule: &Program, glue: &Glue) -> Value {
    let declaration = Program { functions: vec![], ..glue.program.clone() }.to_string();
    json!({
        "rule": portable(rule.clone()).to_string(),
        "verdict": glue.verdict.to_string(),
        "calls": glue.calls.iter().map(|name| name.as_str()).collect::<Vec<_>>(),
        // The verdict is the rule's own, and must not be declared again.
        "glue": glue.program.to_string()[declaration.len()..].trim(),
    })
}
