//! Segmenters by name or file.
