CARGO_TARGET_DIR ?= target
TARGET = wasm32-wasip2

# The file is moved into place, so that a running server never sees half of it.
__NAME__.wasm: Cargo.toml $(shell find src vendor -type f)
	@test -d "$$(rustc --print sysroot)/lib/rustlib/$(TARGET)" || rustup target add $(TARGET) || \
		{ echo "install Rust from https://rustup.rs, then run: rustup target add $(TARGET)" >&2; exit 1; }
	sh vendor/build.sh $(TARGET) "$(CARGO_TARGET_DIR)"
	cp "$(CARGO_TARGET_DIR)/$(TARGET)/release/__CRATE__.wasm" .$@
	mv .$@ $@

.PHONY: test
test:
	cargo test --release --target-dir "$(CARGO_TARGET_DIR)"
