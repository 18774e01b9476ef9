//! Programs in other languages. A merge rule becomes one file that holds a whole segmenter.
//!
//! The cues and the states are written once, as `glue` code in evoseg's own language. For Rust,
//! C and Python, `translate` turns the rule and the glue into statements, which a `dialect`
//! spells. A template adds what no rule changes: the smoothing, the edges and the union-find.
//!
//! ```
//! use evoseg::export::{Target, export};
//! use evoseg::spec::Source;
//!
//! let code = export(&Source::program("fh".as_ref())?, Target::Python)?;
//! assert!(code.contains("if w <= threshold_a and w <= threshold_b:"));
//! # Ok::<(), evoseg::Error>(())
//! ```

mod dialect;
mod glue;
mod names;
mod records;
mod sml;
mod translate;

use serde_json::json;

use self::dialect::Dialect;
use self::glue::Glue;
use crate::Result;
use crate::report::template::render;
use crate::segment::{CompiledRule, MergeRule};
use crate::spec::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    Rust,
    C,
    Python,
    Sml,
}

/// The text of one file. Any program goes to Standard ML, and only merge rules to the others.
pub fn export(source: &Source, target: Target) -> Result<String> {
    let program = source.parse()?;
    let exported = match CompiledRule::new(&program) {
        Ok(_) => segmenter(&source.rule()?, target),
        Err(_) if target == Target::Sml => Ok(sml::portable(program).to_string()),
        Err(cause) => Err(cause.to_string()),
    };
    exported.map_err(|cause| source.error(format!("{cause}; it exports only with --to sml")))
}

/// Fails with what the target cannot express.
fn segmenter(rule: &MergeRule, target: Target) -> Result<String, String> {
    let glue = Glue::new(rule.program());
    let translated = |dialect: &Dialect| translate::rule(dialect, rule.program(), &glue);
    let (template, code) = match target {
        Target::Rust => (include_str!("templates/rust.jinja"), translated(&dialect::RUST)?),
        Target::C => (include_str!("templates/c.jinja"), translated(&dialect::C)?),
        Target::Python => (include_str!("templates/python.jinja"), translated(&dialect::PYTHON)?),
        Target::Sml => (include_str!("templates/sml.jinja"), sml::rule(rule.program(), &glue)),
    };
    let settings = rule.settings();
    let real = |value: f64| match target {
        Target::Sml => rule.program().show(&crate::dsl::Expr::real(value)),
        _ => format!("{value:?}"),
    };
    let context = json!({
        "code": code,
        "inputs": glue.inputs,
        "sigma": real(settings.sigma),
        "scale": real(settings.scale),
        // No image has more pixels, and every target's ints hold this.
        "min_size": settings.min_size.min(1 << 29),
        "color": settings.color,
        "white": settings.white.map(real),
    });
    Ok(render(&[("segmenter", template)], &context))
}
