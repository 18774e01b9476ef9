//! Editable copies of the built-in specs.

use std::fs;
use std::path::{Path, PathBuf};

use crate::data::write_output;
use crate::spec::Spec;
use crate::{Error, Result};

/// Writes a built-in spec and its program into `folder`, and gives their paths. It replaces nothing.
pub fn write_spec(name: &str, folder: &Path) -> Result<[PathBuf; 2]> {
    let spec = Spec::load(name.as_ref())?;
    let files = [
        (folder.join(format!("{name}.toml")), &spec.source.text),
        (folder.join(&spec.keys.program), &spec.program.text),
    ];
    // Two specs may share a program, so an unchanged copy is no obstacle.
    let is_other = |(path, text): &&(PathBuf, &String)| {
        path.symlink_metadata().is_ok() && !fs::read(path).is_ok_and(|old| old == text.as_bytes())
    };
    if let Some((path, _)) = files.iter().find(is_other) {
        return Err(Error::input(path, "exists already, and differs: name another folder"));
    }
    for (path, text) in &files {
        write_output(path, text.as_bytes())?;
    }
    Ok(files.map(|file| file.0))
}
