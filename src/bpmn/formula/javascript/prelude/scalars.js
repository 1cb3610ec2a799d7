// The first part of the prelude, which gives scripts what they have besides ES5.1. Each part runs once for each heap.
// `native` is natives.c, and `shared` is read by the later parts and by the C code.
(function (native, shared) {
  "use strict";

  var global = new Function("return this")();
  var NativeDate = Date;

  function define(target, members) {
    for (var name in members)
      Object.defineProperty(target, name, { value: members[name], writable: true, configurable: true });
    return target;
  }

  function defineEach(target, names, make) {
    names.forEach(function (name) {
      Object.defineProperty(target, name, { value: make(name), writable: true, configurable: true });
    });
  }

  function javaMethod(name) {
    return function () {
      return native.call(this, name, arguments);
    };
  }

  function same(a, b) {
    return a === b || (typeof a === "object" && a !== null && native.call(a, "equals", [b]));
  }

  function constant(value) {
    return function () {
      return value;
    };
  }

  Object.assign(shared, {
    global: global,
    define: define,
    defineEach: defineEach,
    javaMethod: javaMethod,
    same: same,
    constant: constant,
  });

  // ---- Strings, numbers and dates ----

  function padding(text, length, fill) {
    var missing = Math.max(length - text.length, 0) || 0;
    return (fill === undefined ? " " : String(fill)).repeat(missing).slice(0, missing);
  }

  var stringMethods = "equals equalsIgnoreCase compareTo contains isEmpty isBlank matches replaceFirst getBytes";
  defineEach(String.prototype, stringMethods.split(" "), javaMethod);
  defineEach(Number.prototype, ["equals", "compareTo", "intValue", "longValue", "doubleValue"], javaMethod);
  defineEach(Boolean.prototype, ["equals", "booleanValue"], javaMethod);
  defineEach(Date.prototype, ["equals", "compareTo", "before", "after"], javaMethod);

  define(String.prototype, {
    padStart: function (length, fill) {
      return padding(this, length, fill) + this;
    },
    padEnd: function (length, fill) {
      return this + padding(this, length, fill);
    },
    replaceAll: function (old, replacement) {
      var pattern = old instanceof RegExp ? old : new RegExp(String(old).replace(/[$(-+.?[-^{-}]/g, "\\$&"), "g");
      return this.replace(pattern, replacement);
    },
  });

  // Duktape reads an offset of +0100 as 100 hours, and a time with no offset as UTC.
  function parseDate(text) {
    var parts = /^(\d{4}-\d\d-\d\d[T ][\d:.]+)(?:([+-]\d\d)(\d\d))?$/.exec(text);
    if (parts === null) return NativeDate.parse(text);
    if (parts[2] !== undefined) return NativeDate.parse(parts[1] + parts[2] + ":" + parts[3]);
    var shown = new NativeDate(parts[1] + "Z");
    var local = new NativeDate(2000, 0, 1);
    local.setFullYear(shown.getUTCFullYear(), shown.getUTCMonth(), shown.getUTCDate());
    return local.setHours(
      shown.getUTCHours(),
      shown.getUTCMinutes(),
      shown.getUTCSeconds(),
      shown.getUTCMilliseconds()
    );
  }

  global.Date = function Date(first) {
    if (!(this instanceof Date)) return NativeDate();
    if (arguments.length === 0) return new NativeDate();
    if (arguments.length === 1) return new NativeDate(typeof first === "string" ? parseDate(first) : first);
    return new (Function.prototype.bind.apply(NativeDate, [null].concat([].slice.call(arguments))))();
  };
  define(global.Date, { now: NativeDate.now, UTC: NativeDate.UTC, parse: parseDate });
  global.Date.prototype = define(NativeDate.prototype, { constructor: global.Date });
  shared.Date = NativeDate;

  // A whole number past 2^53. There is one object for each, so that == works between them.
  function refuseRounding() {
    throw new RangeError(this.toString() + " is too large for a JavaScript number. Use toString() or compareTo()");
  }
  var bigIntegers = Object.create(null);
  var bigInteger = define({}, { valueOf: refuseRounding, toJSON: refuseRounding });
  defineEach(bigInteger, ["toString", "equals", "compareTo", "doubleValue"], javaMethod);
  shared.bigInteger = function (digits) {
    return bigIntegers[digits] || (bigIntegers[digits] = Object.create(bigInteger));
  };
});
