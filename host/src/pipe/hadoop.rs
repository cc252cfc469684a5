//! Keeping counters within Hadoop's limits. It fails a job that has too many, and cuts a long name
//! short, which would add up counters that differ only at the end.

use crate::job::limits::{HADOOP_COUNTER_NAME, HADOOP_COUNTERS, HADOOP_OWN_COUNTERS};
use std::env;
use twox_hash::XxHash3_64;

pub struct CounterLimits {
    pub count: usize,
    name: usize,
}

impl CounterLimits {
    /// Hadoop Streaming puts a job's settings in its tasks' environment. Elsewhere nothing is limited.
    pub fn from_env() -> CounterLimits {
        let signs = ["mapreduce_job_id", "mapreduce_task_id", "mapreduce_map_input_file"];
        if signs.iter().all(|name| env::var_os(name).is_none()) {
            return CounterLimits { count: usize::MAX, name: usize::MAX };
        }
        let setting =
            |name, usual| env::var(name).ok().and_then(|it| it.parse().ok()).unwrap_or(usual);
        let count: usize = setting("mapreduce_job_counters_max", HADOOP_COUNTERS);
        CounterLimits {
            // Half for the maps and half for the reduces, which may use other names.
            count: count.saturating_sub(HADOOP_OWN_COUNTERS) / 2,
            name: setting("mapreduce_job_counters_counter_name_max", HADOOP_COUNTER_NAME),
        }
    }

    /// `name` is ASCII. One that is too long keeps its start, and ends in a hash of the whole.
    pub fn shorten(&self, name: String) -> String {
        if name.len() <= self.name {
            return name;
        }
        let hash = format!("~{:08x}", XxHash3_64::oneshot(name.as_bytes()) as u32);
        format!("{}{hash}", &name[..self.name.saturating_sub(hash.len())])
    }
}
