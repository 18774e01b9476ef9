//! REQ: a replacement that does no harm, as a stepping stone for the next transformation.

use evoseg_dsl::Kind;

use super::replacement::parts;
use super::{Draft, Expansion};
use crate::search::budget::Budget;
use crate::search::code::rename_apart;
use crate::search::site::Site;
use crate::search::synthesis::{Bank, Parts};

/// How many of the smallest expressions are tried at a position, and how many are taken.
const TRIED: usize = 64;
const TAKEN: usize = 6;

pub fn apply<'a>(
    expansion: &mut Expansion<'a>,
    draft: &Draft,
    budget: &Budget,
    next: &mut dyn FnMut(&mut Expansion<'a>, Draft, Budget),
) {
    // Code in an arm has the most equals, since the tests above it have narrowed its inputs.
    let weight = |path: &[usize]| match path.split_last() {
        Some((1.., above)) if matches!(draft.body().at(above).kind, Kind::Case(_)) => 4.0,
        _ => 1.0,
    };
    let small =
        draft.inside().filter(|(_, expr)| expr.kind != Kind::Hole && expr.walk().nth(6).is_none());
    let calls = expansion.calls.clone();
    for (path, budget) in budget.split(small.map(|(path, _)| (weight(&path), path)).collect()) {
        let rng = &mut budget.rng();
        let mut site = Site::new(
            expansion.space,
            &calls,
            &draft.program,
            &path,
            expansion.trial.most_steps(),
            rng,
        );
        let protected = expansion.trial.protected(&mut site);
        if protected.is_empty() {
            continue;
        }
        let parts = Parts { keep_lookalikes: true, ..parts(&site, &[], 0, rng) };
        let mut bank = Bank::new(&site, parts, rng);
        let terms = bank.smallest(
            &[site.old().ty],
            0,
            crate::search::knob("TRIED", TRIED as f64) as usize,
            None,
        );
        let harmless = terms.into_iter().filter_map(|term| {
            let code = bank.code(term, &mut site.machine);
            site.machine.plug(code);
            site.preserves(&protected).then(|| bank.expr(term)).filter(|expr| expr != site.old())
        });
        let choices =
            harmless.take(TAKEN).zip(3..).map(|(expr, rank)| (1.0 / f64::from(rank), expr));
        for (expr, budget) in budget.split(choices.collect()) {
            let mut program = site.with(expr);
            rename_apart(&mut program);
            let focus = path[..path.len().saturating_sub(1)].to_vec();
            next(expansion, Draft { program, focus, required: vec![] }, budget);
        }
    }
}
