//! Fills the templates of pages and of exports.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::Value;

/// Renders the first of these named templates, which may refer to the others. One whose name ends
/// in `.html` escapes every value.
///
/// # Panics
/// If a template is faulty. They are all part of the binary.
pub(crate) fn render(templates: &[(&str, &str)], context: &Value) -> String {
    let render = || {
        let mut syntax = SyntaxConfig::builder();
        syntax.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true);
        let mut environment = Environment::new();
        environment.set_syntax(syntax.build()?);
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        for (name, text) in templates {
            environment.add_template(name, text)?;
        }
        environment.get_template(templates[0].0)?.render(Serde(context))
    };
    render().unwrap_or_else(|cause| panic!("a built-in template is faulty: {cause:#}"))
}
