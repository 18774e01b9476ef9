//! R: puts a synthesised expression at a position, perhaps under new `case` tests.

use evoseg_dsl::{Expr, Kind, Name, Pattern, Program, Type};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use super::fitting::{Fit, Monomials};
use super::tuning::{log_uniform, round_to_digits};
use super::{Draft, Expansion};
use crate::search::budget::Budget;
use crate::search::code::{F, Names, Scope, child, evolving, mentions};
use crate::search::site::Site;
use crate::search::synthesis::{Bank, Marks, Parts};
use crate::search::{Operation, Space};

/// The new code holds some of the old.
const KEEPS_OLD: Marks = 1;
/// The new code uses what the previous step introduced.
pub(super) const USES_NEW: Marks = 2;

/// The most tests that one replacement nests.
const MOST_TESTS: usize = 2;
/// The most expressions to try in one way at one position, which bounds memory.
const MOST_TERMS: usize = 1 << 17;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Replace,
    /// The old code is a part of the new.
    Insert,
    /// A part of the old code is a part of the new.
    Reuse,
    /// The new code is a real, which joins the old with a constant that fits.
    Fit(Fit),
    /// The old code goes in each arm of a new `case`, and one arm is then replaced.
    Test,
}

pub fn apply(expansion: &mut Expansion, draft: &Draft, budget: &Budget) {
    let weigh = |(path, expr): (Vec<usize>, &Expr)| {
        let parent = path.split_last().map(|(&index, above)| (&draft.body().at(above).kind, index));
        let weight = match (&expr.kind, parent) {
            (Kind::Hole, _) => 8.0,
            _ if expansion.samples => sampling_weight(expansion.space, draft.body(), &path),
            (Kind::Case(_) | Kind::Let(_), _) => 1.0,
            (_, Some((Kind::Case(_), 1..))) => 4.0,
            _ => 1.0,
        };
        let spares_stone = draft.stone.as_ref().is_none_or(|stone| !stone.starts_with(&path));
        (spares_stone && can_use(draft, &path, expansion.space.recursion)).then_some((weight, path))
    };
    for (path, budget) in budget.split(draft.inside().filter_map(weigh).collect()) {
        replace_at(expansion, draft, &path, &budget, 0);
    }
}

/// Where only a sample of the children can be tried, tests and arithmetic pay best.
fn sampling_weight(space: &Space, body: &Expr, path: &[usize]) -> f64 {
    let is_in_phrase = (0..path.len()).any(|end| space.phrases.contains(body.at(&path[..end])));
    let expr = body.at(path);
    let is_passed_on = expr.args.is_empty()
        && path.split_last().is_some_and(|(_, above)| matches!(body.at(above).kind, Kind::Con(_)));
    match expr.ty {
        _ if is_in_phrase => 0.05,
        _ if is_passed_on => 0.8,
        ty if ty == Type::bool() && !expr.args.is_empty() => 4.0,
        ty if ty == Type::real() => 1.0,
        _ => 0.3,
    }
}

/// Whether something that the draft requires can be used at `path`.
pub(super) fn can_use(draft: &Draft, path: &[usize], recursion: bool) -> bool {
    if draft.required.is_empty() {
        return true;
    }
    let scope = Scope::at(&draft.program, path);
    // Where recursion is allowed, a new function is there to call itself.
    let functions = scope.functions.iter().filter(|f| f.1 == recursion).map(|f| f.0.name);
    functions.chain(scope.variables.iter().map(|v| v.0)).any(|name| draft.required.contains(&name))
}

fn replace_at(
    expansion: &mut Expansion,
    draft: &Draft,
    path: &[usize],
    budget: &Budget,
    tests: usize,
) {
    let calls = expansion.calls.clone();
    let mut site = Site::new(
        expansion.space,
        &calls,
        &draft.program,
        path,
        expansion.trial.most_steps(),
        &mut budget.rng(),
    );
    if !site.is_reached() {
        // Any code does as well here, so the smallest is the only one worth a trial.
        if tests == 0 && budget.is_first() && !site.old().args.is_empty() {
            let rng = &mut budget.rng();
            let mut bank = Bank::new(&site, parts(&site, &[], 0, rng), rng);
            let smallest = bank.smallest(&[site.old().ty], 0, 1, None);
            smallest
                .into_iter()
                .for_each(|term| _ = expansion.trial.program(site.with(bank.expr(term))));
        }
        return;
    }
    for (way, budget) in budget.split(ways(&site, tests, expansion.samples)) {
        match way {
            Way::Test => add_test(expansion, draft, &site, &budget, tests),
            Way::Fit(fit) if expansion.samples => {
                draw(expansion, &mut site, &draft.required, fit, &budget)
            }
            _ => synthesise(expansion, &mut site, &draft.required, way, &budget),
        }
    }
}

