WASI = node_modules/@bytecodealliance/jco/lib/wit/builtin/0.2.12

# parity refuses a component that imports wasi:http, hence the two features that are off.
# jco leaves the path of its temporary folder in the component, so that folder is not one of yours.
# The file is moved into place, so that a running server never sees half of it.
__NAME__.wasm: $(wildcard *.js vendor/*.js vendor/*.wit vendor/wit/*) node_modules/.installed
	mkdir -p .wit/deps
	cp vendor/world.wit .wit/
	cp -R vendor/wit/scenario.wit $(WASI)/wasi-clocks $(WASI)/wasi-filesystem $(WASI)/wasi-io .wit/deps/
	TMPDIR=/tmp node_modules/.bin/jco componentize vendor/component.js --bundle --wit .wit --world-name guest \
		--disable http --disable fetch-event --out .$@
	mv .$@ $@

node_modules/.installed: package.json
	npm install --no-audit --no-fund
	touch $@
