//! A merge rule with its settings: a whole segmenter, and the text that holds it.

use std::cell::Cell;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::compiled::{CompiledRule, RuleState};
use super::graph::{Batches, PixelGraph};
use super::merge::{MergeLoop, Stop};
use super::settings::Settings;
use crate::data::{Image, Labels};
use crate::dsl::{self, Program, Word};
use crate::{Error, Result, files};

/// The word that starts the comment which holds the settings, as TOML.
const HEADER: &str = "settings:";

/// A thread keeps its buffers after an image of up to this size.
const MAX_KEPT_PIXELS: usize = 1 << 20;

thread_local! {
    /// On a batch of small images, faulting in fresh pages would take a fifth of the time.
    static BUFFERS: Cell<(MergeLoop, Batches, Vec<Word>)> = Cell::default();
}

/// A segmenter. It prints as the text of a self-contained `.sml` file.
///
/// ```
/// use evoseg::data::Image;
/// use evoseg::segment::{MergeRule, Settings};
///
/// let settings = Settings { sigma: 0.0, scale: 10.0, min_size: 1, ..Settings::default() };
/// let fh = MergeRule::built_in("fh").unwrap().with_settings(settings)?;
/// let image = Image { width: 4, height: 1, planes: vec![vec![0.0, 1.0, 200.0, 201.0]] };
/// assert_eq!(fh.segment(&image)?.ids, [0, 0, 1, 1]);
/// # Ok::<(), evoseg::Error>(())
/// ```
#[derive(Clone)]
pub struct MergeRule {
    program: Program,
    settings: Settings,
    compiled: Arc<CompiledRule>,
}

impl MergeRule {
    /// The name and the text of each built-in rule.
    pub const BUILT_IN: &[(&str, &str)] = &[
        ("fh", include_str!("../../specs/rules/fh.sml")),
        ("fh-adate", include_str!("../../specs/rules/fh-adate.sml")),
        ("evolved", include_str!("../../runs/evolved/best.sml")),
        ("evolved-cues", include_str!("../../runs/evolved-cues/best.sml")),
    ];

    /// Checks the program and the settings, and compiles the rule.
    pub fn new(program: Program, settings: Settings) -> Result<Self> {
        let compiled = Arc::new(CompiledRule::new(&program)?);
        Self { program, settings, compiled }.with_settings(settings)
    }

    pub fn built_in(name: &str) -> Option<Self> {
        let (_, text) = Self::BUILT_IN.iter().find(|rule| rule.0 == name)?;
        Some(Self::parse(text).expect("the built-in rules are valid"))
    }

    /// Reads a program and its `(* settings: ... *)` comment. What that leaves out is the default.
    pub fn parse(text: &str) -> Result<Self> {
        let program = dsl::parse(text).map_err(|cause| Error::Usage(cause.to_string()))?;
        Self::new(program, read_header(text)?)
    }

    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&files::read_text(path)?).map_err(|error| match error {
            Error::Usage(cause) => Error::input(path, cause),
            other => other,
        })
    }

    pub fn with_settings(self, settings: Settings) -> Result<Self> {
        settings.validate()?;
        let color_cue = self.compiled.contract.cues().find(|(cue, _)| cue.needs_color());
        if let Some((cue, _)) = color_cue.filter(|_| !settings.color) {
            return Err(Error::Usage(format!("the cue {} needs `color = true`", cue.name())));
        }
        Ok(Self { settings, ..self })
    }

    /// The same rule run by the interpreter, as an oracle.
    pub fn interpreted(&self) -> Self {
        let compiled = CompiledRule::interpreted(&self.program).expect("it was checked");
        Self { compiled: Arc::new(compiled), ..self.clone() }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn compiled(&self) -> &CompiledRule {
        &self.compiled
    }

    /// Segments an image that was read with this rule's `color` and `white`. It is an error if the
    /// rule fails on any edge.
    pub fn segment(&self, image: &Image) -> Result<Labels> {
        let graph = PixelGraph::new(image, &self.settings)?;
        let (mut merging, mut batches, mut memory) = BUFFERS.take();
        let mut rule = RuleState::new(&self.compiled, &graph, &mut memory);
        let labels = (rule.start(self.settings.scale).map_err(Stop::from)).and_then(|()| {
            merging.segment(&graph, &mut batches, &mut rule, self.settings.min_size)
        });
        if graph.pixels() <= MAX_KEPT_PIXELS {
            BUFFERS.set((merging, batches, memory));
        }
        labels.map_err(|stop| Error::Usage(stop.to_string()))
    }
}

fn read_header(text: &str) -> Result<Settings> {
    let comments = text.split("(*").skip(1).filter_map(|rest| rest.split("*)").next());
    let mut headers = comments.filter_map(|comment| comment.trim_start().strip_prefix(HEADER));
    let header = headers.next().unwrap_or_default();
    if headers.next().is_some() {
        return Err(Error::Usage(format!("more than one comment starts with `{HEADER}`")));
    }
    // Blank lines stand for all before the header, so that an error gives the file's line.
    let before = (header.as_ptr() as usize).wrapping_sub(text.as_ptr() as usize);
    let lines = text.get(..before).map_or(0, |before| before.matches('\n').count());
    toml::from_str(&("\n".repeat(lines) + header))
        .map_err(|cause| Error::Usage(format!("bad settings: {}", cause.to_string().trim_end())))
}

impl fmt::Display for MergeRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "(* {HEADER}")?;
        for line in toml::to_string(&self.settings).map_err(|_| fmt::Error)?.lines() {
            writeln!(f, "   {line}")?;
        }
        write!(f, "*)\n\n{}", self.program)
    }
}

impl fmt::Debug for MergeRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
