//! The ADATE search over programs.
