//! No spec makes its loader panic. A NUL parts the spec from its program, and that from a table.

#![no_main]

use evoseg::problems::{Examples, Experiment};
use evoseg::spec::{Source, Spec};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let source = |part| Source {
        path: "fuzzed".into(),
        text: text.split('\0').nth(part).unwrap_or("").into(),
    };
    let read = |name: &str| Ok(source(if name.ends_with(".csv") { 2 } else { 1 }));
    // A spec of images would go on to read whatever folder it names.
    if let Ok(examples) = Spec::parse(source(0), read).and_then(|spec| Examples::open(&spec)) {
        examples.describe();
    }
});
