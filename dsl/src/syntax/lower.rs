//! Builds the core program from a tree whose types are known.

use super::infer::{Facts, Meaning, params};
use super::parser::{Form, Node, within_nesting};
use super::{Parsed, Span, fault};
use crate::interpreter::with_stack;
use crate::{Expr, Function, Kind, MAX_FIELDS, Name, Pattern, Prim, Program, Shape, Signature};
use crate::{Type, TypeKind};

pub(super) fn function(program: &Program, facts: &Facts, node: &Node) -> Parsed<Function> {
    Lowering { program, facts }.function(node, 0)
}

/// Checks that a constructor or a tuple with these fields fits the layout of values.
pub(super) fn check_storable(fields: &[Type], span: &Span) -> Parsed<()> {
    let too_wide = |ty: Type| matches!(ty.kind(), TypeKind::Tuple(f) if f.len() > MAX_FIELDS);
    if fields.len() > MAX_FIELDS || fields.iter().flat_map(|field| field.parts()).any(too_wide) {
        return fault(span, format!("a tuple or a constructor has at most {MAX_FIELDS} fields"));
    }
    Ok(())
}

struct Lowering<'a> {
    program: &'a Program,
    facts: &'a Facts,
}

impl Lowering<'_> {
    fn ty(&self, node: &Node) -> Parsed<Type> {
        let ty = self.facts.types[node.id];
        check_storable(&[ty], &node.span)?;
        Ok(ty)
    }

    fn function(&self, node: &Node, depth: usize) -> Parsed<Function> {
        let Form::Fun(name) = node.form else { unreachable!("the parser read a function") };
        let param = |node: &Node| match self.pattern(node, depth)? {
            pattern if pattern.is_irrefutable() => Ok(pattern),
            _ => fault(&node.span, "this pattern can fail: add a clause, or use `case`"),
        };
        let params = params(&node.args[0]).iter().map(param).collect::<Parsed<_>>()?;
        let body = self.expr(&node.args[1], depth)?;
        Ok(Function { signature: Signature { name, params, result: body.ty }, body })
    }

    /// `depth` is the nesting in the core, where a list is as deep as it is long.
    fn expr(&self, node: &Node, depth: usize) -> Parsed<Expr> {
        within_nesting(depth, &node.span)?;
        let ty = self.ty(node)?;
        let child = |node: &Node| with_stack(|| self.expr(node, depth + 1));
        Ok(match (node.form, self.facts.meanings[node.id]) {
            (Form::Int(value), _) => Expr::int(value),
            (Form::Real(value), _) => Expr::real(value),
            (Form::Raise, _) => Expr::hole(ty),
            (Form::Typed(_), _) => self.expr(&node.args[0], depth)?,
            (Form::Tuple, _) => Expr::tuple(node.args.iter().map(child).collect::<Parsed<_>>()?),
            (Form::List, _) => {
                let mut list = Expr::new(Kind::Con(0), ty, vec![]);
                for (index, item) in node.args.iter().enumerate().rev() {
                    let item = with_stack(|| self.expr(item, depth + index + 1))?;
                    list = Expr::new(Kind::Con(1), ty, vec![item, list]);
                }
                list
            }
            (Form::Case, _) => {
                let arm = |arm: &[Node]| Ok((self.pattern(&arm[0], depth)?, child(&arm[1])?));
                let arms: Vec<_> = node.args[1..].chunks(2).map(arm).collect::<Parsed<_>>()?;
                Expr::case(child(&node.args[0])?, arms)
            }
            (Form::Let, _) => {
                let Function { signature, body } = self.function(&node.args[0], depth + 1)?;
                Expr::let_fun(signature, body, child(&node.args[1])?)
            }
            (Form::Ident(_), Meaning::Constructor(tag)) => Expr::new(Kind::Con(tag), ty, vec![]),
            (Form::Ident(name), _) => Expr::var(name, ty),
            (Form::Apply(name), meaning) => {
                let (kind, arity) = match meaning {
                    Meaning::Function { arity } => (Kind::Call(name), arity),
                    Meaning::Constructor(tag) => (Kind::Con(tag), self.fields(ty, tag).len()),
                    _ => self.prim(node, name)?,
                };
                let fields = params(&node.args[0]);
                if arity == 1 {
                    Expr::new(kind, ty, vec![child(&node.args[0])?])
                } else if fields.len() == arity {
                    Expr::new(kind, ty, fields.iter().map(child).collect::<Parsed<_>>()?)
                } else {
                    self.unpack(child(&node.args[0])?, kind, ty)
                }
            }
            _ => unreachable!("inference refuses patterns here"),
        })
    }

    fn fields(&self, ty: Type, tag: u8) -> Vec<Type> {
        self.program.variants(ty).swap_remove(tag.into())
    }

    /// Passes the fields of a tuple that is not written out, as in `f Pair`.
    fn unpack(&self, tuple: Expr, kind: Kind, ty: Type) -> Expr {
        let names = (1..).map(|i| Name::new(&format!("Part{i}")));
        let names =
            names.filter(|&n| self.program.constructor(n).is_none() && kind != Kind::Call(n));
        let parts = names.zip(tuple.ty.components());
        let (patterns, args) = parts.map(|(n, ty)| (Pattern::var(n, ty), Expr::var(n, ty))).unzip();
        Expr::case(tuple, [(Pattern::tuple(patterns), Expr::new(kind, ty, args))])
    }

    /// Picks the overload that fits the operands, and gives its arity.
    fn prim(&self, node: &Node, name: Name) -> Parsed<(Kind, usize)> {
        let argument = self.facts.types[node.args[0].id];
        let operands = argument.components();
        let fits = |prim: &Prim| match prim.params() {
            Some(params) => Type::tuple(params) == argument,
            None => !self.program.reachable_types(operands[0]).contains(&Type::real()),
        };
        match Prim::spelled(name.as_str()).find(fits) {
            Some(prim) => Ok((Kind::Prim(prim), operands.len())),
            None if matches!(name.as_str(), "=" | "<>") => {
                fault(&node.span, format!("reals have no `{name}`: compare them with `<` or `<=`"))
            }
            None => fault(&node.span, format!("`{name}` does not take `{argument}`")),
        }
    }

    fn pattern(&self, node: &Node, depth: usize) -> Parsed<Pattern> {
        within_nesting(depth, &node.span)?;
        let ty = self.ty(node)?;
        let child = |node: &Node| with_stack(|| self.pattern(node, depth + 1));
        let children = |nodes: &[Node]| nodes.iter().map(child).collect::<Parsed<_>>();
        Ok(match (node.form, self.facts.meanings[node.id]) {
            (Form::Wildcard, _) => Pattern::wildcard(ty),
            (Form::Int(value), _) => Pattern { name: None, ty, shape: Shape::Int(value) },
            (Form::Typed(_), _) => self.pattern(&node.args[0], depth)?,
            (Form::Tuple, _) => Pattern::con(ty, 0, children(&node.args)?),
            (Form::List, _) => {
                let mut list = Pattern::con(ty, 0, vec![]);
                for (index, item) in node.args.iter().enumerate().rev() {
                    list = Pattern::con(ty, 1, vec![self.pattern(item, depth + index + 1)?, list]);
                }
                list
            }
            (Form::As(name), _) => match child(&node.args[0])? {
                Pattern { name: None, ty, shape } => Pattern { name: Some(name), ty, shape },
                _ => return fault(&node.span, "this gives one value two names"),
            },
            (Form::Ident(_), Meaning::Constructor(tag)) => Pattern::con(ty, tag, vec![]),
            (Form::Ident(name), _) => Pattern::var(name, ty),
            (Form::Apply(name), Meaning::Constructor(tag)) => {
                let (types, written) = (self.fields(ty, tag), params(&node.args[0]));
                let fields = if written.len() == types.len() {
                    children(written)?
                } else if written[0].form == Form::Wildcard {
                    types.into_iter().map(Pattern::wildcard).collect()
                } else {
                    return fault(&node.span, format!("name each field of `{name}`"));
                };
                Pattern::con(ty, tag, fields)
            }
            _ => unreachable!("inference refuses expressions here"),
        })
    }
}
