//! A run's programs by their ids, from the checkpoint alone.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::names::with_meaningful_names;
use crate::data::scores::mean;
use crate::dsl::Program;
use crate::problems::without_unread_cues;
use crate::run::Run;
use crate::search::Member;
use crate::segment::{MergeRule, Settings};
use crate::spec::Source;
use crate::{Error, Result};

/// The id of the program that a run started from.
pub const START: u64 = 0;

pub struct Catalog {
    pub run: Run,
    /// Those of every program, if the run is one on images.
    settings: Option<Settings>,
}

/// A program that the search rates above all smaller ones, or the winner.
#[derive(Clone, Debug, Serialize)]
pub struct FrontEntry {
    pub id: u64,
    /// `RUN@ID`, which stands wherever a program is expected.
    pub program: String,
    pub bits: f64,
    /// The search's own score, from 0 to 1.
    pub fitness: f64,
    /// The training cases that it gets right, in a problem without images.
    pub right: Option<u32>,
    pub is_winner: bool,
}

/// The two parts of `RUN@ID`, unless a file has that very name.
pub fn split_id(name: &Path) -> Option<(&Path, &str)> {
    let (folder, id) = name.to_str()?.rsplit_once('@')?;
    (!name.exists() && Path::new(folder).is_dir()).then_some((folder.as_ref(), id))
}

impl Catalog {
    pub fn open(folder: &Path) -> Result<Self> {
        let run = Run::open(folder)?;
        let best = || Source::read(&folder.join(crate::method::BEST_PROGRAM))?.rule();
        let best = run.spec.keys.images.is_some().then(best).transpose()?;
        Ok(Self { settings: best.map(|rule| *rule.settings()), run })
    }

    /// Reads a number, `best` or `start`.
    pub fn id(&self, text: &str) -> Result<u64> {
        match text {
            "best" => Ok(self.winner()),
            "start" => Ok(START),
            _ => text.parse().map_err(|_| self.unknown(text)),
        }
    }

    pub fn winner(&self) -> u64 {
        self.run.history.0.last().map_or(START, |milestone| milestone.id)
    }

    pub fn name(&self, id: u64) -> String {
        format!("{}@{id}", PathBuf::from_iter(self.run.folder.components()).display())
    }

    /// A member, an ancestor of one or a past winner, with meaningful names and no unread cues.
    pub fn program(&self, id: u64) -> Result<Program> {
        let Run { search, history, spec, .. } = &self.run;
        let born = search.lineage.0.get(&id).map(|birth| &birth.program);
        let won = history.0.iter().find(|milestone| milestone.id == id).map(|m| &m.program);
        let start = spec.program.parse()?;
        let found = born.or(won).or((id == START).then_some(&start));
        let mut program = found.ok_or_else(|| self.unknown(id))?.clone();
        if self.settings.is_some() {
            program = without_unread_cues(program);
        }
        Ok(with_meaningful_names(program, &start))
    }

    /// A program as a self-contained file.
    pub fn text(&self, program: &Program) -> Result<String> {
        match self.settings {
            Some(settings) => Ok(MergeRule::new(program.clone(), settings)?.to_string()),
            None => Ok(program.to_string()),
        }
    }

    /// Smallest first.
    pub fn front(&self) -> Vec<FrontEntry> {
        let mut entries: Vec<_> = self.run.search.members.iter().map(|m| self.entry(m)).collect();
        entries.sort_by(|a, b| a.bits.total_cmp(&b.bits).then(b.fitness.total_cmp(&a.fitness)));
        let mut record = (None, f64::NEG_INFINITY);
        entries.retain(|entry| {
            let is_record = (entry.right, entry.fitness) > record;
            record = if is_record { (entry.right, entry.fitness) } else { record };
            is_record || entry.is_winner
        });
        entries
    }

    fn entry(&self, member: &Member) -> FrontEntry {
        // Members are scored anew on each sample of images, while other cases never change.
        let fitness = match self.run.search.lineage.0.get(&member.id) {
            Some(birth) if member.scores.is_empty() => birth.score,
            _ => mean(&member.scores, |&score| score),
        };
        FrontEntry {
            id: member.id,
            program: self.name(member.id),
            bits: member.bits(),
            fitness,
            right: self.settings.is_none().then_some(member.standing.right),
            is_winner: member.id == self.winner(),
        }
    }

    fn unknown(&self, id: impl std::fmt::Display) -> Error {
        let cause = "an id is `best`, `start` or a number that `evoseg inspect` lists";
        Error::input(&self.run.folder, format!("has no program {id}: {cause}"))
    }
}
