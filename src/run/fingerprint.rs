//! What a run depends on, so that it never goes on with anything else.

use std::collections::BTreeMap;
use std::path::Path;

use crate::data::SampleId;
use crate::problems::{Experiment, Half};
use crate::spec::Spec;
use crate::{Error, Result};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fingerprint {
    /// A checksum of the run's spec, one of its program, and one of each table of cases.
    pub files: Vec<u32>,
    /// The training images and the test images.
    pub images: [Vec<SampleId>; 2],
    pub colors: Option<u32>,
}

impl Fingerprint {
    pub fn of_images(problem: &dyn Experiment) -> [Vec<SampleId>; 2] {
        [Half::Train, Half::Test].map(|half| problem.images(half))
    }

    /// The budget and the place of the data are left out, since a run may change them. The keys
    /// count as they are written, so a key that a later version adds changes nothing.
    pub fn of_files(spec: &Spec) -> Result<Vec<u32>> {
        let mut keys = super::folder::written_keys(spec)?;
        keys.remove("budget");
        if let Some(toml::Value::Table(images)) = keys.get_mut("images") {
            images.remove("data");
        }
        let keys = serde_json::to_string(&keys).map_err(|cause| spec.source.error(cause))?;
        let tables = spec.tables.iter().flatten().map(|table| &table.text);
        let texts = [&keys, &spec.program.text].into_iter().chain(tables);
        Ok(texts.map(|text| crc32fast::hash(text.as_bytes())).collect())
    }

    pub fn check_files(&self, spec: &Spec) -> Result<()> {
        let sources = [&spec.source, &spec.program].into_iter().chain(spec.tables.iter().flatten());
        let checksums = Self::of_files(spec)?;
        let mut changed =
            sources.zip(checksums.iter().zip(&self.files)).filter(|(_, c)| c.0 != c.1);
        changed.next().map_or(Ok(()), |(source, _)| {
            Err(source.error(
                "has changed since the run started; only `[budget]` and `data` may change. \
                 Undo the change, or start a new run",
            ))
        })
    }

    pub fn check_images(&self, spec: &Spec, problem: &dyn Experiment) -> Result<()> {
        let found = Self::of_images(problem);
        let (then, now) = (by_name(&self.images), by_name(&found));
        let missing = then.keys().filter(|name| !now.contains_key(*name));
        let mut changes: Vec<_> = missing.map(|name| format!("`{name}` is missing")).collect();
        changes.extend(now.iter().filter_map(|(name, checksums)| match then.get(name) {
            None => Some(format!("`{name}` is new")),
            Some(old) => (old != checksums).then(|| format!("`{name}` or its truth has changed")),
        }));
        if changes.is_empty() && problem.colors() != self.colors {
            changes.push("a colour image has changed".into());
        }
        let Some(first) = changes.first() else { return Ok(()) };
        let more = match changes.len() {
            1 => String::new(),
            count => format!(" ({count} differences in all)"),
        };
        let data = spec.keys.images.as_ref().and_then(|images| images.data.as_ref());
        Err(Error::input(
            data.unwrap_or(&spec.source.path),
            format!("the images are not those that the run started with: {first}{more}"),
        ))
    }
}

/// Points a run's spec to the images at `moved`, or else checks that they are where it says.
pub fn locate_data(spec: &mut Spec, moved: Option<&Path>) -> Result<()> {
    match (spec.keys.images.as_mut().and_then(|images| images.data.as_mut()), moved) {
        (Some(data), Some(moved)) => {
            *data = std::path::absolute(moved).map_err(|cause| Error::input(moved, cause))?;
            Ok(())
        }
        (Some(data), None) if !data.exists() => {
            Err(Error::input(data, "the run's images are gone: if they have moved, give --data"))
        }
        (None, Some(_)) => {
            Err(spec.source.error("reads no folder of images, so --data has no use"))
        }
        (_, None) => Ok(()),
    }
}

fn by_name(halves: &[Vec<SampleId>; 2]) -> BTreeMap<&str, &str> {
    halves.iter().flatten().map(|id| (&*id.name, &*id.fingerprint)).collect()
}
