//! How far a run may go, and why it stopped.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::spec::Budget;

/// The time of a run that has no budget of any kind.
const DEFAULT_TIME: Duration = Duration::from_secs(60);

/// A budget given to one command.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Allowance {
    /// Counted from the start of the command.
    pub time: Option<Duration>,
    /// Counted from the start of the run.
    pub evaluations: Option<u64>,
}

impl Allowance {
    /// The budget of a run that has taken `seconds` so far. Either limit replaces both of the
    /// run's own. A target stays, since it tells when the problem is solved.
    pub fn apply(self, own: Budget, seconds: f64) -> Budget {
        let spent = Duration::from_millis((seconds * 1e3) as u64);
        if self != Self::default() {
            let time = self.time.map(|time| time.saturating_add(spent));
            Budget { time, evaluations: self.evaluations, ..own }
        } else if own == Budget::default() {
            Budget { time: Some(DEFAULT_TIME), ..own }
        } else {
            own
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    Time,
    Evaluations,
    Target,
    Exhausted,
    Interrupted,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Time => "the time is up",
            Self::Evaluations => "the budget of candidates is spent",
            Self::Target => "the spec's target is reached",
            Self::Exhausted => "no new program is left to try",
            Self::Interrupted => "a signal stopped the run",
        })
    }
}
