//! Which columns of a columnar file have a value in each row, so that reading a wide, sparse one costs as its values
//! do, and not as its rows times its columns.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Default)]
pub struct Agenda {
    row: u64,
    /// The columns to look at in the next row.
    due: Vec<usize>,
    /// The others, each with the row at which it is due again.
    later: BinaryHeap<Reverse<(u64, usize)>>,
}

impl Agenda {
    pub fn new(columns: usize) -> Self {
        Self { due: (0..columns).collect(), ..Self::default() }
    }

    /// Visits the columns that may have a value in the next row. `visit` takes that row of the column, and any number
    /// of null rows after it, and says how many it took in all.
    #[inline]
    pub fn next_row<E>(&mut self, mut visit: impl FnMut(usize) -> Result<u64, E>) -> Result<(), E> {
        let was_due = self.due.len();
        while let Some(&Reverse((_, column))) = self.later.peek().filter(|next| next.0.0 == self.row) {
            self.later.pop();
            self.due.push(column);
        }
        if self.due.len() > was_due {
            // Fields keep the file's order, which compresses better as JSON.
            self.due.sort();
        }
        let mut kept = 0;
        for at in 0..self.due.len() {
            let column = self.due[at];
            match visit(column)? {
                ..=1 => (self.due[kept], kept) = (column, kept + 1),
                rows => self.later.push(Reverse((self.row + rows, column))),
            }
        }
        self.due.truncate(kept);
        self.row += 1;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_not_visited_in_the_rows_that_it_has_passed() {
        let (mut agenda, mut visits) = (Agenda::new(3), Vec::new());
        for row in 0..5 {
            let visit = |column| {
                visits.push((row, column));
                Ok::<_, ()>([3, 1, 1000][column])
            };
            agenda.next_row(visit).unwrap();
        }
        assert_eq!(visits, [(0, 0), (0, 1), (0, 2), (1, 1), (2, 1), (3, 0), (3, 1), (4, 1)]);
    }
}
