//! An inspection as text for a terminal.

use std::fmt::{self, Display, Formatter};

use super::{
    Ablation, Branch, Description, FrontEntry, Inspection, Listing, Simplified, Step, Study,
};
use crate::report::table::aligned;
use crate::run::HalfScores;

impl Display for Inspection {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Run(listing) => listing.fmt(f),
            Self::Program(study) => study.fmt(f),
            Self::File(Description { r#type, size, text, simplified }) => {
                write!(f, "f : {type}\n{size} nodes\n\n{text}")?;
                simplified.show(f, *size)
            }
        }
    }
}

impl Display for Listing {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}", self.summary)?;
        heading(f, "Front: each program beats all smaller ones, by the search's own score")?;
        let has_cases = self.front.iter().any(|entry| entry.right.is_some());
        let mut rows = vec![cells(["program", "bits", "fitness"])];
        rows[0].extend(has_cases.then(|| "right".into()));
        for FrontEntry { program, bits, fitness, right, is_winner, .. } in &self.front {
            let mut row = vec![program.clone(), format!("{bits:.0}"), format!("{fitness:.4}")];
            row.extend(right.map(|right| right.to_string()));
            row.extend(is_winner.then(|| "best".into()));
            rows.push(row);
        }
        write!(f, "{}\n{}", aligned(&rows, 1), self.best)?;
        let best = &self.best.program;
        writeln!(f, "\nInspect {best} for its lineage, a simplified form and an ablation.")
    }
}

impl Display for Study {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}: {} nodes", self.program, self.size)?;
        if let Some(scores) = self.scores {
            let [train, test] = both(scores, false);
            write!(f, ", {} {train} on training and {test} on test", self.score)?;
        }
        write!(f, "\n\n{}", self.text)?;
        if let Some(diff) = &self.diff {
            heading(f, "Changes from the start")?;
            f.write_str(if diff.is_empty() { "None.\n" } else { diff })?;
        }
        if let Some(steps) = &self.lineage {
            heading(f, "Lineage")?;
            if steps.is_empty() {
                writeln!(f, "The run keeps only the ancestors of its present members.")?;
            }
            steps.iter().try_for_each(|step| step.fmt(f))?;
        }
        if let Some(simplified) = &self.simplified {
            simplified.show(f, self.size)?;
        }
        if let Some(ablations) = &self.ablation {
            heading(f, "Ablation: what the score loses when one change is undone")?;
            let mut rows = vec![cells(["train", "test", "change"])];
            for Ablation { change, undone, loss, .. } in ablations {
                let [train, test] = both(*loss, true);
                rows.push(vec![train, test, change.clone()]);
                rows.push(cells(["", "", &format!("  undone: {undone}")]));
            }
            f.write_str(&aligned(&rows, 3))?;
        }
        if let Some(branches) = &self.branches {
            heading(f, "Branches: the calls on the training half that take each")?;
            for Branch { test, arm, depth, calls, share } in branches {
                let is_open = test.starts_with("if ") || test.starts_with("case ");
                let test = if is_open { format!("({test})") } else { test.clone() };
                let choice = match arm.as_str() {
                    "then" => format!("if {test}"),
                    "else" => format!("unless {test}"),
                    pattern => format!("case {test} of {pattern}"),
                };
                writeln!(f, "{:7.3}% {calls:>10}  {}{choice}", 100.0 * share, "  ".repeat(*depth))?;
            }
        }
        Ok(())
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let names =
            Vec::from_iter(self.transformations.iter().map(ToString::to_string)).join(" + ");
        match names.as_str() {
            "" => write!(f, "{}: the start", self.program)?,
            _ => write!(f, "\n{}: {names} after {} candidates", self.program, self.evaluations)?,
        }
        let changes = self.change.map(|change| both(change, true).map(|text| format!(" ({text})")));
        if let Some([train, test]) = self.scores.map(|scores| both(scores, false)) {
            let [train_change, test_change] = changes.unwrap_or_default();
            write!(f, "; train {train}{train_change}, test {test}{test_change}")?;
        }
        write!(f, "\n{}", self.diff)
    }
}

impl Simplified {
    fn show(&self, f: &mut Formatter, original: usize) -> fmt::Result {
        let promise = if self.scores.is_some() { ", with the same scores" } else { "" };
        heading(f, &format!("Simplified{promise}"))?;
        match self.size < original {
            true => write!(f, "{} nodes\n\n{}", self.size, self.text),
            false => writeln!(f, "No smaller form was found."),
        }
    }
}

fn heading(f: &mut Formatter, title: &str) -> fmt::Result {
    writeln!(f, "\n== {title}\n")
}

fn cells<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(String::from).to_vec()
}

fn both(scores: HalfScores, is_signed: bool) -> [String; 2] {
    [scores.train, scores.test].map(|score| match score {
        Some(score) if is_signed => format!("{score:+.4}"),
        Some(score) => format!("{score:.4}"),
        None => "-".into(),
    })
}
