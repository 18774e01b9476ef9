//! A smaller program with the same scores.

use super::edit::{body, nodes, paths, with};
use super::subject::Scorer;
use crate::Result;
use crate::dsl::Program;
use crate::search::simplify;

/// Puts a part of an expression in its place, as long as that changes no image's score and no
/// case's output. So branches that are never taken go, and so do terms that never matter.
pub fn simplest(scorer: &Scorer, program: &Program) -> Result<Program> {
    let mut best = program.clone();
    loop {
        let whole = body(&best);
        let mut smaller = vec![simplify(best.clone())];
        for path in paths(whole) {
            let parts = whole.at(&path).args.iter();
            smaller.extend(parts.filter_map(|part| with(&best, &path, part)).map(simplify));
        }
        smaller.retain(|other| nodes(body(other)) < nodes(whole));
        smaller.sort_by_cached_key(|other| nodes(body(other)));
        smaller.dedup();
        match scorer.first_alike(program, &smaller)? {
            Some(index) => best = smaller.swap_remove(index),
            None => return Ok(best),
        }
    }
}
