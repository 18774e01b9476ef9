//! Removes dead code and folds what is known. A run that gave a value still gives that value.

use evoseg_dsl::{Expr, Heap, Kind, Pattern, Prim, Program, Shape, Signature, Type, Word};

use super::code::{evolving_mut, is_exhaustive, is_strict, is_total, mentions, positions};
use super::code::{rename_apart, rewrite, uses_any};

/// The program with the body of `f` simplified as far as these rules go.
pub fn simplify(mut program: Program) -> Program {
    rename_apart(&mut program);
    let types = Program { datatypes: program.datatypes.clone(), functions: vec![] };
    while pass(&types, &mut evolving_mut(&mut program).body, &mut vec![]) {}
    program
}

/// `known` holds each expression that an enclosing `case` tested, with the pattern that it fit.
fn pass(program: &Program, expr: &mut Expr, known: &mut Vec<(Expr, Pattern)>) -> bool {
    let mut changed = false;
    for index in 0..expr.args.len() {
        let outer = known.len();
        if let (Kind::Case(_), [pattern]) = (&expr.kind, expr.binders(index)) {
            known.push((expr.args[0].clone(), pattern.clone()));
        }
        changed |= pass(program, &mut expr.args[index], known);
        known.truncate(outer);
    }
    let simpler = match &expr.kind {
        Kind::Prim(prim) => primitive(*prim, &expr.args),
        Kind::Case(patterns) => case(program, patterns, &expr.args, known),
        Kind::Let(signature) => local_function(program, signature, &expr.args[0], &expr.args[1]),
        _ => None,
    };
    let doomed = |i: usize| expr.args[i].kind == Kind::Hole && is_strict(expr, &[i]);
    let simpler = simpler.or_else(|| (0..expr.args.len()).any(doomed).then(|| Expr::hole(expr.ty)));
    simpler.map(|simpler| *expr = simpler).is_some() || changed
}

fn primitive(prim: Prim, args: &[Expr]) -> Option<Expr> {
    let constant = |expr: &Expr| match expr.kind {
        Kind::Int(value) => Some(Word::int(value)),
        Kind::Real(bits) => Some(Word(bits)),
        Kind::Con(tag) if expr.ty == Type::bool() => Some(Word(tag.into())),
        _ => None,
    };
    let (a, b) = (&args[0], &args[args.len() - 1]);
    if let (Some(a), Some(b)) = (constant(a), constant(b)) {
        let value = prim.apply([a, b], &Heap::default(), &mut 0, u64::MAX).ok()?;
        return match prim.result() {
            ty if ty == Type::int() => Some(Expr::int(value.to_int())),
            ty if ty == Type::bool() => Some(Expr::bool(value.to_bool())),
            _ => value.to_real().is_finite().then(|| Expr::real(value.to_real())),
        };
    }
    match prim {
        Prim::Min | Prim::Max | Prim::IntMin | Prim::IntMax if a == b => Some(a.clone()),
        Prim::Mul | Prim::Div if *b == Expr::real(1.0) => Some(a.clone()),
        Prim::Mul if *a == Expr::real(1.0) => Some(b.clone()),
        Prim::Neg | Prim::Not if a.kind == Kind::Prim(prim) => Some(a.args[0].clone()),
        Prim::Abs if a.kind == Kind::Prim(prim) => Some(a.clone()),
        _ => None,
    }
}

fn case(
    program: &Program,
    patterns: &[Pattern],
    args: &[Expr],
    known: &[(Expr, Pattern)],
) -> Option<Expr> {
    let (tested, arms) = (&args[0], &args[1..]);
    let fitted = known.iter().filter(|fact| fact.0 == *tested).find_map(|fact| spelt(&fact.1));
    if let Some(arm) = select(program, patterns, arms, fitted.as_ref().unwrap_or(tested)) {
        return Some(arm);
    }
    let ignores_test = arms.iter().all(|arm| *arm == arms[0]) && !uses_any(&arms[0], patterns);
    if ignores_test && is_exhaustive(program, patterns) {
        return Some(arms[0].clone());
    }
    if patterns == [Pattern::bool(true), Pattern::bool(false)] {
        if arms == [Expr::bool(true), Expr::bool(false)] {
            return Some(tested.clone());
        } else if tested.kind == Kind::Prim(Prim::Not) {
            return Some(Expr::branch(tested.args[0].clone(), arms[1].clone(), arms[0].clone()));
        }
    }
    match patterns {
        [only] if only.shape == Shape::Any => inline(program, only, tested, arms[0].clone()),
        _ => None,
    }
}

