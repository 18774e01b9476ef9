//! From text to programs and values: tokens, then an untyped tree, then inference, then lowering
//! to the core. Each stage reports an error at the text that caused it.

mod declarations;
mod infer;
mod lexer;
mod literal;
mod lower;
mod parser;

use std::fmt;
use std::ops::Range;

pub use declarations::parse;
pub use literal::{parse_value, parse_values};

/// The deepest nesting of expressions, patterns or types in a source text.
pub const MAX_NESTING: usize = 500;

type Span = Range<usize>;

/// A fault in a source text, with its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceError {
    pub line: usize,
    pub column: usize,
    pub message: String,
    /// The offending line, and under it a line that marks the fault.
    excerpt: String,
}

/// An error before it is placed in its text.
struct Fault(Span, String);

type Parsed<T> = Result<T, Fault>;

fn fault<T>(span: &Span, message: impl Into<String>) -> Parsed<T> {
    Err(Fault(span.clone(), message.into()))
}

impl Fault {
    fn locate(self, text: &str) -> SourceError {
        const CONTEXT: usize = 60;
        let Fault(span, message) = self;
        let (before, after) = text.split_at(span.start);
        let lead = before.rsplit('\n').next().unwrap_or("");
        let column = lead.chars().count();
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        let lead: String =
            lead.chars().skip(column.saturating_sub(CONTEXT)).map(printable).collect();
        let rest = after.lines().next().unwrap_or("");
        let rest: String = rest.chars().take(CONTEXT).map(printable).collect();
        let marked = text[span].chars().count().min(rest.chars().count()).max(1);
        let marks = " ".repeat(column.min(CONTEXT)) + &"^".repeat(marked);
        SourceError {
            line: before.matches('\n').count() + 1,
            column: column + 1,
            message,
            excerpt: format!("    {lead}{rest}\n    {marks}"),
        }
    }
}

impl fmt::Display for SourceError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "line {}, column {}: {}\n{}", self.line, self.column, self.message, self.excerpt)
    }
}

impl std::error::Error for SourceError {}
