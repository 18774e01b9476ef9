//! Confidence intervals.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// The level of every interval, as in the FH paper.
pub const CONFIDENCE: f64 = 0.99;

/// Half the width of Student's interval for the mean of `values`. It is NaN for fewer than two.
pub(super) fn margin(values: &[f64]) -> f64 {
    let count = values.len() as f64;
    StudentsT::new(0.0, 1.0, count - 1.0).map_or(f64::NAN, |t| {
        t.inverse_cdf((1.0 + CONFIDENCE) / 2.0) * values.std_dev() / count.sqrt()
    })
}

#[cfg(test)]
mod tests {
    use super::margin;

    #[test]
    fn the_margin_follows_the_table_of_t() {
        // The standard error is the root of a half, and t is 4.604 at four degrees of freedom.
        assert!((margin(&[1.0, 2.0, 3.0, 4.0, 5.0]) - 4.604 * 0.5f64.sqrt()).abs() < 1e-3);
        assert!((margin(&[0.0, 2.0]) - 63.657).abs() < 1e-3);
        assert!(margin(&[1.0]).is_nan());
    }
}
