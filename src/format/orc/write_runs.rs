//! Writes bytes and integers in the first version of ORC's run-length encoding.

const SHORTEST_RUN: usize = 3;
const LONGEST_RUN: usize = 130;
const MOST_LITERALS: usize = 128;

#[inline]
pub fn varint(mut number: u128, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
pub fn signed_varint(number: i128, out: &mut Vec<u8>) {
    varint(((number << 1) ^ (number >> 127)).cast_unsigned(), out);
}

pub fn bytes(values: impl Iterator<Item = u8>, out: &mut Vec<u8>) {
    runs(values, |first, second| (first == second).then_some([]), |byte, out| out.push(byte), out);
}

/// `length` bits, of which those at `ones` are set.
pub fn bits(length: usize, ones: impl Iterator<Item = usize>, out: &mut Vec<u8>) {
    let mut bitmap = vec![0; length.div_ceil(8)];
    ones.for_each(|index| bitmap[index / 8] |= 0x80 >> (index % 8));
    bytes(bitmap.into_iter(), out);
}

pub fn signed(values: impl Iterator<Item = i64>, out: &mut Vec<u8>) {
    runs(values, small_step, |number, out| signed_varint(number.into(), out), out);
}

pub fn unsigned(values: impl Iterator<Item = i64>, out: &mut Vec<u8>) {
    runs(values, small_step, |number, out| varint(number.cast_unsigned().into(), out), out);
}

fn small_step(first: i64, second: i64) -> Option<[u8; 1]> {
    i8::try_from(second.checked_sub(first)?).ok().map(i8::to_le_bytes)
}

/// `step` gives what the header of a run says about two neighbours, if they can be in one.
fn runs<T: Copy, const N: usize>(
    mut values: impl Iterator<Item = T>,
    step: impl Fn(T, T) -> Option<[u8; N]>,
    write: impl Fn(T, &mut Vec<u8>),
    out: &mut Vec<u8>,
) {
    let run_at_start = |values: &[T]| {
        let common = step(*values.first()?, *values.get(1)?)?;
        let pairs = values.windows(2).take(LONGEST_RUN - 1);
        let length = 1 + pairs.take_while(|pair| step(pair[0], pair[1]) == Some(common)).count();
        (length >= SHORTEST_RUN).then_some((length, common))
    };
    loop {
        let batch: Vec<T> = values.by_ref().take(32 * LONGEST_RUN).collect();
        if batch.is_empty() {
            return;
        }
        let mut rest = &batch[..];
        while !rest.is_empty() {
            if let Some((length, common)) = run_at_start(rest) {
                out.push((length - SHORTEST_RUN) as u8);
                out.extend(common);
                write(rest[0], out);
                rest = &rest[length..];
            } else {
                let most = rest.len().min(MOST_LITERALS);
                let length = (1..most).find(|&start| run_at_start(&rest[start..]).is_some()).unwrap_or(most);
                out.push((length as u8).wrapping_neg());
                rest[..length].iter().for_each(|value| write(*value, out));
                rest = &rest[length..];
            }
        }
    }
}
