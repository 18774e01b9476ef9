//! Reads values, such as the cases of a problem.

use super::infer::params;
use super::lexer::Token;
use super::parser::{Form, Node, Parser};
use super::{Parsed, SourceError, fault};
use crate::interpreter::with_stack;
use crate::{Heap, Program, Type, TypeKind, Word};

/// Reads a value of type `ty`, made of constants and constructors. An int may stand for a real.
pub fn parse_value(
    text: &str,
    ty: Type,
    program: &Program,
    heap: &mut Heap,
) -> Result<Word, SourceError> {
    parse_values(text, &[ty], program, heap).map(|values| values[0])
}

/// Reads the one value that a function with these parameter types takes, as a word for each.
pub fn parse_values(
    text: &str,
    types: &[Type],
    program: &Program,
    heap: &mut Heap,
) -> Result<Vec<Word>, SourceError> {
    let mut read = || {
        let mut parser = Parser::new(text)?;
        let node = parser.expr()?;
        if parser.peek() != Token::End {
            return parser.expected("the end of the value");
        }
        let written = if types.len() == 1 { std::slice::from_ref(&node) } else { params(&node) };
        fields(&node, written, types, program, heap)
    };
    read().map_err(|fault| fault.locate(text))
}

fn fields(
    whole: &Node,
    written: &[Node],
    types: &[Type],
    program: &Program,
    heap: &mut Heap,
) -> Parsed<Vec<Word>> {
    if types.len() != written.len() {
        let wanted = if types.is_empty() {
            "nothing".into()
        } else {
            format!("`{}`", Type::tuple(types.to_vec()))
        };
        return fault(&whole.span, format!("expected {wanted} inside this"));
    }
    written
        .iter()
        .zip(types)
        .map(|(node, &ty)| with_stack(|| value(node, ty, program, heap)))
        .collect()
}

fn value(node: &Node, ty: Type, program: &Program, heap: &mut Heap) -> Parsed<Word> {
    let wrong = || fault(&node.span, format!("expected a value of type `{ty}`"));
    let (tag, written) = match (node.form, ty.kind()) {
        (Form::Int(value), TypeKind::Int) => return Ok(Word::int(value)),
        (Form::Int(value), TypeKind::Real) => return Ok(Word::real(value as f64)),
        (Form::Real(value), TypeKind::Real) => return Ok(Word::real(value)),
        (Form::List, &TypeKind::List(item)) => {
            return node.args.iter().try_rfold(Word(0), |tail, head| {
                let head = value(head, item, program, heap)?;
                Ok(heap.alloc(Word::header(1, [item, ty]), &[head, tail]))
            });
        }
        (Form::Tuple, TypeKind::Tuple(_)) => (0, &node.args[..]),
        (Form::Ident(name) | Form::Apply(name), kind) => {
            let tag = match (name.as_str(), kind, program.constructor(name)) {
                (_, _, Some((owner, tag))) if owner == ty => tag,
                ("false", TypeKind::Bool, _) | ("nil", TypeKind::List(_), _) => 0,
                ("true", TypeKind::Bool, _) | ("::", TypeKind::List(_), _) => 1,
                _ => return wrong(),
            };
            (tag, node.args.first().map_or(&[][..], params))
        }
        _ => return wrong(),
    };
    let types = program.variants(ty).swap_remove(tag.into());
    let fields = fields(node, written, &types, program, heap)?;
    Ok(heap.alloc(Word::header(tag, types), &fields))
}
