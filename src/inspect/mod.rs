//! What a run found, and why it works.
