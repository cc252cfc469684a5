//! The fuzz targets, which `just fuzz` runs. Each is in `fuzz.rs` of the module that it tests.
//!
//! A target may refuse its bytes. It must not panic, hang or swell, and what it accepts must be sound.

use crate::{input, output, protocol, sandbox, shuffle};

struct Target {
    name: &'static str,
    run: fn(&[u8]),
    /// Where the fuzzer starts.
    seeds: fn() -> Vec<Vec<u8>>,
}

const TARGETS: [Target; 10] = [
    Target { name: "csv", run: input::fuzz::csv, seeds: input::fuzz::csv_seeds },
    Target { name: "jsonl", run: input::fuzz::jsonl, seeds: input::fuzz::jsonl_seeds },
    Target { name: "parquet", run: input::fuzz::parquet, seeds: output::fuzz::parquet_files },
    Target { name: "xlsx", run: input::fuzz::xlsx, seeds: input::fuzz::xlsx_seeds },
    Target { name: "arrow", run: input::fuzz::arrow, seeds: input::fuzz::arrow_seeds },
    Target { name: "blocks", run: shuffle::fuzz::blocks, seeds: shuffle::fuzz::seeds },
    Target { name: "frames", run: protocol::fuzz::frames, seeds: protocol::fuzz::seeds },
    Target { name: "batches", run: output::fuzz::batches, seeds: noise },
    Target { name: "arrays", run: output::fuzz::arrays, seeds: noise },
    Target { name: "plans", run: sandbox::fuzz::plans, seeds: noise },
];

/// For a target that takes its bytes as a series of choices.
fn noise() -> Vec<Vec<u8>> {
    let seed = |number: u8| {
        let mut bytes = vec![0; 256];
        blake3::Hasher::new().update(&[number]).finalize_xof().fill(&mut bytes);
        bytes
    };
    (0..16).map(seed).collect()
}

#[cfg(fuzzing)]
mod libfuzzer {
    use super::{TARGETS, Target};
    use std::path::PathBuf;
    use std::sync::OnceLock;

    static CHOSEN: OnceLock<&Target> = OnceLock::new();

    /// `MR_FUZZ` is the folder of the corpus, which has the name of its target.
    fn start() {
        let corpus = PathBuf::from(std::env::var_os("MR_FUZZ").expect("MR_FUZZ is set"));
        let target = TARGETS.iter().find(|it| corpus.ends_with(it.name)).expect("a target's name");
        for (number, seed) in (target.seeds)().iter().enumerate() {
            std::fs::write(corpus.join(format!("seed-{number}")), seed).expect("a corpus folder");
        }
        // libfuzzer-sys aborts at any panic, even one of a Parquet decoder that the reader catches.
        // Without its hook, it still aborts at those that leave the target.
        drop(std::panic::take_hook());
        CHOSEN.get_or_init(|| target);
    }

    libfuzzer_sys::fuzz_target!(init: start(), |bytes: &[u8]| {
        (CHOSEN.get().expect("started").run)(bytes)
    });
}

#[test]
fn each_target_passes_on_its_seeds_and_on_damaged_copies() {
    let mut rng = fastrand::Rng::with_seed(1);
    for Target { name, run, seeds } in TARGETS {
        println!("{name}");
        for mut bytes in seeds() {
            for _ in 0..8 {
                run(&bytes);
                let at = rng.usize(..bytes.len());
                bytes[at] = rng.u8(..);
            }
        }
    }
}
