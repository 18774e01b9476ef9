//! The division of a data set into training and test images.

use globset::GlobBuilder;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::{Error, Result};

/// How to choose the training images. By default they are every second one, from the first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SplitRule {
    /// 1 swaps the halves.
    pub fold: u8,
    /// Globs on names without extension, which pick the training images instead.
    pub train: Vec<String>,
}

/// Positions in a data set, in ascending order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    pub train: Vec<usize>,
    pub test: Vec<usize>,
}

impl SplitRule {
    pub(super) fn apply(&self, names: &[String]) -> Result<Split> {
        if self.fold > 1 {
            return Err(Error::Usage(format!("the fold is 0 or 1, not {}", self.fold)));
        }
        let mut picked: Vec<_> =
            (0..names.len()).map(|index| self.train.is_empty() && index % 2 == 0).collect();
        for pattern in &self.train {
            let matches = matching(&pattern.nfc().collect::<String>(), names)?;
            matches.into_iter().for_each(|index| picked[index] = true);
        }
        let (train, test) = (0..names.len()).partition(|&index| picked[index] != (self.fold == 1));
        let split = Split { train, test };
        if split.train.is_empty() {
            return Err(Error::Usage("fold 1 leaves no training images".into()));
        }
        Ok(split)
    }
}

fn matching(pattern: &str, names: &[String]) -> Result<Vec<usize>> {
    // A name such as `cell[1]` means itself, though it also reads as a glob.
    if let Some(index) = names.iter().position(|name| name == pattern) {
        return Ok(vec![index]);
    }
    let glob = GlobBuilder::new(pattern).case_insensitive(true).build();
    let glob = glob.map_err(|cause| Error::Usage(format!("--train: {cause}")))?.compile_matcher();
    let matches: Vec<_> = (0..names.len()).filter(|&index| glob.is_match(&names[index])).collect();
    if matches.is_empty() {
        return Err(Error::Usage(format!(
            "--train {pattern} matches no image; names have no extension, as in `{}`",
            names[0]
        )));
    }
    Ok(matches)
}
