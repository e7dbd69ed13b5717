//! Prefix codes of limited length, as deflate spells them.

/// The bits of a symbol, lowest first. A symbol that never occurs has none.
#[derive(Clone, Copy, Default)]
pub struct Code {
    pub bits: u32,
    pub length: u32,
}

/// A complete code of at least two symbols, since not every reader takes less.
pub fn codes<const N: usize>(counts: &[u32; N], longest: u8) -> [Code; N] {
    let mut counts = *counts;
    let used = counts.iter().filter(|count| **count > 0).count();
    counts.iter_mut().filter(|count| **count == 0).take(2usize.saturating_sub(used)).for_each(|count| *count = 1);
    // Raising the rarest symbols flattens the tree, in the end to one of equal depths.
    let mut floor = 1;
    loop {
        let lengths = depths(&counts.map(|count| if count == 0 { 0 } else { count.max(floor) }));
        if lengths.iter().all(|length| *length <= longest) {
            return canonical(lengths);
        }
        floor *= 4;
    }
}

/// The depth of each symbol in Huffman's tree.
fn depths<const N: usize>(counts: &[u32; N]) -> [u8; N] {
    let mut leaves: Vec<_> = (0..N).filter(|&symbol| counts[symbol] > 0).collect();
    leaves.sort_unstable_by_key(|&symbol| counts[symbol]);
    // Leaves come first, then inner nodes. Both are in order of weight.
    let mut weights: Vec<_> = leaves.iter().map(|&symbol| u64::from(counts[symbol])).collect();
    let mut parents = vec![0; 2 * leaves.len() - 1];
    let (mut leaf, mut inner) = (0, leaves.len());
    for parent in leaves.len()..parents.len() {
        let mut weight = 0;
        for _ in 0..2 {
            let takes_leaf = leaf < leaves.len() && (inner == parent || weights[leaf] <= weights[inner]);
            let lightest = if takes_leaf { &mut leaf } else { &mut inner };
            (parents[*lightest], weight) = (parent, weight + weights[*lightest]);
            *lightest += 1;
        }
        weights.push(weight);
    }
    let mut depth_of_node = vec![0; parents.len()];
    (0..parents.len() - 1).rev().for_each(|node| depth_of_node[node] = depth_of_node[parents[node]] + 1);
    let mut depths = [0; N];
    leaves.into_iter().zip(depth_of_node).for_each(|(symbol, depth)| depths[symbol] = depth);
    depths
}

fn canonical<const N: usize>(lengths: [u8; N]) -> [Code; N] {
    let mut symbols: Vec<_> = (0..N).filter(|&symbol| lengths[symbol] > 0).collect();
    symbols.sort_by_key(|&symbol| lengths[symbol]);
    let (mut codes, mut next) = ([Code::default(); N], 0u32);
    for symbol in symbols {
        codes[symbol] = Code { bits: (next as u16).reverse_bits().into(), length: lengths[symbol].into() };
        next += 1 << (16 - lengths[symbol]);
    }
    codes
}
