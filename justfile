# List the recipes.
default:
    @just --list

# Everything that needs only Rust and Python.
test:
    cargo test --workspace

# The query runtime's own tests, natively. After a change there, it is far quicker than `just test`.
test-query *FILTER:
    cargo test --manifest-path query/Cargo.toml --locked --target-dir target/query {{ FILTER }}

# The tests that need public data, servers, Python packages or root. `.ci/run` installs what they use.
test-interop *FILTER:
    cargo test --workspace --lib --test e2e -- --ignored {{ FILTER }}

# Kills and freezes workers and coordinators in this many seeded jobs. MR_SEED=N repeats one.
test-chaos SEEDS="50":
    MR_SEEDS={{ SEEDS }} cargo test --workspace --test e2e -- --ignored chaos::many_seeds

# Breaks each rule of the scheduler, and checks that a test notices.
test-mutants:
    python3 tests/mutants.py

# Fuzzes each of our parsers and decoders, and `compiler`, or those named, for this long. Needs a C++ compiler.
fuzz SECONDS="600" *TARGETS:
    tests/fuzz/run {{ SECONDS }} {{ TARGETS }}

# The wheel, for glibc 2.17, the oldest that Rust supports. Needs `pip install maturin ziglang`.
wheel *FLAGS:
    maturin build --release --zig --compatibility manylinux2014 {{ FLAGS }}

# Installs the committed tree from git, from its archives and as a wheel, and uses each.
test-install:
    tests/install.sh

# Formatting and lints, for Rust and Python.
lint:
    cargo fmt --all --check
    cargo fmt --check --manifest-path tests/bench/rust/Cargo.toml
    cargo fmt --check --manifest-path guest-sdk/runtime/Cargo.toml
    cargo fmt --check --manifest-path query/Cargo.toml
    cargo clippy --workspace --all-targets -- -D warnings
    cargo clippy --manifest-path tests/bench/rust/Cargo.toml --target-dir target -- -D warnings
    PYO3_CONFIG_FILE={{ justfile_directory() }}/guest-sdk/runtime/pyo3.cfg cargo clippy --locked \
        --manifest-path guest-sdk/runtime/Cargo.toml --target wasm32-wasip2 --target-dir target -- -D warnings
    cargo clippy --manifest-path query/Cargo.toml --locked --target-dir target/query --all-targets -- -D warnings
    cd query && cargo clippy --locked --target wasm32-wasip2 --target-dir ../target/query -- -D warnings
    ruff check
    ruff format --check
    mypy

# The figures of docs/performance.md. Needs Python 3.11, Java 17 and 30 GB of disk.
bench *SECTIONS:
    cargo build --release
    python3 tests/bench/bench.py {{ SECTIONS }}

# The figures of docs/clusters.md.
bench-cluster:
    cargo bench --workspace --bench cluster
    cargo build --release
    python3 tests/bench/failover.py
