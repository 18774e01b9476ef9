//! Specs, run folders and checkpoints.
