#!/usr/bin/env bash
# Installs the committed tree in three ways, removes the source, and uses each `mr` as a newcomer
# would. Needs on PATH just, maturin, and a python3 that has `ziglang`.
# Every build shares $CARGO_TARGET_DIR.
# If $MR_CACHE_DIR is set, its runtimes are deleted and built again, which reuses their dependencies.
set -euo pipefail

root=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target/install}
work=$(mktemp -d)
name=mr-install-$$
checkout=$work/$name
export MR_CACHE_DIR=${MR_CACHE_DIR:-$work/cache}

# `cargo install --git` keeps a checkout of its own.
remove_sources() {
    rm -rf "$checkout" "$work/archives" "${CARGO_HOME:-$HOME/.cargo}"/git/{db,checkouts}/"$name"-*
}
trap 'remove_sources; rm -rf "$work"' EXIT

# The subject is packaging, so `mr` itself, which each way compiles again, goes unoptimised.
quick=(--config 'profile.release.package.mr-engine.opt-level=0')

git clone --quiet "$root" "$checkout"
cd "$work"

echo "== as the README says"
(
    cd "$checkout"
    export CARGO_INSTALL_ROOT=$work/readme PATH=$work/readme/bin:$PATH
    sed -n '/^```sh$/,/^```$/p' README.md | grep -v -e '^```' -e '^cargo test' | bash -e >/dev/null
    grep -q $'^MapReduce\t' counts/part-00000
)

echo "== from git"
cargo install --locked --git "file://$checkout" mr-engine --root git "${quick[@]}"

echo "== from the archives"
rm -f "$CARGO_TARGET_DIR"/package/*.crate
(cd "$checkout" && cargo package --locked --no-verify -p mr-engine -p mr-guest)
mkdir archives
for crate in "$CARGO_TARGET_DIR"/package/*.crate; do
    # Archives carry a fixed old date, which cargo would take to mean that nothing has changed.
    tar -xzmf "$crate" -C archives
done
cargo install --locked --path archives/mr-engine-* --root package "${quick[@]}"
mv archives/mr-guest-* packaged-sdk

echo "== from the wheel"
(cd "$checkout" && just wheel --out "$work/wheels" "${quick[@]}")
# PyPI takes no larger file.
[ "$(stat -c %s wheels/*.whl)" -lt 100000000 ] || { ls -l wheels; exit 1; }
python3 -m venv wheel
wheel/bin/pip install --quiet wheels/mr_engine-*manylinux_2_17_*.whl

remove_sources

echo 'to be, or not to be' >in.txt
are_the_counts() {
    LC_ALL=C sort | diff - <(printf 'be\t2\nnot\t1\nor\t1\nto\t2\n')
}
counts_words() {
    "$1" build "$2" -o app.wasm
    "$1" run --app app.wasm in.txt | are_the_counts
}

for way in git package wheel; do
    echo "== a Rust app with mr from: $way"
    "$way/bin/mr" new "$way-app"
    (cd "$way-app" && cargo test --quiet)
    counts_words "$way/bin/mr" "$way-app"
done

echo "== a Rust app with the SDK from its archive"
rm -r package-app/mr-guest
mv packaged-sdk package-app/mr-guest
counts_words package/bin/mr package-app

echo "== a script with only the wheel on PATH"
wheel/bin/python -c 'import mr.testing; mr.run'
wheel/bin/mr new python-app --lang python
(cd python-app && ../wheel/bin/python -m unittest)
MR_CACHE_DIR=$work/empty PATH=$work/wheel/bin mr run --app python-app/app.py in.txt | are_the_counts
PATH=$work/wheel/bin mr pack python-app -o packed.wasm
wheel/bin/mr run --app packed.wasm in.txt | are_the_counts

answers_a_query() {
    PATH=$work/$1/bin mr sql 'select sum(n) as n from input' numbers.csv | diff - <(printf 'n\n42\n')
}
printf 'n\n40\n2\n' >numbers.csv
printf 'import mr\njob = mr.table().sum("n")\n' >total.py

echo "== a query, and a script on a table, with only the wheel on PATH"
time MR_CACHE_DIR=$work/empty answers_a_query wheel
MR_CACHE_DIR=$work/empty PATH=$work/wheel/bin mr run --app total.py numbers.csv | diff - <(echo 42)

for way in git package; do
    echo "== a query and a script with mr from: $way"
    "$way/bin/mr" new "$way-python" --lang python
    diff -r --exclude __pycache__ python-app "$way-python"
    # Each builds both runtimes from the source that it carries.
    rm -f "$MR_CACHE_DIR"/{python,sql}-*.wasm
    "$way/bin/mr" setup
    answers_a_query "$way"
    PATH=$work/$way/bin mr run --app "$way-python" in.txt | are_the_counts
    PATH=$work/$way/bin mr run --app total.py numbers.csv | diff - <(echo 42)
done
echo "All three installs work."
