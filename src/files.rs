//! Reading text as users save it, and writing files whole or not at all.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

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
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let write = || -> std::io::Result<()> {
        // `File::create_new` gives the user's usual permissions; tempfile's own are private.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        #[cfg(unix)]
        File::open(folder)?.sync_all()?;
        Ok(())
    };
    write().map_err(|cause| Error::write(path, cause))
}
