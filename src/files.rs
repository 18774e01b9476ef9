//! Reading text as users save it, and writing files whole or not at all.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use tempfile::NamedTempFile;

use crate::{Error, Result};

/// The largest spec, program or table of cases, in bytes.
pub const MAX_TEXT: u64 = 64 << 20;

/// Reads UTF-8, or UTF-16 that starts with a byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let file = File::open(path).map_err(|cause| Error::input(path, cause))?;
    let mut text = String::new();
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    decoded.take(MAX_TEXT + 1).read_to_string(&mut text).map_err(|e| Error::input(path, e))?;
    if text.len() as u64 > MAX_TEXT {
        return Err(Error::input(path, format!("larger than the limit of {} MiB", MAX_TEXT >> 20)));
    }
    Ok(text)
}

/// Replaces `path` in one step, so that a crash or a full disk leaves its old content.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    Draft::new(path, bytes)?.synced()?.commit()?;
    sync_folder(folder_of(path))
}

/// How the name of a file or folder starts until it is whole.
pub const DRAFT_PREFIX: &str = ".evoseg-draft-";

/// The next content of a file, written beside it. Dropping it leaves the file as it was.
pub struct Draft {
    file: NamedTempFile,
    path: PathBuf,
}

impl Draft {
    pub fn new(path: &Path, bytes: &[u8]) -> Result<Self> {
        let write = || -> io::Result<_> {
            // `File::create_new` gives the user's usual permissions; tempfile's own are private.
            let mut file = tempfile::Builder::new()
                .prefix(DRAFT_PREFIX)
                .make_in(folder_of(path), |path| File::create_new(path))?;
            file.as_file_mut().write_all(bytes)?;
            Ok(file)
        };
        Ok(Self { file: write().map_err(|cause| Error::write(path, cause))?, path: path.into() })
    }

    /// Waits until the content is on the disk.
    pub fn synced(self) -> Result<Self> {
        self.file.as_file().sync_all().map_err(|cause| Error::write(&self.path, cause))?;
        Ok(self)
    }

    /// Takes the file's place, in one step.
    pub fn commit(self) -> Result<()> {
        self.file.persist(&self.path).map(drop).map_err(|e| Error::write(&self.path, e.error))
    }
}

/// Waits until the names in a folder are on the disk.
pub fn sync_folder(folder: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(folder).and_then(|f| f.sync_all()).map_err(|e| Error::write(folder, e))?;
    }
    Ok(())
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
