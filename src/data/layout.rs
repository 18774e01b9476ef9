//! Finds a data set's images and pairs them with their truth.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use image::ImageFormat;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::truth::Truth;
use crate::{Error, Result};

/// Other names for a data set's folders, relative to its root.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Folders {
    /// In place of `images`.
    pub images: Option<PathBuf>,
    /// In place of `masks`.
    pub masks: Option<PathBuf>,
    /// In place of `labels`.
    pub labels: Option<PathBuf>,
}

/// The files of one sample.
#[derive(Clone, Debug)]
pub(super) struct Pair {
    pub name: String,
    pub image: PathBuf,
    /// A Weizmann sample's colour version.
    pub color: Option<PathBuf>,
    pub truth: Truth,
}

/// The samples under `root`, sorted by name without regard to case.
pub(super) fn find_pairs(root: &Path, folders: &Folders) -> Result<Vec<Pair>> {
    let children: Vec<_> = list(root)?.into_iter().filter(|path| path.is_dir()).collect();
    let is_weizmann =
        |folder: &&PathBuf| ["src_bw", "human_seg"].iter().any(|part| folder.join(part).is_dir());
    let mut pairs = if *folders == Folders::default() && children.iter().any(|f| is_weizmann(&f)) {
        children.iter().filter(is_weizmann).map(|folder| weizmann_pair(folder)).collect()
    } else {
        folder_pairs(root, &children, folders)
    }?;
    pairs.sort_by_cached_key(|pair| pair.name.to_lowercase());
    Ok(pairs)
}

fn weizmann_pair(folder: &Path) -> Result<Pair> {
    let only_image = |folder: PathBuf| match <[PathBuf; 1]>::try_from(list_images(&folder)?) {
        Ok([image]) => Ok(image),
        Err(all) => Err(Error::input(folder, format!("should hold 1 image, not {}", all.len()))),
    };
    let (color, votes) = (folder.join("src_color"), folder.join("human_seg"));
    let voters = list_images(&votes)?;
    if voters.len() < 2 {
        return Err(Error::input(
            votes,
            "needs at least two files, since two votes make an object",
        ));
    }
    Ok(Pair {
        name: composed(folder.file_name()),
        image: only_image(folder.join("src_bw"))?,
        color: color.is_dir().then(|| only_image(color)).transpose()?,
        truth: Truth::Votes(votes, voters),
    })
}

fn folder_pairs(root: &Path, children: &[PathBuf], folders: &Folders) -> Result<Vec<Pair>> {
    let given = |name: &Option<PathBuf>| name.as_ref().map(|name| root.join(name));
    let usual = |name: &str| {
        let named =
            |path: &&PathBuf| path.file_name().is_some_and(|n| n.eq_ignore_ascii_case(name));
        children.iter().find(named).cloned()
    };
    let images = given(&folders.images).or_else(|| usual("images")).ok_or_else(|| {
        let cause = "is no data set: it needs `images` with `masks` or `labels` (name other \
                     folders with --images and --masks or --labels), or the Weizmann layout";
        Error::input(root, cause)
    })?;
    let found = match (given(&folders.masks), given(&folders.labels)) {
        (None, None) => (usual("masks"), usual("labels")),
        named => named,
    };
    let (truth_folder, kind): (_, fn(PathBuf) -> Truth) = match found {
        (Some(masks), None) => (masks, Truth::Mask),
        (None, Some(labels)) => (labels, Truth::Labels),
        (Some(_), Some(_)) => {
            let cause = "has both masks and labels; choose with --masks or --labels";
            return Err(Error::input(root, cause));
        }
        (None, None) => {
            let cause = "has no `masks` or `labels` folder; name one with --masks or --labels";
            return Err(Error::input(root, cause));
        }
    };

    let mut truths = by_stem(&truth_folder)?;
    let pair = |(key, image): (String, PathBuf)| match truths.remove(&key) {
        Some(truth) => Ok(Pair { name: stem(&image), image, color: None, truth: kind(truth) }),
        None => {
            let cause = format!("has no file of the same name in {}", truth_folder.display());
            Err(Error::input(image, cause))
        }
    };
    let pairs = by_stem(&images)?.into_iter().map(pair).collect::<Result<Vec<_>>>()?;
    if pairs.is_empty() {
        return Err(Error::input(images, "holds no images"));
    }
    for truth in truths.values() {
        tracing::warn!("{}: left out, with no image in {}", truth.display(), images.display());
    }
    Ok(pairs)
}

/// A folder's images by their stems in lower case.
fn by_stem(folder: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let mut files = BTreeMap::new();
    for path in list_images(folder)? {
        if let Some(twin) = files.insert(stem(&path).to_lowercase(), path.clone()) {
            let cause = format!("has the same name as {}, so pairing is ambiguous", twin.display());
            return Err(Error::input(path, cause));
        }
    }
    Ok(files)
}

fn stem(path: &Path) -> String {
    composed(path.file_stem())
}

/// macOS saves an accent apart from its letter, and other systems save the two as one.
fn composed(name: Option<&OsStr>) -> String {
    name.unwrap_or_default().to_string_lossy().nfc().collect()
}

/// The image files in a folder, sorted. Those in formats that cannot be read are listed too, so
/// that they are refused and not passed over.
pub fn list_images(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_image = |path: &PathBuf| ImageFormat::from_path(path).is_ok() && !path.is_dir();
    Ok(list(folder)?.into_iter().filter(is_image).collect())
}

/// A folder's entries, sorted, without the hidden ones.
fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let mut entries = entries.map_err(|cause| Error::input(folder, cause))?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    Ok(entries.iter().map(fs::DirEntry::path).collect())
}
