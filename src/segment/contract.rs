//! What makes a program a merge rule: the signatures of `f` and of its starting values.

use super::cue::Cue;
use crate::dsl::{Expr, Function, Kind, Name, Pattern, Program, Type};
use crate::{Error, Result};

/// The most ints, reals and bools in either state.
const MAX_STATE_WORDS: usize = 256;

const POSITIONAL: [&str; 7] =
    ["W", "SizeA", "ThresholdA", "SizeB", "ThresholdB", "ASurvives", "Constant"];

/// A parameter of `f` after the seventh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extra {
    /// A cue of component A (0) or B (1).
    Cue(Cue, usize),
    /// `ImageWidth` (0) or `ImageHeight` (1).
    Dimension(usize),
}

/// The checked signature of a merge rule.
#[derive(Clone, Debug)]
pub(super) struct Contract {
    pub threshold: State,
    pub constant: State,
    /// Each with whether the body mentions it.
    pub extras: Vec<(Extra, bool)>,
    /// The tag of `join`. The other of 0 and 1 is that of `keep`.
    pub join: u8,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct State {
    pub ty: Type,
    pub words: usize,
    /// The function from the scale to the first value. Without one, that is the scale.
    start: Option<Name>,
}

impl Contract {
    pub fn of(program: &Program) -> Result<Self> {
        Self::check(program).map_err(|cause| Error::Usage(format!("not a merge rule: {cause}")))
    }

    fn check(program: &Program) -> Result<Self, String> {
        let f = program.function(Name::new("f")).ok_or("it has no function `f`")?;
        let Some((params, extras)) = f.signature.params.split_at_checked(POSITIONAL.len()) else {
            return Err(format!("`f` must take at least ({})", POSITIONAL.join(", ")));
        };
        let (real, threshold, constant) = (Type::real(), params[2].ty, params[6].ty);
        let types = [real, real, threshold, real, threshold, Type::bool(), constant];
        if let Some(i) = (0..types.len()).find(|&i| params[i].ty != types[i]) {
            let (role, wanted, found) = (POSITIONAL[i], types[i], params[i].ty);
            return Err(format!(
                "parameter {} of `f` ({role}) must be {wanted}, not {found}",
                i + 1
            ));
        }

        let constructors = program.declared(f.signature.result);
        let tag = |name: &str, fields: Vec<Type>| {
            constructors.iter().position(|c| c.name.as_str() == name && c.fields == fields)
        };
        let tags = (tag("join", vec![threshold, constant]), tag("keep", constant.components()));
        let ((Some(join), Some(_)), 2) = (tags, constructors.len()) else {
            let both = Type::tuple(vec![threshold, constant]);
            return Err(format!(
                "`f` must return a datatype `join of {both} | keep of {constant}`"
            ));
        };
        Ok(Self {
            threshold: State::check(program, "Threshold", threshold)?,
            constant: State::check(program, "Constant", constant)?,
            extras: extras.iter().map(|param| Extra::check(f, param)).collect::<Result<_, _>>()?,
            join: join as u8,
        })
    }

    /// The cues that `f` declares, each with whether it reads them.
    pub fn cues(&self) -> impl Iterator<Item = (Cue, bool)> {
        self.extras.iter().filter_map(|&(extra, is_read)| match extra {
            Extra::Cue(cue, _) => Some((cue, is_read)),
            Extra::Dimension(_) => None,
        })
    }

    /// The pair of both states' first values, unless both are just the `scale`.
    pub fn start(&self, scale: &Expr) -> Option<Expr> {
        let call = |state: State| match state.start {
            Some(name) => Expr::new(Kind::Call(name), state.ty, vec![scale.clone()]),
            None => scale.clone(),
        };
        (self.threshold.start.or(self.constant.start))
            .map(|_| Expr::tuple(vec![call(self.threshold), call(self.constant)]))
    }
}

impl State {
    fn check(program: &Program, role: &str, ty: Type) -> Result<Self, String> {
        let (mut words, mut pending) = (0, vec![ty]);
        while let Some(part) = pending.pop() {
            if part.is_tuple() {
                pending.extend(part.components());
            } else if part.is_constructed() && part != Type::bool() {
                return Err(format!("{role} may hold reals, ints, bools and tuples, not {part}"));
            } else {
                words += 1;
            }
        }
        if words > MAX_STATE_WORDS {
            return Err(format!("{role} holds {words} values, and the limit is {MAX_STATE_WORDS}"));
        }
        let name = Name::new(&format!("start{role}"));
        let start = match program.function(name).map(|function| &function.signature) {
            None if ty == Type::real() => None,
            Some(start) if start.param_types() == [Type::real()] && start.result == ty => {
                Some(name)
            }
            _ => return Err(format!("it needs `fun {name} (Scale : real) : {ty}`")),
        };
        Ok(Self { ty, words, start })
    }
}

impl Extra {
    fn check(f: &Function, param: &Pattern) -> Result<(Self, bool), String> {
        let name = param.name.map_or("_", Name::as_str);
        let cue = |side, suffix| {
            let stem = name.strip_suffix(suffix)?;
            Cue::ALL.into_iter().find(|cue| cue.name() == stem).map(|cue| Self::Cue(cue, side))
        };
        let dimension = ["ImageWidth", "ImageHeight"].iter().position(|&known| known == name);
        let Some(extra) = cue(0, 'A').or(cue(1, 'B')).or(dimension.map(Self::Dimension)) else {
            let cues = Cue::ALL.map(|cue| format!("{}A/B", cue.name())).join(", ");
            return Err(format!("`{name}` is none of the cues: {cues}, ImageWidth, ImageHeight"));
        };
        if param.ty != Type::real() {
            return Err(format!("the cue `{name}` must be real, not {}", param.ty));
        }
        let is_read =
            f.body.walk().any(|e| matches!(e.kind, Kind::Var(v) if Some(v) == param.name));
        Ok((extra, is_read))
    }
}
