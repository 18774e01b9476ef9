//! ABSTR: turns `H(E1, ..., En)` into `let fun g (V1, ..., Vn) = H(V1, ..., Vn) in g (E1, ..., En) end`.

use evoseg_dsl::{Expr, Kind, Pattern, Program, Signature};

use super::{Draft, Next};
use crate::search::Space;
use crate::search::budget::Budget;
use crate::search::code::{Names, Path, Scope, is_strict, is_total, positions, replaced};

/// The share of the budget for one, two and three parameters.
const ARITIES: [f64; 3] = [0.45, 0.45, 0.1];
/// The most candidates for a parameter in one function.
const MOST_ARGUMENTS: usize = 24;

/// Equal subexpressions that become one parameter.
#[derive(Clone)]
pub(super) struct Argument<'a> {
    pub expr: &'a Expr,
    pub paths: Vec<Path>,
}

pub fn apply(space: &Space, draft: &Draft, budget: &Budget, next: Next) {
    let weigh = |(path, expr): (Path, &Expr)| {
        let weight = match expr.kind {
            _ if expr.args.is_empty() => return None,
            _ if !space.recursion => 1.0,
            // A recursion ends only through a test, and most follow the shape of their data.
            Kind::Case(_) if expr.binders(expr.args.len() - 1)[0].fields().is_empty() => 1.0,
            Kind::Case(_) => 3.0,
            _ => return None,
        };
        Some((weight, path))
    };
    for (path, budget) in budget.split(draft.touching().filter_map(weigh).collect()) {
        let whole = draft.body().at(&path);
        let arguments = arguments(&draft.program, &Scope::at(&draft.program, &path), whole);
        for (chosen, budget) in budget.split(selections(&arguments, space.recursion)) {
            next(abstracted(draft, &path, &chosen), budget);
        }
    }
}

/// The subexpressions of `whole` that could be computed in `scope` before it runs: each group of
/// equal ones, and each member of a group alone.
pub(super) fn arguments<'a>(
    program: &Program,
    scope: &Scope,
    whole: &'a Expr,
) -> Vec<Argument<'a>> {
    let mut groups: Vec<Argument> = vec![];
    for (path, expr) in positions(whole).into_iter().skip(1) {
        match groups.iter_mut().find(|group| group.expr == expr) {
            Some(group) => group.paths.push(path),
            None => groups.push(Argument { expr, paths: vec![path] }),
        }
    }
    groups.retain(|Argument { expr, paths }| {
        let runs_anyway = paths.iter().any(|path| is_strict(whole, path));
        expr.kind != Kind::Hole && scope.covers(expr) && (runs_anyway || is_total(program, expr))
    });
    let members = groups.iter().filter(|group| group.paths.len() > 1).flat_map(|group| {
        group.paths.iter().map(|path| Argument { expr: group.expr, paths: vec![path.clone()] })
    });
    let members: Vec<_> = members.collect();
    groups.extend(members);
    groups.sort_by_key(|argument| !argument.is_tested());
    groups.truncate(MOST_ARGUMENTS);
    groups
}

impl Argument<'_> {
    /// Whether it lies in the first operand of the whole, which for a `case` is the test.
    fn is_tested(&self) -> bool {
        self.paths[0][0] == 0
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.paths.iter().any(|a| other.paths.iter().any(|b| a.starts_with(b) || b.starts_with(a)))
    }
}

/// Each set of arguments that do not overlap, with its weight.
fn selections<'a>(arguments: &'a [Argument], must_test: bool) -> Vec<(f64, Vec<&'a Argument<'a>>)> {
    let first = (0..arguments.len()).filter(|&i| !must_test || arguments[i].is_tested());
    let mut sets: Vec<Vec<usize>> = first.map(|i| vec![i]).collect();
    let mut choices = vec![];
    for share in ARITIES {
        let weight = share / sets.len() as f64;
        choices
            .extend(sets.iter().map(|set| (weight, set.iter().map(|&i| &arguments[i]).collect())));
        let extended = sets.iter().take(4 * MOST_ARGUMENTS).flat_map(|set| {
            let later = set[set.len() - 1] + 1..arguments.len();
            let apart =
                later.filter(|&new| set.iter().all(|&i| !arguments[i].overlaps(&arguments[new])));
            apart.map(|new| [&set[..], &[new]].concat())
        });
        sets = if sets.first().is_some_and(|set| set.len() < ARITIES.len()) {
            extended.collect()
        } else {
            vec![]
        };
    }
    choices
}

fn abstracted(draft: &Draft, path: &[usize], arguments: &[&Argument]) -> Draft {
    let mut names = Names::unused_in(&draft.program);
    let mut body = draft.body().at(path).clone();
    let params =
        arguments.iter().map(|argument| argument.replace_in(&mut body, &mut names)).collect();
    let (name, result) = (names.like("g"), body.ty);
    let call =
        Expr::new(Kind::Call(name), result, arguments.iter().map(|a| a.expr.clone()).collect());
    let whole = Expr::let_fun(Signature { name, params, result }, body, call);
    Draft {
        program: replaced(&draft.program, path, whole),
        focus: path.to_vec(),
        required: vec![name],
        stone: None,
    }
}

impl Argument<'_> {
    /// Puts a new variable in each of its places, and gives the parameter that binds it.
    pub(super) fn replace_in(&self, body: &mut Expr, names: &mut Names) -> Pattern {
        let (name, ty) = (names.variable(self.expr.ty), self.expr.ty);
        self.paths.iter().for_each(|path| *body.at_mut(path) = Expr::var(name, ty));
        Pattern::var(name, ty)
    }
}
