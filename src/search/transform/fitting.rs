//! The ways of R that bring in a real constant, which they fit to the values at the site.

use evoseg_dsl::{Expr, Kind, Name, Prim, Type};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use super::tuning::{log_uniform, round_to_digits};
use crate::search::code::mentions;
use crate::search::site::Site;
use crate::search::synthesis::Bank;

/// How a `new` real and a constant `c` join the `old` code.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    /// `c * new`
    Scale,
    /// `old + c * new`
    Offset,
    /// `c * old * new`
    Modulate,
    /// `old / (1 + c * new)`
    Damp,
    /// `Real.min (old, c * new)`, or `Real.max`
    Clamp,
    /// `old orelse new < c`
    Widen,
    /// `old andalso new < c`
    Narrow,
}

impl Fit {
    pub fn suits(self, site: &Site) -> bool {
        use Prim::{Add, Div, Lt, Max, Min, Mul};
        let (ty, needs): (_, &[_]) = match self {
            Self::Scale | Self::Modulate => (Type::real(), &[Mul]),
            Self::Offset => (Type::real(), &[Mul, Add]),
            Self::Damp => (Type::real(), &[Mul, Add, Div]),
            Self::Clamp => (Type::real(), &[Mul, Min, Max]),
            Self::Widen | Self::Narrow => (Type::bool(), &[Lt]),
        };
        site.old().ty == ty && needs.iter().all(|&prim| site.space.allows(prim))
    }

    /// The new code, with a constant that suits a random state in which it makes a difference.
    pub fn apply(self, bank: &Bank, old: &Expr, new: &Expr, rng: &mut impl Rng) -> Option<Expr> {
        let is_usable = |value: f64| (1e-100..1e100).contains(&value.abs());
        let sizes = |state| {
            let new = f64::from_bits(bank.evaluate(new, state)?);
            let old = match (self, bank.evaluate(old, state)) {
                (Self::Widen, Some(1)) | (Self::Narrow, Some(0)) => return None,
                (Self::Widen | Self::Narrow, _) | (_, None | Some(0)) => 1.0,
                (_, Some(bits)) => f64::from_bits(bits),
            };
            (is_usable(old) && is_usable(new)).then_some((old.abs(), new.abs()))
        };
        let states = (0..8).filter(|_| bank.states() > 0);
        let (old_size, new_size) =
            states.map(|_| rng.random_range(0..bank.states())).find_map(sizes)?;
        let (near, heads) = (log_uniform(rng, 0.5, 2.0), rng.random());
        let (old, new) = (old.clone(), new.clone());
        let prim = |prim, a, b| Some(Expr::prim(prim, vec![a, b]));
        match self {
            Self::Scale => times(near * old_size / new_size, new),
            Self::Offset => {
                let share = log_uniform(rng, 0.01, 1.0) * if heads { 1.0 } else { -1.0 };
                prim(Prim::Add, old, times(share * old_size / new_size, new)?)
            }
            Self::Modulate => times(near / new_size, product(old, new)),
            Self::Damp => {
                let divisor = prim(Prim::Add, Expr::real(1.0), times(near / new_size, new)?)?;
                prim(Prim::Div, times(log_uniform(rng, 1.0, 8.0), old)?, divisor)
            }
            Self::Clamp => {
                let bound = times(near * old_size / new_size, new)?;
                prim(if heads { Prim::Min } else { Prim::Max }, old, bound)
            }
            Self::Widen | Self::Narrow => {
                let test = match (&new.kind, &new.args[..]) {
                    (Kind::Prim(Prim::Div), [above, below]) if *above == Expr::real(1.0) => {
                        prim(Prim::Lt, times(near / new_size, above.clone())?, below.clone())?
                    }
                    _ => prim(Prim::Lt, new, times(near * new_size, Expr::real(1.0))?)?,
                };
                Some(match self {
                    Self::Widen => Expr::branch(old, Expr::bool(true), test),
                    _ => Expr::branch(old, test, Expr::bool(false)),
                })
            }
        }
    }
}

/// Draws products and quotients of a few reals and their roots: the shape of most laws.
pub(super) struct Monomials {
    factors: Vec<Expr>,
    /// Each monomial has one of these, if there are any.
    required: Vec<Expr>,
    divides: bool,
    has_roots: bool,
}

