//! Specs: a TOML file that says what to evolve, with the files that it names.

mod keys;
mod source;

use std::path::Path;

pub use keys::{Budget, Case, Cases, Images, Keys, SearchKeys, Tuned};
pub use source::Source;

use crate::dsl::Limits;
use crate::files::write_whole;
use crate::{Error, Result};

/// What a spec is called in a run folder.
pub const SPEC_FILE: &str = "spec.toml";

pub const MAX_BREADTH: u64 = 4096;
const MAX_COPIES: usize = 100_000;

macro_rules! built_in {
    ($name:literal, $program:literal) => {
        (
            $name,
            include_str!(concat!("../../specs/", $name, ".toml")),
            include_str!(concat!("../../specs/", $program)),
        )
    };
}

/// The name, the text and the program of each built-in spec.
const BUILT_IN: [(&str, &str, &str); 6] = [
    built_in!("fh", "rules/fh-start.sml"),
    built_in!("fh-cues", "rules/fh-start.sml"),
    built_in!("sort", "sort.sml"),
    built_in!("reverse", "reverse.sml"),
    built_in!("intersection", "intersection.sml"),
    built_in!("bst-delete", "bst-delete.sml"),
];

/// A spec with all its files read. Flags may change its keys and its program before it is used.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub source: Source,
    pub keys: Keys,
    pub program: Source,
    /// The training table and the test table.
    pub tables: [Option<Source>; 2],
}

impl Spec {
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|spec| spec.0)
    }

    /// A built-in name comes first, so a file called `fh` is reached as `./fh`.
    pub fn load(spec: &Path) -> Result<Self> {
        if let Some(&(_, text, program)) = BUILT_IN.iter().find(|entry| Path::new(entry.0) == spec)
        {
            let source = Source { path: spec.into(), text: text.into() };
            return Self::parse(source, |name| {
                Ok(Source { path: name.into(), text: program.into() })
            });
        }
        if !spec.exists() {
            let names = Self::built_in_names().collect::<Vec<_>>().join(", ");
            return Err(Error::input(
                spec,
                format!("no such file, and no built-in spec ({names})"),
            ));
        }
        let folder = spec.parent().unwrap_or(Path::new(""));
        let mut loaded = Self::parse(Source::read(spec)?, |name| Source::read(&folder.join(name)))?;
        if let Some(Images { data: Some(data), .. }) = &mut loaded.keys.images {
            *data = folder.join(&data);
        }
        Ok(loaded)
    }

    /// Reads a spec's text, and through `read` each file that it names.
    pub fn parse(source: Source, read: impl Fn(&str) -> Result<Source>) -> Result<Self> {
        let keys: Keys = toml::from_str(&source.text)
            .map_err(|cause| source.error(cause.to_string().trim_end()))?;
        check(&keys).map_err(|cause| source.error(cause))?;
        let names =
            keys.cases.as_ref().map_or([&None; 2], |cases| [&cases.train_table, &cases.test_table]);
        let [train, test] = names.map(|name| name.as_deref().map(&read).transpose());
        Ok(Self { program: read(&keys.program)?, tables: [train?, test?], source, keys })
    }

    /// The file's name without its extension.
    pub fn name(&self) -> String {
        self.source.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Writes the spec as it now stands, and its files, so that `folder` needs nothing outside it
    /// but a folder of images.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let mut keys = self.keys.clone();
        let copy = |source: &Source, name: &str| {
            write_whole(&folder.join(name), source.text.as_bytes()).map(|()| name.to_owned())
        };
        keys.program = copy(&self.program, "start.sml")?;
        if let Some(cases) = &mut keys.cases {
            cases.train_table =
                self.tables[0].as_ref().map(|table| copy(table, "train.csv")).transpose()?;
            cases.test_table =
                self.tables[1].as_ref().map(|table| copy(table, "test.csv")).transpose()?;
        }
        if let Some(Images { data: Some(data), .. }) = &mut keys.images {
            *data = std::path::absolute(&data).map_err(|cause| Error::input(&data, cause))?;
        }
        let path = folder.join(SPEC_FILE);
        write_whole(
            &path,
            toml::to_string(&keys).map_err(|cause| Error::write(&path, cause))?.as_bytes(),
        )
    }
}

/// What the types of the keys do not ensure.
fn check(keys: &Keys) -> Result<(), String> {
    let ensure = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(rule.to_owned()) };
    ensure(keys.images.is_some() != keys.cases.is_some(), "a spec has either [images] or [cases]")?;
    ensure(!keys.program.is_empty(), "`program` must name a file")?;
    let SearchKeys { breadth, bit_cost, .. } = keys.search;
    ensure((1..=MAX_BREADTH).contains(&breadth), &format!("`breadth` is from 1 to {MAX_BREADTH}"))?;
    ensure((0.0..=1.0).contains(&bit_cost), "`bit-cost` is from 0 to 1")?;
    ensure(
        keys.budget.target.is_none_or(|target| (0.0..=1.0).contains(&target)),
        "`target` is from 0 to 1",
    )?;
    if let Some(images) = &keys.images {
        ensure(images.copies <= MAX_COPIES, &format!("`copies` is at most {MAX_COPIES}"))?;
        ensure(
            images.masks.is_none() || images.labels.is_none(),
            "give `masks` or `labels`, not both",
        )?;
    }
    if let Some(cases) = &keys.cases {
        for (key, name) in [("train-table", &cases.train_table), ("test-table", &cases.test_table)]
        {
            ensure(name.as_deref() != Some(""), &format!("`{key}` must name a file"))?;
        }
        let (Limits { steps, heap, depth }, most) = (cases.limits(), Limits::MAX);
        for (key, value, most) in
            [("steps", steps, most.steps), ("heap", heap, most.heap), ("depth", depth, most.depth)]
        {
            ensure((1..=most).contains(&value), &format!("`max-{key}` is from 1 to {most}"))?;
        }
        ensure(
            cases.tolerance.is_none_or(|tolerance| tolerance >= 0.0),
            "`tolerance` is 0 or more",
        )?;
    }
    Ok(())
}
