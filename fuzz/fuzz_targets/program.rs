//! No text makes the parser panic, and what it accepts reads back the same once printed.

#![no_main]

use evoseg::dsl::parse;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(program) = parse(text) {
        let printed = program.to_string();
        assert_eq!(parse(&printed).ok(), Some(program), "{printed}");
    }
});
