//! CASE-DIST: moves a `case` or a `let` out of the code around it, or into it.

use evoseg_dsl::{Expr, Kind, Program};

use super::{Draft, Next};
use crate::search::budget::Budget;
use crate::search::code::{
    is_exhaustive, is_strict, is_total, mentions, rename_apart, replaced, uses_any,
};

pub fn apply(draft: &Draft, budget: &Budget, next: Next) {
    let program = &draft.program;
    let moves = draft.touching().flat_map(|(path, expr)| {
        let outward = (0..expr.args.len()).filter_map(|index| move_out(program, expr, index));
        outward.chain(move_in(program, expr)).map(move |moved| (1.0, (path.clone(), moved)))
    });
    for ((focus, moved), budget) in budget.split(moves.collect()) {
        let mut program = replaced(program, &focus, moved);
        rename_apart(&mut program);
        next(Draft { program, focus, required: vec![], stone: None }, budget);
    }
}

fn with_arg(expr: &Expr, index: usize, arg: &Expr) -> Expr {
    let mut expr = expr.clone();
    expr.args[index] = arg.clone();
    expr
}

/// Whether the head of `inner` (its test or its function) may trade places with `outer`, on the
/// way to or from `outer`'s argument `index`.
fn can_cross(program: &Program, inner: &Expr, outer: &Expr, index: usize) -> bool {
    let head = &inner.args[0];
    let is_safe = match &inner.kind {
        Kind::Case(patterns) => {
            is_strict(outer, &[index])
                || is_total(program, head) && is_exhaustive(program, patterns)
        }
        _ => true,
    };
    let is_free = match &outer.kind {
        Kind::Let(signature) => index == 1 && mentions(head, signature.name) == 0,
        _ => !uses_any(head, outer.binders(index)),
    };
    is_safe && is_free
}

/// `h (case A of p => x | q => y)` to `case A of p => h x | q => h y`, and the like for `let`.
fn move_out(program: &Program, outer: &Expr, index: usize) -> Option<Expr> {
    let inner = &outer.args[index];
    if !matches!(inner.kind, Kind::Case(_) | Kind::Let(_))
        || !can_cross(program, inner, outer, index)
    {
        return None;
    }
    let arms = inner.args[1..].iter().map(|arm| with_arg(outer, index, arm));
    let args = [inner.args[0].clone()].into_iter().chain(arms).collect();
    Some(Expr::new(inner.kind.clone(), outer.ty, args))
}

/// The reverse, where the arms differ in one argument and only that one uses what `inner` binds.
fn move_in(program: &Program, inner: &Expr) -> Option<Expr> {
    let (Kind::Case(_) | Kind::Let(_), [head, arms @ ..]) = (&inner.kind, &inner.args[..]) else {
        return None;
    };
    let outer = &arms[0];
    let calls_inner = matches!(&inner.kind, Kind::Let(own) if outer.kind == Kind::Call(own.name));
    if calls_inner
        || arms.iter().any(|arm| arm.kind != outer.kind || arm.args.len() != outer.args.len())
    {
        return None;
    }
    let depends = |arg: &Expr| match &inner.kind {
        Kind::Let(signature) => mentions(arg, signature.name) > 0,
        _ => (1..inner.args.len()).any(|arm| uses_any(arg, inner.binders(arm))),
    };
    let varies =
        |&i: &usize| depends(&outer.args[i]) || arms.iter().any(|arm| arm.args[i] != outer.args[i]);
    let [index] = (0..outer.args.len()).filter(varies).collect::<Vec<_>>()[..] else { return None };
    let ty = outer.args[index].ty;
    let args = [head].into_iter().chain(arms.iter().map(|arm| &arm.args[index]));
    let moved = Expr::new(inner.kind.clone(), ty, args.cloned().collect());
    let fits =
        moved.args[1..].iter().all(|arm| arm.ty == ty) && can_cross(program, inner, outer, index);
    fits.then(|| with_arg(outer, index, &moved))
}
