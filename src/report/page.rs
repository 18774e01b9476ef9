//! What the pages share: their frame, and diffs marked word by word.

use serde_json::{Value, json};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::template::render;

/// Fills a template that extends the frame. Every value is escaped.
pub fn page(template: &str, context: &Value) -> String {
    let templates = [
        ("page.html", template),
        ("frame.html", include_str!("templates/frame.html")),
        ("parts.html", include_str!("templates/parts.html")),
        ("style.css", include_str!("templates/style.css")),
        ("script.js", include_str!("templates/script.js")),
    ];
    render(&templates, context)
}

/// Both texts as spans, of which those that the other lacks are marked. Layout is no change.
pub fn marked(old: &str, new: &str) -> Value {
    let is_break = |letter: char| letter.is_whitespace() || "(),".contains(letter);
    let [old, new] = [old, new].map(|text| {
        let mut words: Vec<String> = vec![];
        let mut before = ',';
        for letter in text.chars() {
            let continues = letter.is_whitespace() || !is_break(letter) && !is_break(before);
            match words.last_mut().filter(|_| continues) {
                Some(word) => word.push(letter),
                None => words.push(letter.into()),
            }
            before = letter;
        }
        words
    });
    let [old_bare, new_bare] =
        [&old, &new].map(|words| Vec::from_iter(words.iter().map(|w| w.trim())));
    let edits = capture_diff_slices(Algorithm::Myers, &old_bare, &new_bare);
    let span = |words: &[String], tag| {
        let text = words.concat();
        let (text, space) = text.split_at(text.trim_end().len());
        json!({"text": text, "space": space, "is_marked": tag != DiffTag::Equal && !text.is_empty()})
    };
    json!({
        "old": Vec::from_iter(edits.iter().map(|edit| span(&old[edit.old_range()], edit.tag()))),
        "new": Vec::from_iter(edits.iter().map(|edit| span(&new[edit.new_range()], edit.tag()))),
    })
}
