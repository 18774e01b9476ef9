//! The library's error, which tells bad input from everything else.

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file that the user named cannot be used.
    #[error("{}: {cause}", path.display())]
    Input { path: PathBuf, cause: String },
    /// A request that makes no sense, whatever the files hold.
    #[error("{0}")]
    Usage(String),
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: String },
    /// Standard output could not be written.
    #[error("cannot write the output: {0}")]
    Output(#[from] std::io::Error),
    /// A failure that is not the input's fault.
    #[error("{0}")]
    Other(String),
}

impl Error {
    pub fn input(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::Input { path: path.as_ref().to_owned(), cause: cause.to_string() }
    }

    pub fn write(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::Write { path: path.as_ref().to_owned(), cause: cause.to_string() }
    }

    /// Whether the user can mend this by changing the command or its files.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Input { .. } | Self::Usage(_))
    }
}
