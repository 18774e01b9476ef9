//! What a run found, and what each part of a program is for.
//!
//! ```
//! use evoseg::inspect::{Inspection, Request, inspect};
//!
//! let Inspection::File(file) = inspect("fh".as_ref(), &Request::default())? else { panic!() };
//! assert_eq!(file.r#type, "real * real * real * real * real * bool * real -> verdict");
//! # Ok::<(), evoseg::Error>(())
//! ```

mod ablation;
mod branches;
mod catalog;
mod edit;
mod lineage;
mod names;
mod simplest;
mod subject;
mod text;

use std::path::{Path, PathBuf};

use serde::Serialize;

pub use ablation::{Ablation, ablations};
pub use branches::Branch;
pub use catalog::{Catalog, FrontEntry, START, split_id};
pub use lineage::{Step, lineage, score_steps};
pub(crate) use names::rename;
pub use subject::{HALVES, Scorer, Subject};

use crate::dsl::{Program, Type};
use crate::run::{HalfScores, Summary};
use crate::search::{F, simplify};
use crate::segment::{CompiledRule, MergeRule};
use crate::spec::Source;
use crate::{Error, Result};

/// A part of the study of a program. All but the diff run it on the run's images or cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Section {
    Diff,
    Lineage,
    Simplified,
    Ablation,
    Branches,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// With none, a run is listed, and `RUN@ID` gets them all.
    pub sections: Vec<Section>,
    /// Where the run's images are, if they have moved.
    pub data: Option<PathBuf>,
}

/// It displays as text, and as JSON it is the output of `evoseg inspect --json`.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Inspection {
    Run(Box<Listing>),
    Program(Box<Study>),
    File(Description),
}

#[derive(Serialize)]
pub struct Listing {
    pub summary: Summary,
    pub front: Vec<FrontEntry>,
    /// The winner, with its diff.
    pub best: Study,
}

/// One program of a run. What was not asked for is `None`.
#[derive(Serialize)]
pub struct Study {
    pub id: u64,
    pub program: String,
    pub r#type: String,
    /// The nodes in the body of `f`.
    pub size: usize,
    pub text: String,
    /// The name of the score.
    pub score: String,
    pub scores: Option<HalfScores>,
    /// From the starting program.
    pub diff: Option<String>,
    pub lineage: Option<Vec<Step>>,
    pub simplified: Option<Simplified>,
    pub ablation: Option<Vec<Ablation>>,
    pub branches: Option<Vec<Branch>>,
}

#[derive(Serialize)]
pub struct Simplified {
    pub text: String,
    pub size: usize,
    /// A lone file has no cases to score on.
    pub scores: Option<HalfScores>,
}

/// A program with no run around it.
#[derive(Serialize)]
pub struct Description {
    pub r#type: String,
    pub size: usize,
    pub text: String,
    pub simplified: Simplified,
}

/// Takes a run folder, `RUN@ID`, a program file or a built-in rule.
pub fn inspect(name: &Path, request: &Request) -> Result<Inspection> {
    let is_run = name.is_dir() && name.to_str().and_then(MergeRule::built_in).is_none();
    let Some((folder, id)) = split_id(name).or(is_run.then_some((name, "best"))) else {
        let source = Source::program(name)?;
        if request.data.is_some() || request.sections.iter().any(|&s| s != Section::Simplified) {
            return Err(Error::input(
                name,
                "only a run's programs have a start, a lineage and data",
            ));
        }
        return describe(&source).map(Inspection::File);
    };
    let catalog = Catalog::open(folder)?;
    let (id, data) = (catalog.id(id)?, request.data.as_deref());
    let sections = match &request.sections[..] {
        [] if is_run => {
            let best = study(&catalog, id, &[Section::Diff], data)?;
            let front = catalog.front();
            return Ok(Inspection::Run(Box::new(Listing {
                summary: catalog.run.summary,
                front,
                best,
            })));
        }
        [] => clap::ValueEnum::value_variants(),
        chosen => chosen,
    };
    Ok(Inspection::Program(Box::new(study(&catalog, id, sections, data)?)))
}

fn study(catalog: &Catalog, id: u64, sections: &[Section], data: Option<&Path>) -> Result<Study> {
    let (program, start) = (catalog.program(id)?, catalog.program(START)?);
    let wants = |section| sections.contains(&section);
    let mut study = Study {
        id,
        program: catalog.name(id),
        r#type: type_of(&program),
        size: size_of(&program),
        text: catalog.text(&program)?,
        score: catalog.run.summary.score.clone(),
        scores: None,
        diff: wants(Section::Diff).then(|| lineage::diff(&start, &program, 3)),
        lineage: None,
        simplified: None,
        ablation: None,
        branches: None,
    };
    if sections.iter().all(|&section| section == Section::Diff) {
        return Ok(study);
    }
    let subject = Subject::of_run(&catalog.run, data)?;
    let scorer = Scorer::new(&subject);
    let mut steps = if wants(Section::Lineage) { lineage(catalog, id)? } else { vec![] };
    let simplest = wants(Section::Simplified).then(|| simplest::simplest(&scorer, &program));
    let simplest = simplest.transpose()?;

    let mut programs = Vec::from_iter(steps.iter().map(|step| step.code.clone()));
    programs.extend([program.clone()].into_iter().chain(simplest.clone()));
    let scores = scorer.scores(&programs)?;
    let ids = Vec::from_iter(steps.iter().map(|step| step.id));
    score_steps(&mut steps, |id| Some(scores[ids.iter().position(|&own| own == id)?]));
    study.scores = Some(scores[steps.len()]);
    study.lineage = wants(Section::Lineage).then_some(steps);
    study.simplified = simplest.map(|simplest| Simplified {
        text: subject.text(&simplest),
        size: size_of(&simplest),
        scores: scores.last().copied(),
    });
    if wants(Section::Ablation) {
        study.ablation = Some(ablation::ablations(&scorer, &start, &program)?);
    }
    if wants(Section::Branches) {
        study.branches = Some(branches::branches(&scorer, &program)?);
    }
    Ok(study)
}

fn describe(source: &Source) -> Result<Description> {
    let program = source.parse()?;
    program.function(*F).ok_or_else(|| source.error("has no function `f`"))?;
    let rule = CompiledRule::new(&program).is_ok().then(|| source.rule()).transpose()?;
    let text = |program: &Program| match &rule {
        Some(rule) => {
            MergeRule::new(program.clone(), *rule.settings()).map(|rule| rule.to_string())
        }
        None => Ok(program.to_string()),
    };
    let simplest = names::with_meaningful_names(simplify(program.clone()), &Program::default());
    Ok(Description {
        r#type: type_of(&program),
        size: size_of(&program),
        text: text(&program)?,
        simplified: Simplified { text: text(&simplest)?, size: size_of(&simplest), scores: None },
    })
}

fn type_of(program: &Program) -> String {
    let f = &program.function(*F).expect("it was checked").signature;
    format!("{} -> {}", Type::tuple(f.param_types()), f.result)
}

fn size_of(program: &Program) -> usize {
    edit::nodes(edit::body(program))
}

/// `sign` times what `first` has more than `second`.
fn difference(first: HalfScores, second: HalfScores, sign: f64) -> HalfScores {
    let gap = |a: Option<f64>, b: Option<f64>| Some(sign * a? - sign * b?);
    HalfScores { train: gap(first.train, second.train), test: gap(first.test, second.test) }
}
