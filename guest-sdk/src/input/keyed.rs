//! One pair for each row, with a field as its key.

use super::{Input, Rows};
use crate::out::KeyCache;
use crate::{Data, Mapped, NullableText, Out, Result, Row, Setup};

impl Input<Rows> {
    /// Emits a pair for each row: the text of the field with this number, and what `value` makes of
    /// the row. It is quicker than a [`map`](Input::map) that does the same. The rows are
    /// [`typed`](Input::typed).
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
        let mut input = self.typed();
        Mapped::new(input.source(), Setup::new(|| Ok(KeyCache::new())), move |keys, out| {
            let mut batches = 0;
            input.records.each_batch(out, |row, out| {
                batches += 1;
                let typed = row.typed_column(field).filter(|_| out.is_combining());
                match typed.and_then(|column| column.codes(batches)) {
                    Some(codes) => {
                        emit_by_codes(row, (field, &codes[..row.batch_len()]), keys, &value, out)
                    }
                    None => emit_by_text(row, field, &value, out),
                }
            })
        })
    }
}

/// Keys that repeat are printed once.
fn emit_by_codes<V: Data>(
    row: &mut Row,
    (field, codes): (usize, &[u64]),
    keys: &mut KeyCache,
    value: &impl Fn(&Row) -> Result<V>,
    out: &mut Out<NullableText, V>,
) -> Result {
    let mut next = 0;
    while next < codes.len() {
        next = out.emit_known(
            (codes, keys),
            next,
            #[inline(always)]
            |index| {
                // SAFETY: the index is that of a code, and the batch has a row for each.
                unsafe { row.move_to(index) };
                value(row).ok()
            },
        );
        if let Some(&code) = codes.get(next) {
            // SAFETY: as above.
            unsafe { row.move_to(next) };
            let column = row.typed_column(field).expect("it gave the codes");
            let key = keys.text(code, |text| _ = column.print(next, text));
            value(row).map(|value| out.emit(key, value)).or_else(|it| it.reject(next))?;
            next += 1;
        }
    }
    Ok(())
}

fn emit_by_text<V: Data>(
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
