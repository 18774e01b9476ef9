//! Tunes real constants, by random steps of every size.

use evoseg_dsl::{Expr, Kind};
use rand::{Rng, RngExt};

use super::{Draft, Expansion};
use crate::search::budget::Budget;
use crate::search::code::evolving_mut;

pub fn apply(expansion: &mut Expansion, draft: &Draft, budget: &Budget) {
    let is_real = |(path, expr): (_, &Expr)| matches!(expr.kind, Kind::Real(_)).then_some(path);
    let constants: Vec<_> = draft.inside().filter_map(is_real).collect();
    // A noisy score cannot tell fine steps apart, and only luck would favour one.
    let (finest, digits) = if expansion.samples { (0.08, 2) } else { (1e-5, 7) };
    for (first, budget) in budget.split(constants.iter().map(|path| (1.0, path)).collect()) {
        let rng = &mut budget.rng();

        let (mut best, mut least_loss) = (draft.program.clone(), None);
        // These children are compiled whole, so they cost more than those from synthesis.
        let batch = expansion.batch.min(32);
        let tries = budget.part_of(budget.due() as usize * batch);
        rng.set_stream(budget.batches.start * batch as u64 + tries.start as u64);
        for _ in tries {
            let (mut program, step) = (best.clone(), log_uniform(rng, finest, 1.5));
            for path in &constants {
                if path == first || rng.random_ratio(1, 1 + constants.len() as u32) {
                    nudge(evolving_mut(&mut program).body.at_mut(path), step, digits, rng);
                }
            }
            // Where a trial gives its verdict at once, the steps add up to a climb.
            let loss = expansion.trial.program(program.clone());
            if loss.is_some_and(|loss| least_loss.is_none_or(|least| loss < least)) {
                (best, least_loss) = (program, loss);
            }
        }
    }
}

fn nudge(constant: &mut Expr, step: f64, digits: usize, rng: &mut impl Rng) {
    let Kind::Real(bits) = constant.kind else { return };
    let (old, step) = (f64::from_bits(bits), if rng.random() { step } else { -step });
    let new = if old == 0.0 { step } else { old * step.exp() };
    // A round value is often the true one, and reads better.
    let new = round_to_digits(
        new,
        if rng.random_ratio(1, 8) { rng.random_range(1..=digits) } else { digits },
    );
    if new.is_finite() {
        *constant = Expr::real(new);
    }
}

pub fn log_uniform(rng: &mut impl Rng, low: f64, high: f64) -> f64 {
    rng.random_range(low.ln()..high.ln()).exp()
}

pub fn round_to_digits(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().expect("Rust reads the reals that it prints")
}
