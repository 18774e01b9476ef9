//! The format of a checkpoint.
//!
//! Its types are its own, so that a change in the search cannot change the format unnoticed.
//! Programs are source text. What follows from the spec, or is only a cache, is left out.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
use super::{History, Milestone, State};
use crate::data::SampleId;
use crate::dsl::{self, Program};
use crate::sealed::Format;
use crate::search::{Birth, F, Lineage, Member, Search, Standing, Strategy, Transformation, Yield};

pub const FORMAT: Format<{ 256 << 20 }> =
    Format { name: "checkpoint", magic: *b"EVOSEGCK", version: 1 };

/// A transformation is stored as its place here.
const STEPS: [Transformation; 6] = {
    use Transformation::{Abstraction, CaseDist, Embedding, Replacement, Req, Tuning};
    [Replacement, Req, Abstraction, CaseDist, Embedding, Tuning]
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    name: String,
    file_checksums: Vec<u32>,
    /// The name and the checksums of each image of each half.
    images: [Vec<(String, String)>; 2],
    colors: Option<u32>,
    inherited: Vec<(String, String)>,
    seconds: f64,
    history: Vec<StoredMilestone>,
    rounds: u64,
    evaluations: u64,
    idle_rounds: u64,
    sample: u64,
    next_id: u64,
    members: Vec<StoredMember>,
    lineage: Vec<StoredBirth>,
    seen: Vec<u64>,
    /// Tried and kept, in the order of [`STEPS`].
    yields: [(u64, u64); 6],
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredMilestone {
    id: u64,
    evaluations: u64,
    seconds: f64,
    program: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredMember {
    id: u64,
    program: String,
    size: u32,
    right: u32,
    wrong: u32,
    loss: u64,
    steps: u64,
    reach: u32,
    echo: u64,
    behaviour: u64,
    trace: u64,
    scores: Vec<f64>,
    stream: u64,
    spent: u64,
    rests: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredBirth {
    id: u64,
    program: String,
    parent: Option<u64>,
    steps: Vec<u8>,
    score: f64,
    evaluations: u64,
}

impl Checkpoint {
    pub fn of(State { name, fingerprint, inherited, seconds, history, search }: &State) -> Self {
        let image = |id: &SampleId| (id.name.clone(), id.fingerprint.clone());
        let milestone = |&Milestone { id, evaluations, seconds, ref program }| StoredMilestone {
            id,
            evaluations,
            seconds,
            program: program.to_string(),
        };
        Self {
            name: name.clone(),
            file_checksums: fingerprint.files.clone(),
            images: fingerprint.images.each_ref().map(|half| half.iter().map(image).collect()),
            colors: fingerprint.colors,
            inherited: inherited.iter().map(image).collect(),
            seconds: *seconds,
            history: history.0.iter().map(milestone).collect(),
            rounds: search.rounds,
            evaluations: search.evaluations,
            idle_rounds: search.idle_rounds,
            sample: search.sample,
            next_id: search.next_id,
            members: search.members.iter().map(StoredMember::of).collect(),
            lineage: search.lineage.0.iter().map(StoredBirth::of).collect(),
            seen: search.seen.iter().copied().collect(),
            yields: search.yields.map(|Yield { tried, kept }| (tried, kept)),
        }
    }

    /// Fails if the content breaks a rule that the search relies on.
    pub fn restore(self, strategy: Strategy) -> Result<State, String> {
        self.validate()?;
        let image = |(name, fingerprint)| SampleId { name, fingerprint };
        let images = self.images.map(|half| half.into_iter().map(image).collect());
        let milestone = |StoredMilestone { id, evaluations, seconds, program }| {
            parse(id, &program).map(|program| Milestone { id, evaluations, seconds, program })
        };
        let births = self.lineage.into_iter().map(StoredBirth::restore);
        let search = Search {
            strategy,
            rounds: self.rounds,
            evaluations: self.evaluations,
            idle_rounds: self.idle_rounds,
            sample: self.sample,
            next_id: self.next_id,
            members: self
                .members
                .into_iter()
                .map(StoredMember::restore)
                .collect::<Result<_, _>>()?,
            lineage: Lineage(births.collect::<Result<_, _>>()?),
            seen: self.seen.into(),
            yields: self.yields.map(|(tried, kept)| Yield { tried, kept }),
        };
        Ok(State {
            name: self.name,
            fingerprint: Fingerprint { files: self.file_checksums, images, colors: self.colors },
            inherited: self.inherited.into_iter().map(image).collect(),
            seconds: self.seconds,
            history: History(self.history.into_iter().map(milestone).collect::<Result<_, _>>()?),
            search,
        })
    }

    fn validate(&self) -> Result<(), &'static str> {
        let ensure = |holds: bool, fault| if holds { Ok(()) } else { Err(fault) };
        let born: BTreeSet<_> = self.lineage.iter().map(|birth| birth.id).collect();
        let living: BTreeSet<_> = self.members.iter().map(|member| member.id).collect();
        let follows_parent = |birth: &StoredBirth| {
            birth.parent.is_none_or(|parent| parent < birth.id && born.contains(&parent))
        };
        let is_sound = |member: &StoredMember| member.scores.len() == self.members[0].scores.len();
        let has_winner = match self.history.last() {
            Some(winner) => living.contains(&winner.id),
            None => living.is_empty(),
        };
        ensure(self.seconds.is_finite() && self.seconds >= 0.0, "its time is not a time")?;
        ensure(living.len() == self.members.len(), "two programs share an id")?;
        ensure(born.last().is_none_or(|&id| id < self.next_id), "an id is out of range")?;
        ensure(living.is_subset(&born), "a program has no lineage")?;
        ensure(self.lineage.iter().all(follows_parent), "a program has no parent before it")?;
        ensure(self.members.iter().all(is_sound), "a program's scores are out of shape")?;
        ensure(has_winner, "its winner is not in the kingdom")
    }
}

impl StoredMember {
    fn of(member: &Member) -> Self {
        let Standing { size, right, wrong, loss, steps, reach, echo, behaviour, trace } =
            member.standing;
        Self {
            id: member.id,
            program: member.program.to_string(),
            size,
            right,
            wrong,
            loss,
            steps,
            reach,
            echo,
            behaviour,
            trace,
            scores: member.scores.clone(),
            stream: member.stream,
            spent: member.spent,
            rests: member.rests,
        }
    }

    fn restore(self) -> Result<Member, String> {
        let Self { size, right, wrong, loss, steps, reach, echo, behaviour, trace, .. } = self;
        Ok(Member {
            id: self.id,
            program: parse(self.id, &self.program)?,
            standing: Standing { size, right, wrong, loss, steps, reach, echo, behaviour, trace },
            scores: self.scores,
            stream: self.stream,
            spent: self.spent,
            rests: self.rests,
            calls: OnceLock::new(),
        })
    }
}

impl StoredBirth {
    fn of((&id, birth): (&u64, &Birth)) -> Self {
        let code =
            |step| STEPS.iter().position(|known| known == step).expect("all are listed") as u8;
        let Birth { parent, score, evaluations, .. } = *birth;
        let steps = birth.steps.iter().map(code).collect();
        Self { id, program: birth.program.to_string(), parent, steps, score, evaluations }
    }

    fn restore(self) -> Result<(u64, Birth), String> {
        let Self { id, parent, score, evaluations, .. } = self;
        let steps = self.steps.iter().map(|&code| STEPS.get(usize::from(code)).copied());
        let steps = steps.collect::<Option<_>>().ok_or("a transformation is unknown")?;
        Ok((id, Birth { program: parse(id, &self.program)?, parent, steps, score, evaluations }))
    }
}

fn parse(id: u64, text: &str) -> Result<Program, String> {
    let program =
        dsl::parse(text).map_err(|cause| format!("in program {id}: {}", cause.message))?;
    program.function(*F).ok_or_else(|| format!("program {id} has no function `f`"))?;
    Ok(program)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::Threads;
    use crate::spec::Spec;

    fn checkpoint() -> Checkpoint {
        let mut problem = crate::problems::open(&mut Spec::load("sort".as_ref()).unwrap()).unwrap();
        let mut search = Search::default();
        while search.members.len() < 3 {
            search.round(&mut *problem, &Threads(|| false));
        }
        let Member { id, program, .. } = search.members[0].clone();
        let history = History(vec![Milestone { id, evaluations: 0, seconds: 0.0, program }]);
        let (name, fingerprint, inherited) = Default::default();
        Checkpoint::of(&State { name, fingerprint, inherited, seconds: 1.0, history, search })
    }

    #[test]
    fn content_that_breaks_the_rules_is_refused() {
        let sound = checkpoint();
        assert!(sound.clone().restore(Strategy::default()).is_ok());
        let faults: [fn(&mut Checkpoint); _] = [
            |c| c.seconds = f64::NAN,
            |c| c.next_id = 0,
            |c| c.members[1].id = c.members[0].id,
            |c| c.members[1].scores.push(0.5),
            |c| c.members[1].program = "fun".into(),
            |c| c.members[1].program = "fun g (X : int) : int = X".into(),
            |c| c.lineage.clear(),
            |c| c.lineage[1].parent = Some(c.lineage[1].id),
            |c| c.lineage[1].steps.push(6),
            |c| c.history[0].id = c.next_id,
        ];
        for (index, fault) in faults.iter().enumerate() {
            let mut broken = sound.clone();
            fault(&mut broken);
            assert!(broken.restore(Strategy::default()).is_err(), "fault {index}");
        }
    }
}
