//! Reads the cases of one half: from the spec itself, and from its table.

use super::{Half, table};
use crate::Result;
use crate::dsl::{Program, Signature, Word, parse_value, parse_values};
use crate::search::Calls;
use crate::spec::{Cases, Spec};

#[derive(Default)]
pub(super) struct CaseSet {
    pub calls: Calls,
    /// The expected output of each case, in the heap of `calls`. It is empty if they are judged
    /// without one.
    pub outputs: Vec<Word>,
}

/// What the cases must fit.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pub program: &'a Program,
    pub f: &'a Signature,
    pub has_outputs: bool,
}

impl CaseSet {
    pub fn read(spec: &Spec, keys: &Cases, half: Half, shape: Shape) -> Result<Self> {
        let (name, listed) =
            if half == Half::Train { ("train", &keys.train) } else { ("test", &keys.test) };
        let mut set = Self::default();
        for (number, case) in (1..).zip(listed) {
            let fault = |part: &str, cause: String| {
                spec.source.error(format!("the {part} of `{name}` case {number}: {cause}"))
            };
            let heap = &mut set.calls.heap;
            let args =
                parse_values(&text(&case.input), &shape.f.param_types(), shape.program, heap);
            set.calls.args.push(args.map_err(|cause| fault("input", cause.to_string()))?);
            if shape.has_outputs {
                let output =
                    case.output.as_ref().ok_or_else(|| fault("output", "it is missing".into()))?;
                let output = parse_value(&text(output), shape.f.result, shape.program, heap);
                set.outputs.push(output.map_err(|cause| fault("output", cause.to_string()))?);
            }
        }
        if let Some(source) = &spec.tables[half as usize] {
            table::read(&source.text, keys.output.as_deref(), shape, &mut set)
                .map_err(|cause| source.error(cause))?;
        }
        Ok(set)
    }
}

fn text(value: &toml::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
