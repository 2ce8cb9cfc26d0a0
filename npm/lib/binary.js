// Finds the `parity` binary, which comes in a package of its own for each platform.

/** The binary that PARITY_BIN names, or else the one that was installed for this platform. */
function findBinary() {
  if (process.env.PARITY_BIN) {
    return process.env.PARITY_BIN;
  }
  const platformPackage = `parity-harness-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${platformPackage}/parity`);
  } catch {
    throw new Error(`parity's binary is missing: install the package ${platformPackage} too, or set PARITY_BIN`);
  }
}

module.exports = { findBinary };
