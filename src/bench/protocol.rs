//! Which images train and which test. No image that a method has learnt from is a test image.

use serde::Serialize;

use crate::data::{Dataset, Reading, SampleId, Split, SplitRule, in_parallel};
use crate::method::Method;
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Protocol {
    /// The split that the methods were trained with, if it was one of this data set, and the
    /// default split otherwise.
    Recorded,
    Split(SplitRule),
    /// Each image in turn is the only training image, as in the maximin paper.
    Rotation,
}

/// A part of the data set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Train,
    Test,
    All,
}

impl Part {
    pub fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Test => "test",
            Self::All => "all",
        }
    }

    pub fn includes(self, half: Self) -> bool {
        self == Self::All || self == half
    }
}

impl Protocol {
    /// The splits to score, of which only a rotation has several.
    pub(super) fn rounds(
        &self,
        data: &Dataset,
        methods: &[&Method],
        part: Part,
    ) -> Result<Vec<Split>> {
        let all = Vec::from_iter(0..data.names().len());
        let records: Vec<_> = methods.iter().flat_map(|method| &method.trained_on).collect();
        let to_identify = if records.is_empty() { &[][..] } else { &all };
        let ids =
            in_parallel(to_identify, |&index| Ok(data.sample(index, Reading::default())?.id))?;
        let is_recorded = |id: &SampleId| records.iter().any(|record| record.same_scene(id));
        let seen: Vec<_> = ids.iter().map(is_recorded).collect();
        let is_seen = |index: usize| seen.get(index) == Some(&true);
        let is_here = |record: &&SampleId| ids.iter().any(|id| record.same_scene(id));
        let split = |is_train: &dyn Fn(usize) -> bool| {
            let (train, test) = all.iter().partition(|&&index| is_train(index));
            Split { train, test }
        };
        let by_rule = |rule: &SplitRule| -> Result<Split> {
            let asked = data.split(rule)?;
            let moved = asked.test.iter().filter(|&&index| is_seen(index)).count();
            if moved > 0 {
                tracing::warn!(
                    "{moved} test images count as training images: a method learnt from them"
                );
            }
            Ok(split(&|index| is_seen(index) || asked.train.binary_search(&index).is_ok()))
        };

        let mut rounds = match self {
            Self::Recorded if !records.is_empty() && records.iter().all(is_here) => {
                vec![split(&is_seen)]
            }
            Self::Recorded => vec![by_rule(&SplitRule::default())?],
            Self::Split(rule) => vec![by_rule(rule)?],
            Self::Rotation => all.iter().map(|&only| split(&|index| index == only)).collect(),
        };
        for round in &mut rounds {
            round.test.retain(|&index| part != Part::Train && !is_seen(index));
        }
        if part == Part::Test && rounds.iter().all(|round| round.test.is_empty()) {
            let cause = if seen.contains(&true) {
                "a method learnt from each one that the split leaves"
            } else {
                "all are training images"
            };
            return Err(Error::Usage(format!(
                "there are no test images: {cause}; try --split all"
            )));
        }
        Ok(rounds)
    }
}
