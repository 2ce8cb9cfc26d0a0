// Points the SDKs at a session: for the whole process, or only for the code that one concurrent test runs.

const { AsyncLocalStorage } = require("node:async_hooks");

/** @typedef {Record<string, string | undefined>} Variables A value that is undefined unsets its variable. */

/** @type {AsyncLocalStorage<Variables>} */
const ownVariables = new AsyncLocalStorage();
let isEnvironmentWrapped = false;

/**
 * Sets the variables, and returns the function that restores them. Within `withOwnVariables`, no other code sees them.
 * @param {Variables} variables
 */
function setVariables(variables) {
  const own = ownVariables.getStore();
  if (own) {
    Object.assign(own, variables);
    return () => {};
  }
  const before = Object.fromEntries(Object.keys(variables).map((name) => [name, process.env[name]]));
  assign(process.env, variables);
  return () => assign(process.env, before);
}

/**
 * @param {Variables} target
 * @param {Variables} variables
 */
function assign(target, variables) {
  for (const [name, value] of Object.entries(variables)) {
    if (value === undefined) {
      delete target[name];
    } else {
      target[name] = value;
    }
  }
}

/**
 * Runs one of several concurrent tests. They share `process.env`, so it is made to answer each from its own variables.
 * @template T
 * @param {() => T} test
 */
function withOwnVariables(test) {
  if (!isEnvironmentWrapped) {
    process.env = new Proxy(process.env, seenByTheCaller);
    isEnvironmentWrapped = true;
  }
  return ownVariables.run({}, test);
}

/**
 * The object that has this variable for the code that is running.
 * @param {Variables} shared
 * @param {string | symbol} name
 */
function holder(shared, name) {
  const own = ownVariables.getStore();
  return own && Object.hasOwn(own, name) ? own : shared;
}

/** @type {ProxyHandler<Variables>} */
const seenByTheCaller = {
  get: (shared, name) => Reflect.get(holder(shared, name), name),
  set: (shared, name, value) => Reflect.set(holder(shared, name), name, value),
  getOwnPropertyDescriptor: (shared, name) => Reflect.getOwnPropertyDescriptor(holder(shared, name), name),
  ownKeys: (shared) => Object.keys({ ...shared, ...ownVariables.getStore() }),
};

/**
 * The variables that keep a proxy of the user's from being asked for this host.
 * @param {string} host
 */
function withoutProxy(host) {
  const listed = process.env.no_proxy || process.env.NO_PROXY;
  const hosts = listed === "*" ? listed : [listed, host].filter(Boolean).join(",");
  return { no_proxy: hosts, NO_PROXY: hosts };
}

module.exports = { setVariables, withOwnVariables, withoutProxy };
