//! Estimates of a table's size, for an app that plans.

#[derive(Clone, Debug)]
pub struct TableStatistics {
    pub rows: u64,
    pub stored_bytes: u64,
    pub columns: Vec<ColumnStatistics>,
}

#[derive(Clone, Debug, Default)]
pub struct ColumnStatistics {
    /// Of a value in a typed batch, on average.
    pub bytes: f32,
    /// The least and the greatest number. A date counts days since 1970, and a timestamp its ticks.
    pub range: Option<(f64, f64)>,
}

impl TableStatistics {
    pub fn of_nothing(columns: usize) -> TableStatistics {
        TableStatistics {
            rows: 0,
            stored_bytes: 0,
            columns: vec![ColumnStatistics::default(); columns],
        }
    }

    /// Adds further rows of the same columns.
    pub fn add(&mut self, more: &TableStatistics) {
        self.rows = self.rows.saturating_add(more.rows);
        self.stored_bytes += more.stored_bytes;
        let share = more.rows as f32 / self.rows.max(1) as f32;
        for (all, more) in self.columns.iter_mut().zip(&more.columns) {
            all.bytes += (more.bytes - all.bytes) * share;
            let both = all.range.zip(more.range).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
            all.range = both.or(all.range).or(more.range);
        }
    }
}
