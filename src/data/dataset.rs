//! A data set: names at once, pixels on demand.

use std::path::Path;

use super::decode::{decode, decode_like};
use super::layout::{Pair, find_pairs};
use super::parallel::in_parallel;
use super::pixels::Values;
use super::{Folders, Reading, Sample, SampleId, Split, SplitRule, generate};
use crate::{Error, Result};

/// Labelled images, sorted by name without regard to case. There is at least one.
#[derive(Clone, Debug)]
pub struct Dataset {
    names: Vec<String>,
    /// `None` for the generated images.
    pairs: Option<Vec<Pair>>,
}

impl Dataset {
    /// Pairs the files under `root`, but reads none of them.
    pub fn open(root: &Path, folders: &Folders) -> Result<Self> {
        let pairs = find_pairs(root, folders)?;
        Ok(Self { names: pairs.iter().map(|pair| pair.name.clone()).collect(), pairs: Some(pairs) })
    }

    /// Textured objects on shaded, noisy backgrounds. They are the same in every run.
    pub fn generated() -> Self {
        let names = (0..generate::COUNT).map(|index| format!("generated-{index:02}")).collect();
        Self { names, pairs: None }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The paths of a sample's image and truth, unless it is generated.
    pub fn paths(&self, index: usize) -> Option<(&Path, &Path)> {
        self.pairs.as_ref().map(|pairs| (&*pairs[index].image, pairs[index].truth.path()))
    }

    /// Every file of the data set.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.pairs.iter().flatten().flat_map(|pair| {
            [&pair.image].into_iter().chain(&pair.color).chain(pair.truth.files()).map(|f| &**f)
        })
    }

    pub fn split(&self, rule: &SplitRule) -> Result<Split> {
        rule.apply(&self.names)
    }

    /// The white that suits all of these images, for [`Reading::white`]. It is `None` if they all
    /// have 8 bits.
    pub fn white(&self, indices: &[usize]) -> Result<Option<f64>> {
        let Some(pairs) = &self.pairs else { return Ok(None) };
        let whites = in_parallel(indices, |&index| {
            let path = &pairs[index].image;
            let pixels = decode(path)?;
            let is_float = matches!(pixels.values, Values::Float(_));
            Ok(pixels.own_white().map(|white| (white, is_float, path)))
        })?;
        let deep = || whites.iter().flatten();
        if let (Some((.., float)), Some((.., integer))) =
            (deep().find(|white| white.1), deep().find(|white| !white.1))
        {
            let integer = integer.display();
            let cause =
                format!("holds floats but {integer} integers; say what is white with --white");
            return Err(Error::input(float, cause));
        }
        Ok(deep().map(|white| white.0).reduce(f64::max))
    }

    /// Reads these samples in parallel.
    pub fn load(&self, indices: &[usize], reading: Reading) -> Result<Vec<Sample>> {
        in_parallel(indices, |&index| self.sample(index, reading))
    }

    pub fn sample(&self, index: usize, reading: Reading) -> Result<Sample> {
        let name = &self.names[index];
        let Some(pairs) = &self.pairs else {
            let (pixels, truth) = generate::scene(index);
            let id = SampleId::new(name, &pixels, &truth);
            return Ok(Sample { id, image: pixels.to_image(Path::new(name), reading), truth });
        };
        let pair = &pairs[index];
        let mut pixels = decode(&pair.image)?;
        let truth = pair.truth.read(&pair.image, &pixels)?;
        let id = SampleId::new(name, &pixels, &truth);
        if let Some(path) = pair.color.as_ref().filter(|_| reading.color) {
            pixels = decode_like(path, &pair.image, &pixels)?;
        }
        Ok(Sample { id, image: pixels.to_image(&pair.image, reading), truth })
    }
}
