//! Splits text into tokens.

use super::{Parsed, Span, fault};
use crate::{MAX_INT, MIN_INT};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// An identifier, a keyword or a symbol.
    Word(&'a str),
    Int(i64),
    Real(f64),
    /// A string, which only `raise Fail "..."` may hold.
    Text,
    End,
}

const PAIRS: [&str; 5] = ["=>", "<=", ">=", "<>", "::"];
const SINGLES: &str = "()[],;:|_=<>+-*/~";

pub(super) fn tokens(text: &str) -> Parsed<Vec<(Token<'_>, Span)>> {
    let mut tokens = vec![];
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let here = at..at + first.len_utf8();
        let (token, length) = if first.is_whitespace() {
            (None, here.len())
        } else if rest.starts_with("(*") {
            let Some(length) = comment(rest.as_bytes()) else {
                return fault(&(at..at + 2), "this comment is never closed");
            };
            (None, length)
        } else if let Some(length) = numeral(rest) {
            (Some(number(&rest[..length], at..at + length)?), length)
        } else if first.is_ascii_alphabetic() {
            let length = prefix(rest, |c| c.is_ascii_alphanumeric() || b"_'.".contains(&c));
            (Some(Token::Word(&rest[..length])), length)
        } else if first == '"' {
            let Some(inside) = rest[1..].find('"') else {
                return fault(&here, "this string is never closed");
            };
            (Some(Token::Text), inside + 2)
        } else if PAIRS.iter().any(|pair| rest.starts_with(pair)) {
            (Some(Token::Word(&rest[..2])), 2)
        } else if SINGLES.contains(first) {
            (Some(Token::Word(&rest[..1])), 1)
        } else {
            let hint = match first {
                '\'' => ": types are monomorphic",
                '@' => ": write an append function",
                '#' => ": take a tuple apart with a pattern",
                _ => "",
            };
            return fault(&here, format!("{first:?} is not part of the language{hint}"));
        };
        tokens.extend(token.map(|token| (token, at..at + length)));
        at += length;
    }
    let end = text.trim_end().len();
    tokens.push((Token::End, end..end));
    Ok(tokens)
}

fn prefix(text: &str, allowed: impl Fn(u8) -> bool) -> usize {
    text.bytes().take_while(|&c| allowed(c)).count()
}

/// The length of the comment that starts `text`. Comments nest.
fn comment(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        let change = match text.get(at..at + 2)? {
            b"(*" => 1,
            b"*)" => -1,
            _ => 0,
        };
        depth += change;
        at += if change == 0 { 1 } else { 2 };
    }
    Some(at)
}

/// The length of the number that starts `text`, if one does.
fn numeral(text: &str) -> Option<usize> {
    let digits_after = |at: usize, leads: &[&str]| {
        leads.iter().find_map(|lead| {
            let count = prefix(text[at..].strip_prefix(lead)?, |c| c.is_ascii_digit());
            (count > 0).then_some(at + lead.len() + count)
        })
    };
    let whole = digits_after(0, &["", "~"])?;
    let fraction = digits_after(whole, &["."]).unwrap_or(whole);
    Some(
        digits_after(fraction, &["e", "e~", "e-", "e+", "E", "E~", "E-", "E+"]).unwrap_or(fraction),
    )
}

fn number(text: &str, span: Span) -> Parsed<Token<'static>> {
    let text = text.replace('~', "-");
    if text.contains(['.', 'e', 'E']) {
        match text.parse::<f64>() {
            Ok(value) if value.is_finite() => Ok(Token::Real(value)),
            _ => fault(&span, "this real is too large"),
        }
    } else {
        match text.parse() {
            Ok(value @ MIN_INT..=MAX_INT) => Ok(Token::Int(value)),
            _ => fault(&span, "this int does not fit in 63 bits"),
        }
    }
}
