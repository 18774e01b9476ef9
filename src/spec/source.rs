//! The texts that a spec or a command names.

use std::path::{Path, PathBuf};

use crate::files::read_text;
use crate::method::BEST_PROGRAM;
use crate::segment::MergeRule;
use crate::{Error, Result};

/// A file's text, with the path to name in an error.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), text: read_text(path)? })
    }

    /// A program by a built-in rule's name, a run folder or a file.
    pub fn program(name: &Path) -> Result<Self> {
        match MergeRule::BUILT_IN.iter().find(|rule| Path::new(rule.0) == name) {
            Some((_, text)) => Ok(Self { path: name.into(), text: (*text).into() }),
            None if name.is_dir() => Self::read(&name.join(BEST_PROGRAM)),
            None => Self::read(name),
        }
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