fn ways(site: &Site, tests: usize, samples: bool) -> Vec<(f64, Way)> {
    let (old, nodes) = (site.old(), site.old().walk().count());
    // Under a new test, the old code stands in another arm too.
    let can_repeat = old.kind != Kind::Hole && (tests == 0 || nodes <= 5);
    let fit = |fit: Fit, whole, sampled| {
        (Way::Fit(fit), whole, sampled, fit.suits(site) && (can_repeat || fit == Fit::Scale))
    };
    let (replace, test) = (3.0 / (nodes as f64).sqrt(), if tests == 0 { 3.0 } else { 1.0 });
    // Each way has a weight for where all children are tried, and one for where a sample is.
    let ways = [
        (Way::Replace, replace, replace / 4.0, true),
        (Way::Insert, if nodes > 1 { 1.2 } else { 0.0 }, 0.6, can_repeat),
        (Way::Reuse, 0.6, 0.3, can_repeat && old.args.iter().any(|arg| !arg.args.is_empty())),
        fit(Fit::Scale, 0.8, 0.6),
        fit(Fit::Offset, 1.2, 1.2),
        fit(Fit::Modulate, 0.0, 3.0),
        fit(Fit::Damp, 0.0, 1.2),
        fit(Fit::Clamp, 0.0, 1.2),
        fit(Fit::Widen, 0.0, 5.0),
        fit(Fit::Narrow, 0.0, 2.5),
        (Way::Test, test, test / 4.0, tests < MOST_TESTS),
    ];
    let weigh = |(way, whole, sampled, suits)| {
        Some((if samples { sampled } else { whole }, way)).filter(|way| suits && way.0 > 0.0)
    };
    ways.into_iter().filter_map(weigh).collect()
}

/// All that may be used at a site, with `reals` made-up constants.
pub(super) fn parts(site: &Site, required: &[Name], reals: usize, rng: &mut impl Rng) -> Parts {
    let (space, mut parts) = (site.space, Parts::default());
    let marks = |name| if required.contains(&name) { USES_NEW } else { 0 };
    let mut operations = space.operations.clone();
    if site.program.datatypes != space.seed.datatypes {
        widen(&mut operations, site.program);
    }
    for operation in operations {
        match operation.params[..] {
            [] => parts.leaves.push((Expr::new(operation.kind, operation.result, vec![]), 0)),
            _ => parts.operations.push((operation, 0)),
        }
    }
    let variables = site.scope.variables.iter();
    parts.leaves.extend(variables.map(|&(name, ty)| (Expr::var(name, ty), marks(name))));
    parts.leaves.extend(space.phrases.iter().map(|phrase| (phrase.clone(), 0)));
    for &(signature, encloses) in site.scope.functions.iter().rev() {
        if space.recursion || !encloses && signature.name != *F {
            let call = Operation::new(
                Kind::Call(signature.name),
                signature.param_types(),
                signature.result,
            );
            parts.operations.push((call, marks(signature.name)));
        }
    }
    if space.draws_reals() {
        parts.leaves.extend((0..reals).map(|index| (Expr::real(draw_real(site, index, rng)), 0)));
    }
    parts
}

/// Fits the constructors to a program whose states are wider than the seed's.
fn widen(operations: &mut Vec<Operation>, program: &Program) {
    for operation in operations.iter_mut() {
        if let Kind::Con(tag) = operation.kind {
            operation.params = program.variants(operation.result).swap_remove(tag.into());
        }
    }
    let held = program.reachable_types(evolving(program).signature.result);
    for tuple in held.into_iter().filter(|ty| ty.is_tuple()) {
        let operation = Operation::new(Kind::Con(0), tuple.components(), tuple);
        if !operations.contains(&operation) {
            operations.push(operation);
        }
    }
}

/// First a factor near 1, and then values that real variables really take here.
fn draw_real(site: &Site, index: usize, rng: &mut impl Rng) -> f64 {
    let variables = site.scope.variables.iter().enumerate();
    let reals: Vec<_> = variables.filter(|(_, v)| v.1 == Type::real()).map(|(i, _)| i).collect();
    let seen = reals.choose(rng).zip(site.states.choose(rng)).map(|(&i, s)| f64::from_bits(s[i]));
    let seen = seen.filter(|value| index > 0 && value.abs() < 1e100);
    round_to_digits(seen.unwrap_or_else(|| log_uniform(rng, 0.2, 5.0)), 2)
}

