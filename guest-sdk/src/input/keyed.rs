//! One pair for each row, with a field as its key.

use super::{Input, Records, Rows};
use crate::flow::Source;
use crate::{Data, Mapped, NullableText, Out, Result, Row, Setup};

impl Input<Rows> {
    /// Emits a pair for each row: the text of the field with this number, and what `value` makes of
    /// the row. It is quicker than a [`map`](Input::map) that does the same.
    ///
    /// ```
    /// use mr_guest::input;
    ///
    /// let amounts = input::rows(["city", "amount"]).keyed_by(0, |row| row.decimal(1, None));
    /// let totals = amounts.sum_by_key();
    /// ```
    pub fn keyed_by<V: Data>(
        self,
        field: usize,
        value: impl Fn(&Row) -> Result<V> + 'static,
    ) -> Mapped<NullableText, V> {
        let source = Source::Input(self.records.source(self.name));
        Mapped::new(source, Setup::new(|| Ok(())), move |(), out| {
            self.records.each_batch(out, |row, out| emit_batch(row, field, &value, out))
        })
    }
}

fn emit_batch<V: Data>(
    row: &mut Row,
    field: usize,
    value: &impl Fn(&Row) -> Result<V>,
    out: &mut Out<NullableText, V>,
) -> Result {
    let (keys, mut next) = (row.text_column(field), 0);
    while next < row.batch_len() {
        if let Some((data, bounds)) = &keys {
            next = out.emit_column(
                (data, bounds),
                next,
                #[inline(always)]
                |index| {
                    // SAFETY: the index is that of a key, and the batch has a row for each.
                    unsafe { row.move_to(index) };
                    value(row).ok()
                },
            );
        }
        if next < row.batch_len() {
            // SAFETY: it is below the length.
            let emitted = unsafe { row.seek(next) }.and_then(|()| value(row));
            emitted.map(|value| out.emit(row.get(field), value)).or_else(|it| it.reject(next))?;
            next += 1;
        }
    }
    Ok(())
}
