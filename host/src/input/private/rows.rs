//! A piece's rows, as the app may see them. The data set's `where` has been applied below.

use super::conceal::{conceal, log_for_owner};
use super::mask::{Mask, View, resolve};
use super::prune::Pruner;
use crate::input::locate::{MapInput, add_file_and_line};
use crate::input::rows::RowReader;
use crate::job::{Batch, ColumnSpec, Fault, Field, Found, Ids, Piece, Policy, Records, Result};

/// A piece numbers its rows from its start times this, which leaves room for all that it can hold.
const IDS_PER_BYTE: u64 = 1 << 22;

const WITHHELD: &str =
    "has malformed rows, which are withheld since no cell of theirs holds the value of `where`";

pub struct ShownRows<'a> {
    rows: RowReader<'a>,
    input: MapInput<'a>,
    piece: &'a Piece,
    policy: &'a Policy,
    /// One for each of the app's fields.
    views: Vec<View<'a>>,
    /// For each of them, whether a row that was shown had a value there.
    seen: Vec<bool>,
    /// Rows are numbered as they are shown: their offsets would tell the length of what is not.
    next_id: u64,
    has_logged: bool,
}

impl<'a> ShownRows<'a> {
    /// `None` if the file is empty. An error of this, or of `next`, is yet to be concealed.
    pub fn open(
        input: MapInput<'a>,
        piece: &'a Piece,
        fields: &[ColumnSpec],
        policy: &'a Policy,
    ) -> Result<Option<Self>> {
        if input.split.guesses {
            return Err(Fault::engine("a guess may take the inside of a hidden cell for rows"));
        }
        // A hidden field is not even parsed. It is null in JSON, as one that no row has would be.
        let to_read = |field: &ColumnSpec| match resolve(policy, &field.name) {
            (_, View::Hidden) => (ColumnSpec::new("", field.kind), View::Hidden),
            (name, View::Whole) => (ColumnSpec { name: name.into(), ..field.clone() }, View::Whole),
            (name, part) => (ColumnSpec::new(name, field.kind), part),
        };
        let (read, views): (Vec<_>, _) = fields.iter().map(to_read).unzip();
        let Some(rows) = RowReader::open(input, piece, &read)? else { return Ok(None) };
        let seen = vec![!policy.is_json; fields.len()];
        let next_id = piece.start.saturating_mul(IDS_PER_BYTE);
        Ok(Some(ShownRows { rows, input, piece, policy, views, seen, next_id, has_logged: false }))
    }

    pub fn next(&mut self) -> Result<Option<Found>> {
        Ok(self.rows.next()?.map(|found| match found {
            Found::Batch(batch) => Found::Batch(self.show(batch)),
            Found::Bad { id, fault } => {
                // Finding a row's line takes a pass over the file, so only the first is logged.
                if !std::mem::replace(&mut self.has_logged, true) {
                    self.log_row(id, &fault);
                }
                Found::Bad { id: self.number(1).start, fault: conceal(self.policy, fault, "row") }
            }
            Found::Nothing => Found::Nothing,
        }))
    }

    fn show(&mut self, mut batch: Batch) -> Batch {
        let count = batch.count();
        // Typed rows come only if every field is shown whole.
        if let Records::Rows(fields) = &mut batch.records {
            for ((field, view), seen) in fields.iter_mut().zip(&self.views).zip(&mut self.seen) {
                match view {
                    View::Whole => {}
                    View::Part(mask) => *field = pruned(field, mask),
                    View::Hidden => {
                        *field = Field::default();
                        (0..count).for_each(|_| field.push(None));
                    }
                }
                *seen |= field.nulls.len() < count;
            }
        } else {
            self.seen.fill(true);
        }
        let origin = batch.origin.as_mut().expect("a reader of rows says where they are from");
        origin.ids = Ids::Listed(self.number(count).collect());
        batch
    }

    fn number(&mut self, count: usize) -> std::ops::Range<u64> {
        let first = self.next_id;
        self.next_id += count as u64;
        first..self.next_id
    }

    fn log_row(&self, id: u64, fault: &Fault) {
        if tracing::enabled!(tracing::Level::WARN) {
            let mut fault = fault.clone();
            fault.record_id = Some(id);
            let fault = add_file_and_line(fault, self.input.files, self.piece, self.input.options);
            log_for_owner(&fault, Some(&self.piece.file));
        }
    }

    /// Marks the app's fields that some row so far has had.
    pub fn mark_seen(&self, seen: &mut [bool]) {
        seen.iter_mut().zip(&self.seen).for_each(|(seen, own)| *seen |= own);
    }

    /// What the operator should know of the file: that rows were withheld, or why it may have been
    /// misread. The log has the details.
    pub fn warnings(&self) -> Vec<String> {
        let withheld = self.rows.withheld.as_ref().map(|(id, fault)| {
            self.log_row(*id, fault);
            WITHHELD
        });
        let doubt = self.rows.doubt().map(|(line, doubt)| {
            let mut fault = Fault::input(format!("it {doubt}")).in_file(&self.piece.file.name);
            fault.line = line;
            log_for_owner(&fault, Some(&self.piece.file));
            if line.is_some() { format!("has a row that {doubt}") } else { doubt.into() }
        });
        let all = withheld.into_iter().chain(doubt.as_deref());
        all.map(|does| self.policy.file_warning(does)).collect()
    }

    /// Whether the file lists a field that is shown, beside those that were asked for.
    pub fn has_more(&self) -> bool {
        let mask = Mask::of(self.policy);
        self.rows.other_columns.iter().any(|name| !matches!(mask.view(name), View::Hidden))
    }

    pub fn bytes_read(&self) -> u64 {
        self.rows.bytes_read(self.piece)
    }
}

fn pruned(field: &Field, mask: &Mask) -> Field {
    let (mut shown, mut pruner, cells) = (Field::default(), Pruner::default(), field.view());
    for row in 0..cells.values.len() {
        pruner.out.clear();
        let kept = cells.get(row).and_then(|cell| pruner.cell(cell, mask));
        shown.push(kept.map(|()| &pruner.out[..]));
    }
    shown
}
