//! REQ: a replacement that does no harm, as a stepping stone for the next transformation.

use evoseg_dsl::{Expr, Kind};

use super::replacement::{USES_NEW, can_use, parts};
use super::{Draft, Expansion};
use crate::search::budget::Budget;
use crate::search::code::{Path, rename_apart};
use crate::search::site::Site;
use crate::search::synthesis::{Bank, Parts};

/// The most nodes in the code that is replaced.
const MOST_NODES: usize = 8;

pub fn apply<'a>(
    expansion: &mut Expansion<'a>,
    draft: &Draft,
    budget: &Budget,
    next: &mut dyn FnMut(&mut Expansion<'a>, Draft, Budget),
) {
    // After a step that brings in a name, few expressions use it and the smallest are the likely
    // ones. Otherwise this looks far for other ways to get the same results.
    let introduces = !draft.required.is_empty();
    let (marks, tried, taken) = if introduces { (USES_NEW, 16, 4) } else { (0, 300, 12) };
    let weigh = |(path, expr): (Path, &Expr)| {
        // Code in an arm has the most equals, since the tests above it have narrowed its inputs.
        let in_arm = matches!(path.split_last(), Some((1.., above)) if matches!(draft.body().at(above).kind, Kind::Case(_)));
        let weight = match expr.kind {
            Kind::Hole if !introduces => return None,
            Kind::Hole => 16.0,
            Kind::Case(_) => 0.5,
            _ if in_arm => 6.0,
            _ => 1.0,
        };
        let fits = expr.walk().nth(MOST_NODES).is_none()
            && can_use(draft, &path, expansion.space.recursion);
        fits.then_some((weight, path))
    };
    let calls = expansion.calls.clone();
    for (path, budget) in budget.split(draft.inside().filter_map(weigh).collect()) {
        let (rng, steps) = (&mut budget.rng(), expansion.trial.most_steps());
        let mut site = Site::new(expansion.space, &calls, &draft.program, &path, steps, rng);
        let protected = expansion.trial.protected(&mut site);
        if !site.is_reached() || protected.is_empty() && !introduces {
            continue;
        }
        let parts = Parts { keep_lookalikes: true, ..parts(&site, &draft.required, 0, rng) };
        let mut bank = Bank::new(&site, parts, rng);
        let terms = bank.smallest(&[site.old().ty], marks, tried, None);
        let harmless = terms.into_iter().filter_map(|term| {
            let code = bank.code(term, &mut site.machine);
            site.machine.plug(code);
            let is_harmless = site.preserves(&protected) && site.ends_within(steps);
            is_harmless.then(|| bank.expr(term)).filter(|expr| expr != site.old())
        });
        let choices = harmless.take(taken).zip(taken.div_ceil(2)..);
        for (expr, budget) in
            budget.split(choices.map(|(expr, rank)| (1.0 / rank as f64, expr)).collect())
        {
            let mut program = site.with(expr);
            rename_apart(&mut program);
            let around =
                if introduces { &draft.focus } else { &path[..path.len().saturating_sub(1)] };
            next(
                expansion,
                Draft {
                    program,
                    focus: around.to_vec(),
                    required: vec![],
                    stone: Some(path.clone()),
                },
                budget,
            );
        }
    }
}
