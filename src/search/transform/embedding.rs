//! EMB: gives a local function another parameter, or widens a type into a tuple. Nothing reads
//! the new part, until the replacement that follows.

use std::sync::Arc;

use evoseg_dsl::{Expr, Function, Kind, Name, Pattern, Prim, Program, Signature, Type, TypeKind};

use super::abstraction::{Argument, arguments};
use super::{Draft, Next};
use crate::search::budget::Budget;
use crate::search::code::{
    F, Names, Path, Scope, bound, evolving, evolving_mut, is_total, replaced, rewrite,
};
use crate::search::{Space, State};

/// The most reals in a widened state, and the most parameters of a local function.
const WIDEST: usize = 4;

enum Embedding<'a> {
    /// A subexpression of a local function becomes its parameter.
    Parameter(Path, Argument<'a>),
    /// A local function also returns this variable.
    Result(Path, Expr),
    /// A state also holds a real: this one, or with `sums`, this one added up.
    State { state: &'a State, update: Expr, sums: bool },
}

pub fn apply(space: &Space, draft: &Draft, budget: &Budget, next: Next) {
    let program = &draft.program;
    let mut choices = vec![];
    for (path, whole) in draft.touching() {
        let Kind::Let(signature) = &whole.kind else { continue };
        let scope = Scope::at(program, &path);
        // The argument is computed at each call, so it must be cheap to get wrong.
        let outer = arguments(program, &scope, &whole.args[0]).into_iter();
        let outer = outer.filter(|a| signature.params.len() < WIDEST && is_total(program, a.expr));
        choices.extend(outer.map(|argument| (1.0, Embedding::Parameter(path.clone(), argument))));
        let own = bound(&signature.params).filter(|_| signature.result.components().len() == 1);
        choices.extend(
            own.map(|(name, ty)| (0.3, Embedding::Result(path.clone(), Expr::var(name, ty)))),
        );
    }
    for state in space.states.iter().filter(|state| can_widen(program, state)) {
        let reals = bound(&evolving(program).signature.params).filter(|v| v.1 == Type::real());
        let updates =
            reals.map(|(name, ty)| Expr::var(name, ty)).chain(space.phrases.iter().cloned());
        for update in updates.filter(|update| update.ty == Type::real()) {
            choices.extend(
                [false, true]
                    .map(|sums| (1.0, Embedding::State { state, update: update.clone(), sums })),
            );
        }
    }
    for (embedding, budget) in budget.split(choices) {
        let draft = match embedding {
            Embedding::Parameter(path, argument) => add_parameter(draft, path, &argument),
            Embedding::Result(path, extra) => widen_result(draft, path, &extra),
            Embedding::State { state, update, sums } => widen_state(program, state, update, sums),
        };
        next(draft, budget);
    }
}

/// The parts of the `let fun` at `path`.
fn local_function(draft: &Draft, path: &[usize]) -> (Signature, Expr, Expr) {
    let whole = draft.body().at(path);
    let Kind::Let(signature) = &whole.kind else { unreachable!("the path leads to a `let fun`") };
    ((**signature).clone(), whole.args[0].clone(), whole.args[1].clone())
}

fn add_parameter(draft: &Draft, path: Path, argument: &Argument) -> Draft {
    let (mut signature, mut body, mut rest) = local_function(draft, &path);
    let param = argument.replace_in(&mut body, &mut Names::unused_in(&draft.program));
    let (name, ty) = param.variables()[0];
    for (code, passed) in [(&mut body, &Expr::var(name, ty)), (&mut rest, argument.expr)] {
        rewrite(code, &mut |node| {
            if node.kind == Kind::Call(signature.name) {
                node.args.push(passed.clone());
            }
        });
    }
    signature.params.push(param);
    let program = replaced(&draft.program, &path, Expr::let_fun(signature, body, rest));
    Draft { program, focus: path, required: vec![], stone: None }
}

fn widen_result(draft: &Draft, path: Path, extra: &Expr) -> Draft {
    let (mut signature, mut body, mut rest) = local_function(draft, &path);
    let (narrow, wide) = (signature.result, Type::tuple(vec![signature.result, extra.ty]));
    let (mut names, mut required) = (Names::unused_in(&draft.program), vec![]);
    for code in [&mut body, &mut rest] {
        rewrite(code, &mut |node| {
            if node.kind == Kind::Call(signature.name) {
                let (old, new) = (names.variable(narrow), names.variable(extra.ty));
                let pair =
                    Pattern::tuple(vec![Pattern::var(old, narrow), Pattern::var(new, extra.ty)]);
                *node =
                    Expr::case(Expr { ty: wide, ..node.clone() }, [(pair, Expr::var(old, narrow))]);
                required.push(new);
            }
        });
    }
    pair_results(&mut body, extra, wide);
    signature.result = wide;
    let program = replaced(&draft.program, &path, Expr::let_fun(signature, body, rest));
    Draft { program, focus: path, required, stone: None }
}

/// Pairs each expression in tail position with `extra`.
fn pair_results(expr: &mut Expr, extra: &Expr, wide: Type) {
    if matches!(expr.kind, Kind::Case(_) | Kind::Let(_)) {
        expr.ty = wide;
        expr.args[1..].iter_mut().for_each(|arm| pair_results(arm, extra, wide));
    } else {
        *expr = Expr::tuple(vec![expr.clone(), extra.clone()]);
    }
}

/// Widening rewrites `f` alone, and only where it builds its result.
fn can_widen(program: &Program, state: &State) -> bool {
    let Function { signature, body } = evolving(program);
    let takes_result = |ty: Type| program.reachable_types(ty).contains(&signature.result);
    let mut others = program.functions.iter().filter(|f| f.signature.name != *F);
    let carried = signature.params[state.params[0].0].ty;
    carried.parts().filter(|part| !part.is_tuple()).count() < WIDEST
        && state.params.iter().all(|&(index, _)| {
            !signature.params[index].ty.is_tuple() || signature.params[index].name.is_none()
        })
        && others.all(|other| other.body.walk().all(|node| !takes_result(node.ty)))
        && body.walk().all(|node| match node.kind {
            Kind::Case(_) => !takes_result(node.args[0].ty),
            Kind::Call(name) => name != *F,
            _ => true,
        })
}

fn widen_state(program: &Program, state: &State, mut update: Expr, sums: bool) -> Draft {
    let (mut names, mut program) = (Names::unused_in(program), program.clone());
    let Function { signature, body } = evolving_mut(&mut program);
    let (result, narrow) = (signature.result, signature.params[state.params[0].0].ty);
    let wide = Type::tuple(vec![narrow, Type::real()]);
    let required: Vec<_> = state.params.iter().map(|&(_, name)| names.like(name)).collect();
    for (&(index, _), &name) in state.params.iter().zip(&required) {
        let old = signature.params[index].clone();
        signature.params[index] = Pattern::tuple(vec![old, Pattern::var(name, Type::real())]);
        if sums {
            update = Expr::prim(Prim::Add, vec![Expr::var(name, Type::real()), update]);
        }
    }
    rewrite(body, &mut |node| {
        for holder in &state.holders {
            if node.ty == result && node.kind == Kind::Con(holder.tag) {
                let fields = holder.fields(node.args.len());
                let pair = vec![Expr::tuple(node.args[fields.clone()].to_vec()), update.clone()];
                node.args.splice(
                    fields,
                    if holder.field.is_some() { vec![Expr::tuple(pair)] } else { pair },
                );
            }
        }
    });
    let mut datatypes = Arc::make_mut(&mut program.datatypes).iter_mut();
    let datatype =
        datatypes.find(|d| *result.kind() == TypeKind::Data(d.name)).expect("holders are declared");
    for holder in &state.holders {
        let fields = &mut datatype.constructors[usize::from(holder.tag)].fields;
        let types = if holder.field.is_some() { vec![wide] } else { wide.components() };
        fields.splice(holder.fields(fields.len()), types);
    }
    widen_start(&mut program, state.start, names.like("Scale"));
    Draft { program, focus: vec![], required, stone: None }
}

/// Makes the new part of a state start at 0.
fn widen_start(program: &mut Program, name: Name, param: Name) {
    if program.function(name).is_none() {
        let real = Type::real();
        let signature = Signature { name, params: vec![Pattern::var(param, real)], result: real };
        program.functions.insert(0, Arc::new(Function { signature, body: Expr::var(param, real) }));
    }
    let start = program.function_mut(name).expect("inserted above");
    start.body = Expr::tuple(vec![start.body.clone(), Expr::real(0.0)]);
    start.signature.result = start.body.ty;
}
