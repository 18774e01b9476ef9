//! Progress on standard error: a bar on a terminal, and plain lines elsewhere.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

/// The least time between two plain lines.
const LINE_INTERVAL: Duration = Duration::from_secs(2);
/// The bar's length, in its own units.
const STEPS: u64 = 1000;

/// The bar is cleared when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl Progress {
    pub fn new() -> Self {
        let wanted = tracing::enabled!(tracing::Level::INFO);
        let bar = if wanted { ProgressBar::new(STEPS) } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template("{bar:16} {wide_msg}");
        let bar = bar.with_style(style.expect("the template is valid"));
        Self { bar, last_line: Mutex::new(Instant::now()) }
    }

    pub fn update(&self, message: &str, done: usize, total: usize) {
        self.show(&format!("{done}/{total} {message}"), done as f64 / total as f64);
    }

    /// For work that has no count, of which `share` is done.
    pub fn update_share(&self, message: &str, share: f64) {
        self.show(&format!("{:.0}% {message}", 100.0 * share), share);
    }

    fn show(&self, line: &str, share: f64) {
        if !self.bar.is_hidden() {
            self.bar.set_position((share * STEPS as f64) as u64);
            self.bar.set_message(line.to_owned());
        } else if share < 1.0
            && let Ok(mut last_line) = self.last_line.try_lock()
            && last_line.elapsed() >= LINE_INTERVAL
        {
            *last_line = Instant::now();
            tracing::info!("{line}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