fn synthesise(
    expansion: &mut Expansion,
    site: &mut Site,
    required: &[Name],
    way: Way,
    budget: &Budget,
) {
    let rank = |batches: u64| (batches as usize).saturating_mul(expansion.batch).min(MOST_TERMS);
    let (done, due) = (rank(budget.batches.start), rank(budget.batches.end));
    if done == due {
        return;
    }
    let (old, rng) = (site.old(), &mut budget.rng());
    let mut parts = parts(site, required, if matches!(way, Way::Fit(_)) { 0 } else { 2 }, rng);
    let pieces =
        old.walk().skip(1).filter(|piece| !piece.args.is_empty() && site.scope.covers(piece));
    let kept: Vec<_> = match way {
        Way::Insert => vec![old],
        Way::Reuse => pieces.collect(),
        _ => vec![],
    };
    if way == Way::Reuse && kept.is_empty() {
        return;
    }
    let marks = if kept.is_empty() { 0 } else { KEEPS_OLD }
        | if required.is_empty() { 0 } else { USES_NEW };
    parts.leaves.extend(kept.into_iter().map(|piece| (piece.clone(), KEEPS_OLD)));
    let mut bank = Bank::new(site, parts, rng);
    let mut terms = bank.smallest(&[old.ty], marks, due, expansion.samples.then_some(&mut *rng));
    terms.drain(..done.min(terms.len()));
    let own = budget.part_of(terms.len());
    terms.truncate(own.end);
    terms.drain(..own.start);
    rng.set_stream(1 + (done + own.start) as u64);
    if let Way::Fit(fit) = way {
        let fitted = |term| {
            fit.apply(&bank, old, &bank.expr(term), rng).map(|expr| bank.leaf(site, expr, 0))
        };
        terms = terms.into_iter().filter_map(fitted).collect();
    } else if way == Way::Replace && marks == 0 && budget.is_first() && !expansion.samples {
        // A hole turns wrong cases into open ones, for a later replacement to fill.
        let hole = Expr::hole(old.ty);
        terms.push(bank.leaf(site, hole, 0));
    }
    expansion.trial.terms(site, &mut bank, &terms);
}

/// Fits random monomials. Unlike [`synthesise`], this comes back to a term with other constants.
fn draw(expansion: &mut Expansion, site: &mut Site, required: &[Name], fit: Fit, budget: &Budget) {
    let (tries, rng) = (budget.part_of(budget.due() as usize * expansion.batch), &mut budget.rng());
    let bank = Bank::new(site, Parts::default(), rng);
    let monomials = Monomials::at(site, &bank, required);
    rng.set_stream(1 + budget.batches.start * expansion.batch as u64 + tries.start as u64);
    for _ in tries {
        // A bare factor is how a real without a constant gets tuned.
        let is_bare = fit == Fit::Modulate && required.is_empty() && rng.random_ratio(1, 16);
        let new = if is_bare { Some(Expr::real(1.0)) } else { monomials.draw(rng) };
        if let Some(expr) = new.and_then(|new| fit.apply(&bank, site.old(), &new, rng)) {
            expansion.trial.program(site.with(expr));
        }
    }
}

fn add_test(expansion: &mut Expansion, draft: &Draft, site: &Site, budget: &Budget, tests: usize) {
    let rng = &mut budget.rng();
    let parts = parts(site, &draft.required, 6, rng);
    let given = site.scope.variables.iter().map(|variable| variable.1);
    let returned = parts.operations.iter().filter(|op| matches!(op.0.kind, Kind::Call(_)));
    let mut types = vec![];
    for ty in given.chain(returned.map(|op| op.0.result)).chain([Type::bool()]) {
        if ty.is_constructed() && !types.contains(&ty) {
            types.push(ty);
        }
    }
    let mut bank = Bank::new(site, parts, rng);
    let count = if expansion.samples { 400 } else { 100 };
    let terms = bank.smallest(&types, 0, count, expansion.samples.then_some(rng));
    let mut tested: Vec<_> = terms.into_iter().map(|term| (bank.expr(term), term)).collect();
    tested.retain(|(expr, term)| {
        let decided =
            expr.ty == Type::bool() && bank.is_constant(*term) || site.scope.tested.contains(&expr);
        !decided && !matches!(expr.kind, Kind::Con(_))
    });
    // Tests of one size share equally, and each size gets less than the one before.
    let sizes: Vec<_> = tested.iter().map(|test| bank.nodes(test.1)).collect();
    let weight = |size| {
        let (smaller, equal) =
            (sizes.iter().filter(|&&s| s < size), sizes.iter().filter(|&&s| s == size));
        1.0 / (3 + smaller.count() + equal.count() / 2) as f64 / (size as f64).sqrt()
    };
    let choices = tested.into_iter().zip(&sizes).map(|((expr, _), &size)| (weight(size), expr));
    for (tested, budget) in budget.split(choices.collect()) {
        let uses_new = draft.required.iter().any(|&name| mentions(&tested, name) > 0);
        let case = case_on(site, tested);
        let arms =
            (1..case.args.len()).map(|arm| (1.0 + case.binders(arm)[0].fields().len() as f64, arm));
        let arms = budget.split(arms.collect());
        let required = if uses_new { vec![] } else { draft.required.clone() };
        let split = Draft { program: site.with(case), focus: vec![], required, stone: None };
        for (arm, budget) in arms {
            replace_at(expansion, &split, &child(site.path, arm), &budget, tests + 1);
        }
    }
}

/// A `case` with an arm for each constructor, and the site's old code in each.
fn case_on(site: &Site, tested: Expr) -> Expr {
    let (old, ty) = (site.old(), tested.ty);
    if ty == Type::bool() {
        return Expr::branch(tested, old.clone(), old.clone());
    }
    let mut names = Names::unused_in(site.program);
    let arms = (0..=u8::MAX).zip(site.program.variants(ty)).map(|(tag, fields)| {
        let fields = fields.into_iter().map(|ty| Pattern::var(names.variable(ty), ty));
        (Pattern::con(ty, tag, fields.collect()), old.clone())
    });
    Expr::case(tested, arms)
}
