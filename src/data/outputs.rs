//! Writing a command's output files without harming its inputs.

use std::fs;
use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::files::{Draft, folder_of};
use crate::{Error, Result};

/// Refuses outputs that would replace an input, a folder or each other.
pub fn check_outputs<'a>(
    inputs: impl IntoIterator<Item = &'a Path>,
    outputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let inputs: FxHashMap<_, _> = inputs.into_iter().map(|path| (resolve(path), path)).collect();
    let mut taken = FxHashMap::default();
    for output in outputs {
        let place = resolve(output);
        let cause = if let Some(input) = inputs.get(&place) {
            format!("would overwrite the input {}", input.display())
        } else if place.is_dir() {
            "is a folder".into()
        } else if place.exists() && !place.is_file() {
            "is not an ordinary file".into()
        } else if taken.insert(place.to_string_lossy().to_lowercase(), output).is_some() {
            // Case is ignored, as many file systems do.
            "would be written twice; inputs of the same name need separate commands".into()
        } else {
            continue;
        };
        return Err(Error::input(output, cause));
    }
    Ok(())
}

/// Where a path leads through links and `..`, once its missing folders are made.
fn resolve(path: &Path) -> PathBuf {
    let real = |path: PathBuf| fs::canonicalize(&path).unwrap_or(path);
    fs::canonicalize(path).unwrap_or_else(|_| {
        let mut parts = path.components();
        match parts.next_back() {
            None => real(".".into()),
            Some(Component::ParentDir) => {
                resolve(parts.as_path()).parent().map_or_else(|| path.into(), Path::to_owned)
            }
            Some(last) => real(resolve(parts.as_path()).join(last)),
        }
    })
}

/// Makes the folder of `path`, and replaces `path` in one step. It does not wait for the disk,
/// which would take longer than segmenting a small image.
pub fn write_output(path: &Path, bytes: &[u8]) -> Result<()> {
    // A link is written through, and not replaced.
    let place = &if path.is_symlink() { resolve(path) } else { path.into() };
    fs::create_dir_all(folder_of(place)).map_err(|cause| Error::write(path, cause))?;
    Draft::new(place, bytes)?.commit()
}
