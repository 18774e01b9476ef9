//! Where the search meets a domain: merge rules on images, and functions from examples.

mod cases;
mod copies;
mod examples;
mod likeness;
mod recording;
mod rules;
mod signature;
mod sizing;
mod table;
mod tuning;

use std::sync::Arc;

pub use examples::{Examples, ShownCase, apply};
pub use rules::Rules;
pub(crate) use rules::prepare;
pub(crate) use signature::without_unread_cues;

use crate::Result;
use crate::data::SampleId;
use crate::dsl::{self, Expr, Program};
use crate::search::{F, Problem, Space};
use crate::spec::Spec;

/// A problem from a spec, with what a run reports about it. The search never sees this side.
pub trait Experiment: Problem {
    /// The name of the reported score, such as `F`.
    fn score_name(&self) -> &'static str;

    fn lower_is_better(&self) -> bool {
        false
    }

    /// The exact score on all the cases of a half, unless it has none.
    fn score(&self, program: &Program, half: Half) -> Option<f64>;

    /// The score of the starting program as the user gave it, before any tuning.
    fn start_score(&self, half: Half) -> Option<f64> {
        self.score(&self.space().seed, half)
    }

    /// A program as a self-contained file.
    fn text(&self, program: &Program) -> String;

    /// The images that a half holds. A problem without images has none.
    fn images(&self, _half: Half) -> Vec<SampleId> {
        vec![]
    }

    /// A checksum of the colours that were read. An image's id leaves them out where a data set
    /// has them in a second file.
    fn colors(&self) -> Option<u32> {
        None
    }

    /// What `evoseg check` shows: the cases and the split that a run would use.
    fn describe(&self) -> String;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    Train,
    Test,
}

/// Reads a spec's data and checks all of it. Settings that it tunes go into the spec.
pub fn open(spec: &mut Spec) -> Result<Box<dyn Experiment>> {
    Ok(match spec.keys.images {
        Some(_) => Box::new(Rules::open(spec)?),
        None => Box::new(Examples::open(spec)?),
    })
}

/// The space of a spec, around its parsed program.
fn space(spec: &Spec, seed: Program) -> Result<Space> {
    let mut space = Space::new(seed, &spec.keys.functions).map_err(|cause| match cause {
        crate::search::SpaceError::NoFunction => spec.program.error(cause),
        _ => spec.source.error(format!("in `functions`: {cause}")),
    })?;
    let phrase = |text| {
        phrase(&space.seed, text)
            .map_err(|cause| spec.source.error(format!("in the phrase `{text}`: {cause}")))
    };
    space.phrases =
        spec.keys.search.phrases.iter().map(|text| phrase(text)).collect::<Result<_>>()?;
    Ok(space)
}

/// Checks a phrase as the body of a function with the parameters of `f`.
fn phrase(seed: &Program, text: &str) -> Result<Expr, String> {
    let helpers = seed.functions.iter().take_while(|f| f.signature.name != *F).cloned();
    let before = Program { datatypes: Arc::clone(&seed.datatypes), functions: helpers.collect() };
    let params = seed
        .function(*F)
        .into_iter()
        .flat_map(|f| &f.signature.params)
        .flat_map(dsl::Pattern::variables);
    let params: Vec<_> = params.map(|(name, ty)| format!("{name} : {ty}")).collect();
    let whole = dsl::parse(&format!("{before}\nfun f ({}) = ({text})", params.join(", ")))
        .map_err(|e| e.message)?;
    let body = &whole.function(*F).expect("it was parsed").body;
    let binds = body.walk().any(|node| {
        node.as_branch().is_none() && matches!(node.kind, dsl::Kind::Case(_) | dsl::Kind::Let(_))
    });
    if binds || body.walk().any(|node| node.kind == dsl::Kind::Call(*F)) {
        return Err("a phrase cannot hold `case`, `let` or a call of `f`".into());
    }
    Ok(body.clone())
}