/// The constructor term that a value equals if it fits `pattern`.
fn spelt(pattern: &Pattern) -> Option<Expr> {
    let Shape::Con(tag, fields) = &pattern.shape else { return None };
    let field = |field: &Pattern| field.name.map(|name| Expr::var(name, field.ty));
    Some(Expr::new(Kind::Con(*tag), pattern.ty, fields.iter().map(field).collect::<Option<_>>()?))
}

/// The arm that a constructor term selects, with the arm's variables bound to the term's fields.
fn select(program: &Program, patterns: &[Pattern], arms: &[Expr], term: &Expr) -> Option<Expr> {
    let Kind::Con(tag) = term.kind else { return None };
    let may_fit = |(p, _): &(&Pattern, _)| !matches!(p.shape, Shape::Con(own, _) if own != tag);
    let (pattern, arm) = patterns.iter().zip(arms).find(may_fit)?;
    let plain = pattern.name.is_none() && pattern.fields().iter().all(Pattern::is_irrefutable);
    plain.then(|| bind(program, pattern.fields(), &term.args, arm.clone()))
}

fn bind(program: &Program, patterns: &[Pattern], values: &[Expr], body: Expr) -> Expr {
    patterns.iter().zip(values).rfold(body, |body, (pattern, value)| {
        let inlined = inline(program, pattern, value, body.clone());
        inlined.unwrap_or_else(|| Expr::case(value.clone(), [(pattern.clone(), body)]))
    })
}

/// `body` with `value` in place of a variable, unless that repeats work.
fn inline(program: &Program, pattern: &Pattern, value: &Expr, mut body: Expr) -> Option<Expr> {
    let name = pattern.name.filter(|_| pattern.shape == Shape::Any)?;
    let uses: Vec<_> =
        positions(&body).into_iter().filter(|p| p.1.kind == Kind::Var(name)).collect();
    let in_function = |path: &[usize]| {
        (0..path.len()).any(|i| path[i] == 0 && matches!(body.at(&path[..i]).kind, Kind::Let(_)))
    };
    let is_cheap = value.args.is_empty() && is_total(program, value);
    match &uses[..] {
        [(path, _)] if !is_cheap && in_function(path) => return None,
        [_, _, ..] if !is_cheap => return None,
        _ => {}
    }
    rewrite(&mut body, &mut |node| {
        if node.kind == Kind::Var(name) {
            *node = value.clone();
        }
    });
    Some(body)
}

fn local_function(
    program: &Program,
    signature: &Signature,
    body: &Expr,
    rest: &Expr,
) -> Option<Expr> {
    let call = Kind::Call(signature.name);
    let mut rest = rest.clone();
    match (mentions(body, signature.name), mentions(&rest, signature.name)) {
        (_, 0) => return Some(rest),
        (0, 1) => {
            rewrite(&mut rest, &mut |node| {
                if node.kind == call {
                    *node = bind(program, &signature.params, &node.args, body.clone());
                }
            });
            return Some(rest);
        }
        _ => {}
    }
    let unused = signature.params.iter().position(|p| !uses_any(body, std::slice::from_ref(p)))?;
    let mut signature = signature.clone();
    signature.params.remove(unused);
    // A lone tuple pattern would be read back as several parameters.
    if signature.params.len() < 2 && signature.params.first().is_none_or(|p| p.shape != Shape::Any)
    {
        return None;
    }
    let mut whole = Expr::let_fun(signature, body.clone(), rest);
    rewrite(&mut whole, &mut |node| {
        if node.kind == call {
            node.args.remove(unused);
        }
    });
    Some(whole)
}
