//! The envelope of every binary file: what it is, which format it has, and a checksum.
//!
//! | Bytes | Content |
//! |---|---|
//! | 8 | the magic bytes of this kind of file |
//! | 4 | the format version, little-endian |
//! | any | the payload, in bincode's little-endian encoding with integers of fixed width |
//! | 4 | the CRC-32 of all that comes before, little-endian |
//!
//! This layout holds for every version, so the checksum is tested first, and a damaged version
//! number is never taken for a newer format.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bincode::config::{Configuration, Fixint, LittleEndian};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result, files};

/// bincode's limit counts an integer at its full width. With variable widths it could refuse to
/// read a file that was small enough to write.
const ENCODING: Configuration<LittleEndian, Fixint> = bincode::config::legacy();

/// A kind of file, of at most `LIMIT` bytes.
#[derive(Clone, Copy, Debug)]
pub struct Format<const LIMIT: usize> {
    /// What messages call such a file.
    pub name: &'static str,
    pub magic: [u8; 8],
    pub version: u32,
}

/// Why some bytes are not a usable file of a [`Format`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsealable {
    #[error("not an evoseg {name}")]
    Foreign { name: &'static str },
    #[error("the {name} is damaged: {cause}")]
    Damaged { name: &'static str, cause: String },
    #[error("the {name} has a newer format ({found}) than this evoseg reads ({known}): upgrade it")]
    Newer { name: &'static str, found: u32, known: u32 },
    #[error("the {name} has an older format ({found}) than this evoseg reads ({known})")]
    Older { name: &'static str, found: u32, known: u32 },
}

impl<const LIMIT: usize> Format<LIMIT> {
    /// Whether the file at `path` starts as one of this kind, be it whole or not.
    pub fn recognises(&self, path: &Path) -> bool {
        read_start(path, self.magic.len()).is_ok_and(|start| start == self.magic)
    }

    pub fn write(&self, path: &Path, payload: &impl Serialize) -> Result<()> {
        let bytes = self.seal(payload).map_err(|cause| Error::write(path, cause))?;
        files::write_whole(path, &bytes)
    }

    pub fn read<T: DeserializeOwned>(&self, path: &Path) -> Result<T> {
        let bytes = self.read_bytes(path).map_err(|cause| Error::input(path, cause))?;
        self.unseal(&bytes).map_err(|cause| Error::input(path, cause))
    }

    /// No more of a file than [`Self::unseal`] needs to judge it.
    pub fn read_bytes(&self, path: &Path) -> std::io::Result<Vec<u8>> {
        read_start(path, LIMIT + 1)
    }

    pub fn seal(&self, payload: &impl Serialize) -> Result<Vec<u8>> {
        let mut bytes = [&self.magic[..], &self.version.to_le_bytes()].concat();
        bincode::serde::encode_into_std_write(payload, &mut bytes, ENCODING)
            .map_err(|cause| Error::Other(cause.to_string()))?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        if bytes.len() > LIMIT {
            return Err(Error::Other(format!("the {} exceeds {LIMIT} bytes", self.name)));
        }
        Ok(bytes)
    }

    pub fn unseal<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, Unsealable> {
        let Self { name, magic, version: known } = *self;
        if !bytes.starts_with(&magic[..magic.len().min(bytes.len())]) {
            return Err(Unsealable::Foreign { name });
        }
        if bytes.len() > LIMIT {
            return Err(self.damaged(format!("it exceeds {LIMIT} bytes")));
        }
        let cut_short =
            || self.damaged(if bytes.is_empty() { "it is empty" } else { "it is cut short" });
        let (content, checksum) = bytes.split_last_chunk().ok_or_else(cut_short)?;
        let after_magic = content.get(magic.len()..).ok_or_else(cut_short)?;
        let (version, payload) = after_magic.split_first_chunk().ok_or_else(cut_short)?;
        if crc32fast::hash(content) != u32::from_le_bytes(*checksum) {
            return Err(self.damaged("its checksum is wrong"));
        }
        match u32::from_le_bytes(*version) {
            found if found > known => return Err(Unsealable::Newer { name, found, known }),
            found if found < known => return Err(Unsealable::Older { name, found, known }),
            _ => {}
        }
        let config = ENCODING.with_limit::<LIMIT>();
        match bincode::serde::decode_from_slice(payload, config) {
            Ok((value, length)) if length == payload.len() => Ok(value),
            Ok(_) => Err(self.damaged("it has bytes left over")),
            Err(cause) => Err(self.damaged(cause)),
        }
    }

    /// The error for a payload that decodes but breaks its own rules.
    pub fn damaged(&self, cause: impl ToString) -> Unsealable {
        Unsealable::Damaged { name: self.name, cause: cause.to_string() }
    }
}

fn read_start(path: &Path, length: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(length as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
