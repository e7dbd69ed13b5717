//! Numbers in decimal text, read without passing through floating point.

/// The most significant digits that a double needs to be read back, and to be written exactly.
const SHORTEST_DOUBLE_DIGITS: usize = 17;
const EXACT_DOUBLE_DIGITS: usize = 767;

/// A number such as `-12.50e3`. Beyond JSON's grammar, it may have a plus sign and leading zeros.
#[derive(Clone, Copy, Debug)]
pub struct Number<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: Option<i32>,
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn split_digits(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (length > 0).then(|| text.split_at(length))
}

impl<'a> Number<'a> {
    #[inline]
    pub fn parse(text: &'a str) -> Option<Self> {
        let (negative, rest) = split_sign(text.as_bytes());
        let (whole, rest) = split_digits(rest)?;
        let (fraction, rest) = match rest {
            [b'.', rest @ ..] => split_digits(rest)?,
            _ => (&[][..], rest),
        };
        let exponent = match rest {
            [] => None,
            [b'e' | b'E', rest @ ..] => {
                let (negative, rest) = split_sign(rest);
                let (digits, []) = split_digits(rest)? else { return None };
                let add = |size: i32, digit: &u8| size.saturating_mul(10).saturating_add(i32::from(digit - b'0'));
                let size = digits.iter().fold(0, add);
                Some(if negative { -size } else { size })
            }
            _ => return None,
        };
        Some(Self { negative, whole, fraction, exponent })
    }

    pub fn is_written_as_integer(&self) -> bool {
        self.fraction.is_empty() && self.exponent.is_none()
    }

    /// The number times 10 to the power of `scale`, rounded down, and whether that is exact.
    pub fn floor(&self, scale: u8) -> Option<(i128, bool)> {
        let mut wanted = self.whole.len() as i64 + i64::from(self.exponent.unwrap_or(0)) + i64::from(scale);
        let (mut size, mut exact) = (0u128, true);
        for digit in self.whole.iter().chain(self.fraction) {
            if wanted > 0 {
                size = size.checked_mul(10)?.checked_add(u128::from(digit - b'0'))?;
                wanted -= 1;
            } else {
                exact &= *digit == b'0';
            }
        }
        if size != 0 {
            size = size.checked_mul(10u128.checked_pow(wanted.try_into().ok()?)?)?;
        }
        let size = i128::try_from(size).ok()?;
        Some((if self.negative { -size - i128::from(!exact) } else { size }, exact))
    }

    /// The number times 10 to the power of `scale`, if that is a whole number.
    pub fn exactly(&self, scale: u8) -> Option<i128> {
        self.floor(scale).and_then(|(value, exact)| exact.then_some(value))
    }

    /// Whether `nearest`, the closest floating-point value, may stand for this number: it neither overflowed nor
    /// vanished, and it equals a number that is written as an integer.
    #[inline]
    pub fn survives_as(&self, nearest: f64) -> bool {
        if nearest == 0.0 {
            return self.whole.iter().chain(self.fraction).all(|digit| *digit == b'0');
        }
        if !self.is_written_as_integer() || self.whole.len() <= 7 || !nearest.is_finite() {
            return nearest.is_finite();
        }
        match self.exactly(0) {
            Some(integer) if integer < i128::MAX => integer == nearest as i128,
            _ => self.whole.ends_with(format!("{:.0}", nearest.abs()).as_bytes()),
        }
    }

    /// Whether its length alone shows that it [is exact](Self::is_exact_as) as a double.
    #[inline]
    pub fn is_short(&self) -> bool {
        let has_fraction = self.fraction.last().is_some_and(|digit| *digit != b'0');
        let most = if has_fraction { SHORTEST_DOUBLE_DIGITS } else { f64::DIGITS as usize };
        self.exponent.is_none() && self.whole.len() + self.fraction.len() <= most
    }

