//! Where the search meets a domain: merge rules on images, and functions from examples.
