//! The parts of a merge rule's signature that a search may change: its cues and its states.

use crate::dsl::{Kind, Name, Pattern, Program, Type};
use crate::search::{F, Holder, State};

/// The parameters of a rule before its cues.
const POSITIONAL: usize = 7;

pub(crate) fn without_unread_cues(mut program: Program) -> Program {
    let Some(f) = program.function_mut(*F).filter(|f| f.signature.params.len() > POSITIONAL) else {
        return program;
    };
    let is_read = |cue: &Pattern| {
        f.body.walk().any(|node| Some(&node.kind) == cue.name.map(Kind::Var).as_ref())
    };
    let cues: Vec<_> = f.signature.params.drain(POSITIONAL..).filter(is_read).collect();
    f.signature.params.extend(cues);
    program
}

/// Adds the parameters for these cues, where the rule lacks them.
pub(super) fn with_cues(mut program: Program, cues: &[String]) -> Program {
    let params = &mut program.function_mut(*F).expect("rules have `f`").signature.params;
    for cue in cues {
        let suffixes = if cue.starts_with("Image") { &[""][..] } else { &["A", "B"] };
        for name in suffixes.iter().map(|suffix| Name::new(&format!("{cue}{suffix}"))) {
            if params.iter().all(|param| param.name != Some(name)) {
                params.push(Pattern::var(name, Type::real()));
            }
        }
    }
    program
}

/// The state per component and the state per image.
pub(super) fn states(rule: &Program) -> Vec<State> {
    let [join, keep] =
        ["join", "keep"].map(|name| rule.constructor(Name::new(name)).expect("rules have both").1);
    vec![
        State {
            params: vec![(2, "ExtraA"), (4, "ExtraB")],
            holders: vec![Holder { tag: join, field: Some(0) }],
            start: Name::new("startThreshold"),
        },
        State {
            params: vec![(6, "Memory")],
            holders: vec![Holder { tag: join, field: Some(1) }, Holder { tag: keep, field: None }],
            start: Name::new("startConstant"),
        },
    ]
}
