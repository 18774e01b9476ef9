//! Stopping a run from outside.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::{consts, flag};

use crate::{Error, Result};

/// `mpirun` passes SIGUSR1 on to the ranks, and does not kill them soon after.
const SIGNALS: &[i32] = &[
    consts::SIGINT,
    consts::SIGTERM,
    #[cfg(unix)]
    consts::SIGUSR1,
];

/// A request to stop, shared by its clones.
#[derive(Clone, Debug, Default)]
pub struct Interrupt {
    raised: Arc<AtomicBool>,
    /// While there is nothing to save, a signal ends the process as it usually would.
    is_fatal: Arc<AtomicBool>,
}

impl Interrupt {
    /// One that Ctrl-C, SIGTERM and SIGUSR1 raise, once a run has something to save.
    pub fn on_signals() -> Result<Self> {
        let interrupt = Self { is_fatal: Arc::new(true.into()), ..Self::default() };
        for &signal in SIGNALS {
            flag::register_conditional_default(signal, interrupt.is_fatal.clone())
                .and_then(|_| flag::register(signal, interrupt.raised.clone()))
                .map_err(|cause| Error::Other(format!("cannot handle signals: {cause}")))?;
        }
        Ok(interrupt)
    }

    pub fn raise(&self) {
        self.raised.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_raised(&self) -> bool {
        self.raised.load(Ordering::Relaxed)
    }

    /// From now on, a signal only raises this.
    pub(super) fn catch_signals(&self) {
        self.is_fatal.store(false, Ordering::SeqCst);
    }
}
