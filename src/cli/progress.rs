//! Progress on standard error: a bar on a terminal, and plain lines elsewhere.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

/// The least time between two plain lines.
const LINE_INTERVAL: Duration = Duration::from_secs(2);

/// The bar is cleared when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl Progress {
    pub fn new() -> Self {
        let wanted = tracing::enabled!(tracing::Level::INFO);
        let bar = if wanted { ProgressBar::no_length() } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {wide_msg}");
        let bar = bar.with_style(style.expect("the template is valid"));
        Self { bar, last_line: Mutex::new(Instant::now()) }
    }

    pub fn update(&self, message: &str, done: usize, total: usize) {
        if !self.bar.is_hidden() {
            self.bar.update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            });
            self.bar.set_message(message.to_owned());
        } else if done < total
            && let Ok(mut last_line) = self.last_line.try_lock()
            && last_line.elapsed() >= LINE_INTERVAL
        {
            *last_line = Instant::now();
            tracing::info!("{done}/{total} {message}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
