//! The changes between a program and the start, and the scores with each one undone.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::edit::{Path, body, nodes, one_line, with};
use super::subject::{Scorer, Subject};
use crate::Result;
use crate::dsl::{Expr, Kind, Program};
use crate::run::HalfScores;
use crate::segment::Settings;

#[derive(Clone, Debug, Serialize)]
pub struct Ablation {
    /// What the program has, and what takes its place.
    pub change: String,
    pub undone: String,
    #[serde(flatten)]
    pub scores: HalfScores,
    /// How much worse that is than the program.
    pub loss: HalfScores,
}

/// A change that cannot be undone alone, because other code needs its names, is left out.
pub fn ablations(scorer: &Scorer, start: &Program, program: &Program) -> Result<Vec<Ablation>> {
    let (mut programs, mut texts) = (vec![program.clone()], vec![]);
    for (path, old) in &Aligner::default().align(body(program), body(start)).undo {
        if let Some(undone) = with(program, path, old) {
            texts.push((
                one_line(program, body(program).at(path)),
                one_line(&undone, body(&undone).at(path)),
            ));
            programs.push(undone);
        }
    }
    let mut scores = scorer.scores(&programs)?;
    if let Subject::Images(rules) = scorer.subject {
        let (given, tuned) = (*rules.start().settings(), rules.settings());
        let settings = [
            ("sigma", tuned.sigma, given.sigma, Settings { sigma: given.sigma, ..tuned }),
            ("scale", tuned.scale, given.scale, Settings { scale: given.scale, ..tuned }),
            (
                "min-size",
                tuned.min_size as f64,
                given.min_size as f64,
                Settings { min_size: given.min_size, ..tuned },
            ),
        ];
        for (name, new, old, undone) in settings.into_iter().filter(|row| row.3 != tuned) {
            texts.push((format!("{name} = {new}"), format!("{name} = {old}")));
            scores.push(scorer.scores_at(Some(undone), &programs[..1])?[0]);
        }
    }
    let (own, sign) = (scores[0], if scorer.subject.lower_is_better() { -1.0 } else { 1.0 });
    let row = |((change, undone), &scores): ((String, String), &HalfScores)| {
        let loss = super::difference(own, scores, sign);
        Ablation { change, undone, scores, loss }
    };
    Ok(texts.into_iter().zip(&scores[1..]).map(row).collect())
}

/// In nodes. It makes one large change cheaper than several small ones.
const EDIT_COST: usize = 3;

/// The edits that lead back from new code to old, and the nodes that they touch.
#[derive(Default)]
struct Script {
    cost: usize,
    undo: Vec<(Path, Expr)>,
}

impl Script {
    fn include(&mut self, index: usize, inner: &Script) {
        self.cost += inner.cost;
        let nested = |(path, old): &(Path, Expr)| ([&[index], &path[..]].concat(), old.clone());
        self.undo.extend(inner.undo.iter().map(nested));
    }
}

/// Finds the cheapest script, remembering it for each pair of nodes.
#[derive(Default)]
struct Aligner(FxHashMap<(*const Expr, *const Expr), Rc<Script>>);

impl Aligner {
    fn align(&mut self, new: &Expr, old: &Expr) -> Rc<Script> {
        if let Some(known) = self.0.get(&(new as _, old as _)) {
            return known.clone();
        }
        let script = Rc::new(self.cheapest(new, old));
        self.0.insert((new, old), script.clone());
        script
    }

    fn cheapest(&mut self, new: &Expr, old: &Expr) -> Script {
        let here = |cost, old: Expr| Script { cost: cost + EDIT_COST, undo: vec![(vec![], old)] };
        if new == old {
            return Script::default();
        } else if old.kind == Kind::Hole && matches!(new.kind, Kind::Case(_) | Kind::Let(_)) {
            // All of a program that grew from a hole is new, so each of its arms is one change.
            let mut script = Script::default();
            let first = usize::from(matches!(new.kind, Kind::Case(_)));
            (first..new.args.len()).for_each(|i| script.include(i, &self.align(&new.args[i], old)));
            return script;
        }
        let mut best = here(nodes(new) + nodes(old), old.clone());
        let mut consider = |script: Script| {
            if script.cost < best.cost {
                best = script;
            }
        };
        // The same node or another operator, with changes in its arguments.
        let is_operator = |e: &Expr| matches!(e.kind, Kind::Prim(_));
        let same_types = new.args.iter().map(|a| a.ty).eq(old.args.iter().map(|a| a.ty));
        let swapped = new.kind != old.kind && is_operator(new) && is_operator(old) && same_types;
        if swapped || new.kind == old.kind && new.args.len() == old.args.len() {
            let restored = Expr::new(old.kind.clone(), old.ty, new.args.clone());
            let mut script = if swapped { here(2, restored) } else { Script::default() };
            for (index, (new, old)) in new.args.iter().zip(&old.args).enumerate() {
                script.include(index, &self.align(new, old));
            }
            consider(script);
        }
        // New code around the old.
        for (index, part) in new.args.iter().enumerate() {
            if old.kind != Kind::Hole && part.ty.parts().any(|ty| ty == old.ty) {
                let mut script = here(nodes(new) - nodes(part), part.clone());
                script.include(index, &self.align(part, old));
                consider(script);
            }
        }
        best
    }
}
