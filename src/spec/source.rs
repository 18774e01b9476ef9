//! The texts that a spec or a command names.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::data::SampleId;
use crate::files::{folder_of, read_text};
use crate::inspect::{Catalog, split_id};
use crate::method::{BEST_PROGRAM, SUMMARY};
use crate::segment::MergeRule;
use crate::{Error, Result};

/// The summaries of the runs that gave built-in rules.
const SHIPPED: [(&str, &str); 2] = [
    ("evolved", include_str!("../../runs/evolved/summary.json")),
    ("evolved-cues", include_str!("../../runs/evolved-cues/summary.json")),
];

/// A file's text, with the path to name in an error.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

/// Where a program was found.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The folder of the run that evolved it.
    pub run: Option<PathBuf>,
    /// For a shipped rule, the summary of its run.
    shipped: Option<&'static str>,
    /// What no output may replace.
    pub files: Vec<PathBuf>,
}

impl Origin {
    /// The images that steered the program's run.
    pub fn trained_on(&self) -> Result<Vec<SampleId>> {
        #[derive(Deserialize)]
        struct Record {
            trained_on: Vec<SampleId>,
        }
        let summary = match (&self.run, self.shipped) {
            (Some(run), _) => Source::read(&run.join(SUMMARY))?,
            (None, Some(text)) => Source { path: SUMMARY.into(), text: text.into() },
            (None, None) => return Ok(vec![]),
        };
        let record: Record =
            serde_json::from_str(&summary.text).map_err(|cause| summary.error(cause))?;
        Ok(record.trained_on)
    }

    fn of_run(folder: &Path) -> Self {
        let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let checkpoints = entries.filter(|path| path.extension().is_some_and(|end| end == "bin"));
        let named = [BEST_PROGRAM, SUMMARY, super::SPEC_FILE, "start.sml"];
        let files = named.into_iter().map(|name| folder.join(name)).chain(checkpoints).collect();
        Self { run: Some(folder.into()), shipped: None, files }
    }
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), text: read_text(path)? })
    }

    /// A program by a built-in rule's name, a file, a run folder or `RUN@ID`.
    pub fn program(name: &Path) -> Result<Self> {
        Ok(Self::locate(name)?.0)
    }

    /// Like [`Self::program`], with where it came from. A built-in name comes first.
    pub fn locate(name: &Path) -> Result<(Self, Origin)> {
        if let Some((_, text)) = MergeRule::BUILT_IN.iter().find(|rule| Path::new(rule.0) == name) {
            let shipped = SHIPPED.iter().find(|run| Path::new(run.0) == name).map(|run| run.1);
            return Ok((
                Self { path: name.into(), text: (*text).into() },
                Origin { shipped, ..Origin::default() },
            ));
        }
        if let Some((folder, id)) = split_id(name) {
            let catalog = Catalog::open(folder)?;
            let text = catalog.text(&catalog.program(catalog.id(id)?)?)?;
            return Ok((Self { path: name.into(), text }, Origin::of_run(folder)));
        }
        if !name.exists() {
            let names = Vec::from_iter(MergeRule::BUILT_IN.iter().map(|rule| rule.0)).join(", ");
            let cause = format!("no such file or folder, and no built-in rule ({names})");
            return Err(Error::input(name, cause));
        }
        let path = if name.is_dir() { name.join(BEST_PROGRAM) } else { name.into() };
        if !path.exists() {
            return Err(Error::input(name, format!("is no run folder: it has no {BEST_PROGRAM}")));
        }
        // The winner keeps its run's record when it is named as a file, too.
        let is_winner = path.ends_with(BEST_PROGRAM) && path.with_file_name(SUMMARY).exists();
        let origin = match name.is_dir() || is_winner {
            true => Origin::of_run(folder_of(&path)),
            false => Origin { files: vec![path.clone()], ..Origin::default() },
        };
        Ok((Self::read(&path)?, origin))
    }

    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::input(&self.path, cause)
    }

    pub fn rule(&self) -> Result<MergeRule> {
        MergeRule::parse(&self.text).map_err(|cause| self.error(cause))
    }

    pub fn parse(&self) -> Result<crate::dsl::Program> {
        crate::dsl::parse(&self.text).map_err(|cause| self.error(cause))
    }
}
