//! `--cache`: keeping the results of tasks, and finding them again by all that a task can see.
//!
//! | File | Job |
//! |---|---|
//! | `folder` | Entries on disk: publishing, reading and evicting them |
//! | `content` | The hashes of files, remembered by their time stamps |
//! | `keys` | What goes into a task's key |
//! | `entry` | One task's result in an entry |
//! | `sections` | The hash of each reducer's input |
//! | `evidence` | What each split has shown of its types |
//! | `explain` | Why a task was not found |
//! | `tasks` | One job's lookups and results, step by step |

mod content;
mod entry;
mod evidence;
mod explain;
mod folder;
mod keys;
mod sections;
mod tasks;

pub use evidence::KeptEvidence;
pub use tasks::{Cache, CachedJob, Found, Question};

use std::sync::Mutex;

/// `work` on each of `items`, on every core.
fn in_parallel<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let mut results: Vec<_> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.into_iter().zip(&mut results));
    let next = || queue.lock().expect("nothing panics while it is held").next();
    let drain = || std::iter::from_fn(next).for_each(|(item, result)| *result = Some(work(item)));
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // If no thread can be had, this one does the work.
            let _ = std::thread::Builder::new().spawn_scoped(scope, drain);
        }
        drain();
    });
    results.into_iter().flatten().collect()
}
