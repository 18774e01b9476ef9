//! Reads a program's top-level declarations, checking each in the light of those before it.

use std::sync::Arc;

use super::lexer::Token;
use super::parser::Parser;
use super::{Parsed, SourceError, fault, infer, lower};
use crate::interpreter::with_stack;
use crate::{Constructor, Datatype, Program, Type, TypeKind};

/// Parses and type-checks a program.
///
/// ```
/// let program = evoseg_dsl::parse("fun twice (N : int) : int = N+N").unwrap();
/// assert_eq!(program.to_string(), "fun twice (N : int) : int = N + N\n");
/// ```
pub fn parse(text: &str) -> Result<Program, SourceError> {
    with_stack(|| program(text)).map_err(|fault| fault.locate(text))
}

fn program(text: &str) -> Parsed<Program> {
    let mut parser = Parser::new(text)?;
    let mut program = Program::default();
    while parser.peek() != Token::End {
        if parser.eat("datatype") {
            datatype(&mut parser, &mut program)?;
        } else if parser.eat("type") {
            let name = parser.name()?;
            parser.expect("=")?;
            let ty = parser.ty()?;
            parser.types.insert(name, ty);
        } else if parser.eat("exception") {
            parser.name()?;
        } else if parser.eat("fun") {
            parser.nodes = 0;
            let node = parser.function()?;
            let facts = infer::function(&program, &node, parser.nodes)?;
            let function = lower::function(&program, &facts, &node)?;
            program.functions.push(Arc::new(function));
        } else if !parser.eat(";") {
            return parser.expected("`fun`, `datatype`, `type` or `exception`");
        }
    }
    Ok(program)
}

fn datatype(parser: &mut Parser, program: &mut Program) -> Parsed<()> {
    let span = parser.span();
    let name = parser.name()?;
    if parser.types.insert(name, Type::new(TypeKind::Data(name))).is_some() {
        return fault(&span, format!("there is a type `{name}` already"));
    }
    parser.expect("=")?;
    Arc::make_mut(&mut program.datatypes).push(Datatype { name, constructors: vec![] });
    parser.separated("|", |parser| {
        let span = parser.span();
        let name = parser.name()?;
        infer::check_new_global(program, name, &span)?;
        // Datatypes are printed before functions, where this name would turn into a constructor.
        if program.functions.iter().any(|function| function.binds(name)) {
            return fault(&span, format!("`{name}` is used above: declare this type first"));
        }
        let fields = if parser.eat("of") { parser.ty()?.components() } else { vec![] };
        lower::check_storable(&fields, &span)?;
        let own = Arc::make_mut(&mut program.datatypes).last_mut().expect("pushed above");
        if own.constructors.len() > usize::from(u8::MAX) {
            return fault(&span, "a datatype has at most 256 constructors");
        }
        own.constructors.push(Constructor { name, fields });
        Ok(())
    })?;
    Ok(())
}
