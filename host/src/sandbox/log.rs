//! What an app prints. A panic's message arrives only this way.

use crate::job::limits::{LOG_BYTES_PER_TASK, MESSAGE_BYTES};
use memchr::{memmem, memrchr};
use std::collections::VecDeque;

const PANIC: &str = "panicked at ";
const NO_MEMORY: &str = "memory allocation of ";
const HALF: usize = LOG_BYTES_PER_TASK / 2;

/// The start and the end of all that was printed, and apart from them the last panic.
#[derive(Clone, Default)]
pub struct Log {
    head: Vec<u8>,
    /// The bytes between `head` and `tail`.
    dropped: u64,
    tail: VecDeque<u8>,
    /// From the last [`PANIC`] on, and how many bytes were printed before it.
    panic: Option<(Vec<u8>, u64)>,
    /// The last thing printed was the Rust allocator giving up.
    pub out_of_memory: bool,
}

impl Log {
    pub fn write(&mut self, bytes: &[u8]) {
        let before = (self.head.len() + self.tail.len()) as u64 + self.dropped;
        let later = append(&mut self.head, bytes, HALF);
        let excess = (self.tail.len() + later.len()).saturating_sub(HALF);
        let pushed_out = self.tail.drain(..excess.min(self.tail.len())).len();
        self.tail.extend(&later[excess - pushed_out..]);
        self.dropped += excess as u64;

        self.out_of_memory |= bytes.starts_with(NO_MEMORY.as_bytes());
        let mut rest = bytes;
        if let Some(at) = memmem::find(bytes, PANIC.as_bytes()) {
            self.panic = Some((Vec::new(), before + at as u64));
            rest = &bytes[at + PANIC.len()..];
        }
        if let Some((message, _)) = &mut self.panic {
            append(message, rest, MESSAGE_BYTES);
        }
    }

    /// The place and the message of the panic that ended the app, which then leave the log.
    pub fn take_panic(&mut self) -> Option<(String, String)> {
        let (text, before) = self.panic.take()?;
        let line_start = |bytes: &[u8], at: u64| memrchr(b'\n', &bytes[..at as usize]).unwrap_or(0);
        match before.checked_sub(self.head.len() as u64).filter(|&past| past > 0) {
            Some(past) => {
                let end =
                    line_start(self.tail.make_contiguous(), past.saturating_sub(self.dropped));
                self.tail.truncate(end);
            }
            None => {
                self.head.truncate(line_start(&self.head, before));
                (self.dropped, self.tail) = Default::default();
            }
        }
        let text = String::from_utf8_lossy(&text);
        let (place, message) = text.split_once(":\n").unwrap_or(("", &text));
        let message = message.split("\nnote: run with `RUST_BACKTRACE").next().unwrap_or(message);
        Some((place.to_owned(), message.trim_end().to_owned()))
    }

    pub fn into_text(mut self) -> String {
        if self.dropped > 0 {
            self.head.extend(format!("\n({} more bytes not shown)\n", self.dropped).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).trim_end().to_owned()
    }
}

/// Gives the bytes that did not fit.
fn append<'a>(to: &mut Vec<u8>, bytes: &'a [u8], limit: usize) -> &'a [u8] {
    let (fits, rest) = bytes.split_at(bytes.len().min(limit - to.len()));
    to.extend_from_slice(fits);
    rest
}

#[test]
fn a_long_log_keeps_its_start_and_what_came_just_before_the_panic() {
    let mut log = Log::default();
    (0..100_000).for_each(|number| log.write(format!("line {number}\n").as_bytes()));
    log.write(b"thread 'main' panicked at src/lib.rs:1:2:\nboom\n");
    assert_eq!(log.take_panic(), Some(("src/lib.rs:1:2".into(), "boom".into())));
    let text = log.into_text();
    assert!(text.starts_with("line 0\n") && text.ends_with("\nline 99999"), "{text}");
    assert!(text.len() < LOG_BYTES_PER_TASK + 100);
}