impl Monomials {
    /// The factors are the phrases, and the variables that no phrase stands in for.
    pub fn at(site: &Site, bank: &Bank, required: &[Name]) -> Self {
        let (space, phrases) = (site.space, &site.space.phrases);
        let is_phrased = |name| phrases.iter().any(|phrase| mentions(phrase, name) > 0);
        let variables = site.scope.variables.iter().filter(|v| !is_phrased(v.0));
        let mut factors: Vec<_> = variables.map(|&(name, ty)| Expr::var(name, ty)).collect();
        factors.extend(phrases.iter().cloned());
        let varies = |factor: &Expr| {
            (1..bank.states()).any(|state| bank.evaluate(factor, state) != bank.evaluate(factor, 0))
        };
        let is_required = |factor: &Expr| required.iter().any(|&name| mentions(factor, name) > 0);
        factors.retain(|f| f.ty == Type::real() && (varies(f) || is_required(f)));
        Self {
            required: factors.iter().filter(|factor| is_required(factor)).cloned().collect(),
            factors: if required.is_empty() || factors.iter().any(is_required) {
                factors
            } else {
                vec![]
            },
            divides: space.allows(Prim::Div),
            has_roots: space.allows(Prim::Sqrt),
        }
    }

    pub fn draw(&self, rng: &mut impl Rng) -> Option<Expr> {
        let count = *[1, 1, 1, 1, 1, 2, 2, 2, 2, 3].choose(rng)?;
        let mut monomial = Expr::real(1.0);
        for index in 0..count {
            let is_due = index == 0 && !self.required.is_empty();
            let mut factor =
                if is_due { &self.required } else { &self.factors }.choose(rng)?.clone();
            if self.has_roots && rng.random_ratio(1, 5) {
                factor = Expr::prim(Prim::Sqrt, vec![factor]);
            }
            if self.divides && rng.random_ratio(2, 5) {
                factor = Expr::prim(Prim::Div, vec![Expr::real(1.0), factor]);
            }
            monomial = product(monomial, factor);
        }
        Some(monomial)
    }
}

/// `a * b`, without a needless 1.
fn product(a: Expr, b: Expr) -> Expr {
    let one = Expr::real(1.0);
    let divisor = |expr: &Expr| {
        (expr.kind == Kind::Prim(Prim::Div) && expr.args[0] == one).then(|| expr.args[1].clone())
    };
    match (divisor(&a), divisor(&b)) {
        _ if a == one => b,
        _ if b == one => a,
        (_, Some(divisor)) => Expr::prim(Prim::Div, vec![a, divisor]),
        (Some(divisor), _) => Expr::prim(Prim::Div, vec![b, divisor]),
        _ => Expr::prim(Prim::Mul, vec![a, b]),
    }
}

/// `factor * expr`. A constant factor in `expr` takes it up, so that constants do not pile up.
fn times(factor: f64, mut expr: Expr) -> Option<Expr> {
    fn constant(expr: &mut Expr) -> Option<&mut u64> {
        match &mut expr.kind {
            Kind::Real(bits) => Some(bits),
            Kind::Prim(Prim::Mul) => expr.args.iter_mut().find_map(constant),
            Kind::Prim(Prim::Div) => constant(&mut expr.args[0]),
            _ => None,
        }
    }
    let rounded = |value| Some(round_to_digits(value, 2)).filter(|value| value.is_finite());
    let Some(bits) = constant(&mut expr) else {
        return Some(Expr::prim(Prim::Mul, vec![Expr::real(rounded(factor)?), expr]));
    };
    *bits = rounded(factor * f64::from_bits(*bits))?.to_bits();
    Some(expr)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_factor_goes_into_a_constant_that_is_one_already() {
        let x = || Expr::var(Name::new("X"), Type::real());
        let of = |prim, value, first: bool| {
            Expr::prim(
                prim,
                if first { vec![Expr::real(value), x()] } else { vec![x(), Expr::real(value)] },
            )
        };
        assert_eq!(times(3.0, x()), Some(of(Prim::Mul, 3.0, true)));
        assert_eq!(times(3.0, of(Prim::Mul, 2.0, false)), Some(of(Prim::Mul, 6.0, false)));
        assert_eq!(times(3.0, of(Prim::Div, 2.0, true)), Some(of(Prim::Div, 6.0, true)));
        for other in [of(Prim::Div, 2.0, false), of(Prim::Add, 2.0, true)] {
            let wrapped = Expr::prim(Prim::Mul, vec![Expr::real(3.0), other.clone()]);
            assert_eq!(times(3.0, other), Some(wrapped));
        }
        assert_eq!(times(1e200, of(Prim::Mul, 1e200, true)), None);
    }
}
