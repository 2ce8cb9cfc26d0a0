# `make test` needs Rust, bubblewrap, strace and python3. The other targets install what they need into .clients/ and target/.
PYTEST = .clients/venv/bin/pytest -q -p no:cacheprovider -p no:asyncio

.PHONY: build dist debug-dist test test-install test-clients test-agents test-guests test-real-model test-claw check-macos bench fuzz lint components bubblewrap

build:
	cargo build --locked

# The wheel and the npm tarballs, for this platform.
dist:
	scripts/dist dist --release

# The same from a debug build, for the tests to install.
debug-dist: build
	scripts/dist target/dist

# The guests are tested apart, so that their features do not make wasmtime build twice.
test: bubblewrap
	@scripts/require python3 python3
	@scripts/require strace strace
	@scripts/require git git
	cargo test --locked
	cargo test --locked --workspace --exclude parity-harness

# Installs from a git URL and from a package, and tries both.
test-install: build bubblewrap
	scripts/install-check

# The official SDKs, four real agents and the installed packages, with no network.
test-clients: debug-dist bubblewrap
	@scripts/require rg ripgrep
	@scripts/require openssl openssl
	scripts/clients
	scripts/offline $(PYTEST) tests/clients

# The pack `live` on the same four agents, `portable` on three more and the findings, with no network.
test-agents: build bubblewrap
	@scripts/require rg ripgrep
	scripts/clients agents
	scripts/offline $(PYTEST) tests/agents

# Builds what `parity new` writes, in Rust, Python and JavaScript, outside the checkout.
test-guests: build bubblewrap
	scripts/clients python
	$(PYTEST) tests/guests

# Records a real model server through both plugins, and replays with it stopped.
test-real-model: debug-dist bubblewrap
	scripts/clients
	scripts/real-model
	scripts/offline $(PYTEST) tests/real_model

test-claw: bubblewrap
	@test -n "$(CLAW)" || { echo "usage: make test-claw CLAW=path/to/claw" >&2; exit 2; }
	PARITY_CLAW_BIN="$(abspath $(CLAW))" cargo test --locked --test cli the_real_claw -- --ignored

# Type-checks for macOS. Nothing is linked or run.
check-macos:
	scripts/check-macos

# docs/performance.md has the method, and says how to put the peers on the PATH.
bench: bubblewrap
	@scripts/require wrk wrk
	cargo build --locked --release
	install -D target/release/parity target/bench/installed
	scripts/dist target/bench --release
	install target/release/parity target/bench/packaged
	.clients/venv/bin/pip install --quiet --no-deps --upgrade --target .clients/pytest-recording pytest-recording==0.15.0
	scripts/offline AIMOCK_FOLDER="$(AIMOCK_FOLDER)" python3 -B tests/bench

# Each parser that the project wrote, for FUZZ_SECONDS. FUZZ_TARGETS may name some of those in fuzz/targets.
FUZZ_SECONDS = 180
fuzz:
	scripts/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

lint:
	cargo fmt --all --check
	scripts/components check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --all-targets --workspace --exclude parity-harness -- -D warnings
	scripts/fuzz lint
	scripts/public-api
	scripts/clients
	.clients/node/node_modules/.bin/biome check
	.clients/node/node_modules/.bin/tsc --project npm
	.clients/venv/bin/ruff check .
	.clients/venv/bin/ruff format --check .
	.clients/venv/bin/mypy
	.clients/venv/bin/python scripts/check_links.py

# Rebuilds the built-in components whose sources have changed.
components:
	rustup target add wasm32-wasip2
	scripts/components

bubblewrap:
	@scripts/require bwrap bubblewrap