    /// Whether `nearest`, the closest double, stands for this number with no digit lost.
    pub fn is_exact_as(&self, nearest: f64) -> bool {
        let is_other_integer = self.exponent.is_none() && self.exactly(0).is_some_and(|whole| whole != nearest as i128);
        self.survives_as(nearest) && !self.is_finer_than(nearest) && !is_other_integer
    }

    /// Whether this has digits that no printing of `nearest`, the closest double, would give.
    pub fn is_finer_than(&self, nearest: f64) -> bool {
        let digits = || self.whole.iter().chain(self.fraction).skip_while(|digit| **digit == b'0');
        let length = digits().zip(1..).filter(|(digit, _)| **digit != b'0').last().map_or(0, |(_, length)| length);
        let is_printing = || {
            let printed = format!("{:.*e}", length - 1, nearest.abs());
            printed.as_bytes().iter().filter(|byte| **byte != b'.').take(length).eq(digits().take(length))
        };
        length > EXACT_DOUBLE_DIGITS || (length > SHORTEST_DOUBLE_DIGITS && !is_printing())
    }
}

/// How a float that is no number is spelled, in JSON that is not strict and in Hive.
pub fn is_not_finite(text: &str) -> bool {
    matches!(text, "NaN" | "Infinity" | "-Infinity")
}

/// A decimal from its two's complement.
pub fn unscaled(big_endian: &[u8]) -> i128 {
    let sign = big_endian.first().map_or(0, |first| i128::from(first.cast_signed() >> 7));
    big_endian.iter().fold(sign, |number, byte| number << 8 | i128::from(*byte))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn scales_without_rounding_up() {
        let floor = |text, scale| Number::parse(text).and_then(|number| number.floor(scale));
        assert_eq!(floor("12345678901234567.89", 2), Some((1234567890123456789, true)));
        assert_eq!(floor("2.59", 1), Some((25, false)));
        assert_eq!(floor("-2.51", 1), Some((-26, false)));
        assert_eq!(floor("0e99999999999", 0), Some((0, true)));
        assert_eq!(floor("1e-99999999999", 0), Some((0, false)));
        for text in ["1e39", "1e99999999999", "", "-", "1.", ".5", "1e", "1 ", "0x1", "NaN"] {
            assert_eq!(floor(text, 0), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn every_spelling_of_a_decimal_is_that_decimal(unscaled: i64, scale in 0..18u8, zeros in 0..50usize) {
            let text = format!("{unscaled}{}e-{}", "0".repeat(zeros), usize::from(scale) + zeros);
            prop_assert_eq!(Number::parse(&text).unwrap().exactly(scale), Some(unscaled.into()));
        }

        #[test]
        fn dropped_digits_round_down(unscaled: i64, dropped in 0..25u32) {
            let (unscaled, divisor) = (i128::from(unscaled), 10i128.pow(dropped));
            let floor = Number::parse(&format!("{unscaled}e-{dropped}")).unwrap().floor(0);
            prop_assert_eq!(floor, Some((unscaled.div_euclid(divisor), unscaled % divisor == 0)));
        }

        #[test]
        fn an_integer_survives_only_as_itself(bits: i64, shift in 0..64u32) {
            let integer = bits >> shift;
            let survives = Number::parse(&integer.to_string()).unwrap().survives_as(integer as f64);
            prop_assert_eq!(survives, integer as f64 as i128 == integer.into());
        }

        #[test]
        fn a_short_number_is_exact(text in r"-?[0-9]{1,17}(\.[0-9]{0,5}[01])?") {
            let number = Number::parse(&text).unwrap();
            prop_assert!(!number.is_short() || number.is_exact_as(text.parse().unwrap()));
        }

        #[test]
        fn no_printing_of_a_double_is_finer_than_it(double in proptest::num::f64::NORMAL, digits in 17..60usize) {
            for text in [format!("{double:e}"), format!("{double:.digits$e}")] {
                let number = Number::parse(&text).unwrap();
                prop_assert!(number.survives_as(double) && !number.is_finer_than(double), "{text}");
            }
        }
    }
}
