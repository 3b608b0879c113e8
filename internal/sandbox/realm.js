// The inside of a realm: one function, which only Go holds. It keeps values in
// numbered slots and describes them as text (see value.go). It judges nothing.
//
// The caller's code may replace any built-in. So all that is needed is taken
// here, first, and nothing below uses a method, an iterator or a global later.
(function (maxSize, maxDepth, maxConsole) {
  "use strict";
  const { getPrototypeOf, setPrototypeOf, getOwnPropertyDescriptor, defineProperty, hasOwn, is } = Object;
  const { ownKeys } = Reflect, { isArray } = Array, { isView } = ArrayBuffer, { parse, stringify } = JSON;
  const { String, Map, Set, Date, RegExp, Error, TypeError } = globalThis, evaluate = eval;
  const method = (f) => Function.prototype.call.bind(f);
  const getter = (owner, key) => method(getOwnPropertyDescriptor(owner, key).get);
  const objects = Object.prototype, errors = Error.prototype, typedArrays = getPrototypeOf(Int8Array.prototype);
  const tagOf = method(objects.toString), inherits = method(objects.isPrototypeOf);
  const join = method(Array.prototype.join), slice = method(String.prototype.slice);
  const mapSize = getter(Map.prototype, "size"), eachEntry = method(Map.prototype.forEach);
  const setSize = getter(Set.prototype, "size"), eachMember = method(Set.prototype.forEach);
  const timeOf = method(Date.prototype.getTime), dateJSON = method(Date.prototype.toISOString);
  const patternOf = getter(RegExp.prototype, "source"), flagsOf = getter(RegExp.prototype, "flags");
  const typedName = getter(typedArrays, Symbol.toStringTag), typedLength = getter(typedArrays, "length");
  const list = () => setPrototypeOf([], null);
  const accepts = (f, value) => { try { f(value); return true; } catch { return false; } };

  const slots = list();
  let lines, size, refusal, logged = "";

  function refuse(reason) { refusal = reason; throw reason; }

  function put(line) {
    if ((size += line.length + 1) > maxSize) refuse("a value of more than " + maxSize + " characters; return less");
    lines[lines.length] = line;
  }

  function describe(value, depth) {
    switch (typeof value) {
      case "undefined": return put("u");
      case "string": case "boolean": return put("j" + stringify(value));
      case "number": return put(is(value, -0) ? "z" : (value - value === 0 ? "j" : "n") + value);
      case "bigint": return put('b"' + value + '"');
      case "object": if (value === null) return put("jnull"); break;
      default: refuse("a " + typeof value + ", which cannot be compared; return data");
    }
    if (++depth > maxDepth) refuse("a value that is circular or nested deeper than " + maxDepth + " levels");
    const prototype = getPrototypeOf(value), keys = ownKeys(value);
    let first = 0, skip;
    if (isArray(value) || typedName(value)) {
      const length = isArray(value) ? value.length : typedLength(value);
      put("A" + (typedName(value) ?? ""));
      for (let i = 0; i < length; i++) {
        if (hasOwn(value, i)) { first++; describe(value[i], depth); } else put("h");
      }
      skip = "length";
    } else if (prototype === objects || prototype === null) {
      put("O");
    } else if (accepts(mapSize, value)) {
      put("M");
      eachEntry(value, (member, key) => { describe(key, depth); describe(member, depth); });
    } else if (accepts(setSize, value)) {
      put("S");
      eachMember(value, (member) => describe(member, depth));
    } else if (accepts(timeOf, value)) {
      put("T" + (is(timeOf(value), NaN) ? "null" : stringify(dateJSON(value))));
    } else if (accepts(patternOf, value)) {
      put("T" + stringify("/" + patternOf(value) + "/" + flagsOf(value)));
      skip = "lastIndex";
    } else if (inherits(errors, value)) {
      put("E");
      describe(value.name, depth);
      describe(value.message, depth);
      skip = "stack";
    } else if (tagOf(value) === "[object Object]" && keys.length > 0) {
      put("C" + stringify(String(prototype.constructor?.name)));
    } else {
      refuse("an object whose contents cannot be seen (" + slice(tagOf(value), 8, -1) + "); return plain data, such as an array");
    }
    put(",");
    for (let i = first; i < keys.length; i++) {
      const key = keys[i];
      if (typeof key !== "string") refuse("an object with a symbol for a key, which cannot be compared");
      if (key === skip) continue;
      put("j" + stringify(key));
      describe(value[key], depth);
    }
    put(")");
  }

  function show(value) {
    try {
      return typeof value === "object" && !inherits(errors, value) ? String(stringify(value)) : String(value);
    } catch { return "(a value that cannot be shown)"; }
  }

  globalThis.console = {};
  for (const name of ["log", "info", "warn", "error", "debug", "trace", "dir", "dirxml", "table", "group", "groupCollapsed"]) {
    console[name] = (...values) => {
      for (let i = 0; i < values.length && logged.length < maxConsole; i++) {
        logged += slice(show(values[i]) + (i + 1 < values.length ? " " : "\n"), 0, maxConsole - logged.length);
      }
    };
  }
  for (const name of ["assert", "clear", "count", "countReset", "groupEnd", "time", "timeEnd", "timeLog"]) console[name] = () => {};

  // This one serves the caller's code alone, so it may use what that code can change.
  globalThis.structuredClone = function structuredClone(original) {
    const copies = new Map();
    return (function copy(value) {
      if (typeof value === "function" || typeof value === "symbol") throw new TypeError("a " + typeof value + " could not be cloned");
      if (typeof value !== "object" || value === null) return value;
      if (copies.has(value)) return copies.get(value);
      const keep = (made) => (copies.set(value, made), made);
      if (value instanceof Date || value instanceof RegExp || typedName(value)) return keep(new value.constructor(value));
      if (value instanceof ArrayBuffer) return keep(value.slice(0));
      if (isView(value)) return keep(new DataView(copy(value.buffer), value.byteOffset, value.byteLength));
      if (value instanceof Error) return keep(setPrototypeOf(new Error(value.message), getPrototypeOf(value)));
      const made = keep(value instanceof Map ? new Map() : value instanceof Set ? new Set() : isArray(value) ? new Array(value.length) : {});
      if (made instanceof Map) value.forEach((member, key) => made.set(copy(key), copy(member)));
      else if (made instanceof Set) value.forEach((member) => made.add(copy(member)));
      else if (!isArray(value) && tagOf(value) !== "[object Object]") throw new TypeError(tagOf(value) + " could not be cloned");
      else for (const key of Object.keys(value)) {
        defineProperty(made, key, { value: copy(value[key]), writable: true, enumerable: true, configurable: true });
      }
      return made;
    })(original);
  };

  // An answer is "=" and the result, "!" and what was thrown, or "?" and a refusal.
  return function (operation, slot, a, b) {
    refusal = undefined;
    try {
      switch (operation) {
        case "function":
          return "=" + typeof (slots[slot] = evaluate(a));
        case "parse":
          slots[slot] = parse(a);
          return "=";
        case "call": {
          const f = slots[a], result = slots[slot] = f(slots[b]);
          if (typeof result === "object" && typeof result?.then === "function") refuse("a promise; the function must be synchronous");
          return "=";
        }
        case "describe":
          lines = list();
          size = 0;
          describe(slots[slot], 0);
          return "=" + join(lines, "\n");
        case "console":
          return "=" + logged;
      }
    } catch (thrown) {
      return refusal === undefined ? "!" + slice(show(thrown), 0, 1000) : "?" + refusal;
    } finally {
      lines = undefined;
    }
  };
})
