//! `--max-rejects` and `--max-defaulted`.

use std::str::FromStr;

/// How many of a batch's records may be of some bad kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Count(u64),
    Percent(f64),
}

impl Tolerance {
    /// A share of so few records says nothing about their producer.
    const ALWAYS_WITHIN_A_SHARE: u64 = 100;

    pub fn allows(self, bad: u64, all: u64) -> bool {
        match self {
            Self::Count(most) => bad <= most,
            Self::Percent(0.0) => bad == 0,
            Self::Percent(most) => bad <= Self::ALWAYS_WITHIN_A_SHARE || bad as f64 * 100.0 <= most * all as f64,
        }
    }
}

impl Default for Tolerance {
    fn default() -> Self {
        Self::Count(0)
    }
}

impl FromStr for Tolerance {
    type Err = String;

    fn from_str(value: &str) -> Result<Self, String> {
        let tolerance = match value.trim().strip_suffix('%') {
            Some(share) => share.parse().ok().filter(|share| (0.0..=100.0).contains(share)).map(Self::Percent),
            None => value.trim().parse().ok().map(Self::Count),
        };
        tolerance.ok_or_else(|| format!("`{value}` is not a count such as 500, nor a share from 0% to 100%"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_counts_only_past_a_hundred_records() {
        let allows = |limit: &str, bad, all| limit.parse::<Tolerance>().unwrap().allows(bad, all);
        assert!(allows("1%", 100, 100) && allows("1%", 101, 10_100) && !allows("1%", 101, 10_099));
        assert!(allows("100%", 500, 500) && !allows("0%", 1, 1000));
        assert!(allows("3", 3, 3) && !allows("3", 4, 1_000_000));
    }
}
