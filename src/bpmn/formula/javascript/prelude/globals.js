// The last part of the prelude. It gives the object in which scripts find the names that they have not declared.
(function (native, shared) {
  "use strict";

  var global = shared.global;
  var define = shared.define;
  var constant = shared.constant;
  var ArrayList = shared.ArrayList;
  var HashMap = shared.HashMap;
  var Spin = shared.Spin;
  var typed = shared.typed;
  var map = shared.map;
  var NativeProxy = Proxy;

  // ---- execution, task, externalTask and connector ----

  function host(hostName) {
    var label = constant(hostName);
    function get(_, name) {
      if (typeof name !== "string" || name === "toJSON") return undefined;
      if (name === "toString" || name === "valueOf") return label;
      if (!/^(get|set|has|is|add|remove|delete|complete)([A-Z]|$)/.test(name))
        return native.ask(hostName, accessorName("get", name), []);
      if (name.endsWith("Typed"))
        return function (variable) {
          return typed(native.ask(hostName, name.slice(0, -"Typed".length), [variable], true));
        };
      return function () {
        return native.ask(hostName, name, arguments);
      };
    }
    function set(_, name, value) {
      native.ask(hostName, accessorName("set", name), [value]);
      return true;
    }
    return new NativeProxy({}, { get: get, set: set });
  }

  function accessorName(prefix, property) {
    return prefix + property.charAt(0).toUpperCase() + property.slice(1);
  }

  var hosts = (shared.hosts = {});
  native.hostNames.forEach(function (name) {
    hosts[name] = host(name);
  });
  shared.bound = Object.create(null);

  // ---- Java's classes ----

  function BpmnError(code, message) {
    if (code == null || code === "") throw new TypeError("a BpmnError needs an error code");
    var error = Object.create(BpmnError.prototype);
    error.errorCode = String(code);
    error.message = message == null || message instanceof Error ? null : String(message);
    return error;
  }
  BpmnError.prototype = define(Object.create(Error.prototype), {
    name: "BpmnError",
    getErrorCode: function () {
      return this.errorCode;
    },
    getMessage: function () {
      return this.message;
    },
  });

  var classes = {
    "org.camunda.bpm.engine.delegate.BpmnError": BpmnError,
    "org.camunda.spin.Spin": Spin,
    "java.util.ArrayList": ArrayList,
    "java.util.HashMap": HashMap,
    "java.util.LinkedHashMap": HashMap,
    "java.util.Date": global.Date,
  };

  function javaClass(name) {
    if (Object.keys(classes).includes(name)) return classes[name];
    throw new TypeError(
      "there is no JVM, so there is no " + name + ". Scripts have " + Object.keys(classes).join(", ")
    );
  }

  function javaPackage(prefix) {
    function get(_, name) {
      if (typeof name !== "string") return undefined;
      return /^[A-Z]|^(toString|valueOf)$/.test(name) ? javaClass(prefix + name) : javaPackage(prefix + name + ".");
    }
    return new NativeProxy({}, { get: get });
  }

  // ---- What the C code asks about objects ----

  shared.unwrap = function (object) {
    if (Object.getPrototypeOf(object) === map) return undefined;
    if (object instanceof shared.Date) return [true, object.getTime()];
    if (object instanceof String || object instanceof Number || object instanceof Boolean)
      return [false, object.valueOf()];
    if (object instanceof Error || object instanceof RegExp) return [false, String(object)];
    for (var name in hosts) if (object === hosts[name]) return [false, name];
  };

  shared.describe = function (thrown) {
    return thrown instanceof BpmnError ? [thrown.errorCode, thrown.message] : [null, String(thrown)];
  };

  // ---- The globals ----

  var withheld = /^(Duktape|CBOR|performance|Proxy|Reflect|Text(En|De)coder|DataView|.*Buffer|.+Array)$/;
  Object.getOwnPropertyNames(global).forEach(function (name) {
    if (withheld.test(name)) delete global[name];
  });

  function nothing() {}

  // A variable of the same name goes before any of these.
  var extras = Object.assign(Object.create(null), {
    S: Spin.S,
    XML: Spin.XML,
    BpmnError: BpmnError,
    Java: { type: javaClass, from: ArrayList, to: ArrayList },
    Packages: javaPackage(""),
    print: nothing,
    console: { log: nothing, info: nothing, warn: nothing, error: nothing, debug: nothing },
  });
  ["java", "javax", "org", "com"].forEach(function (name) {
    extras[name] = javaPackage(name + ".");
  });

  return new NativeProxy(
    {},
    {
      has: function (_, name) {
        return name in extras || native.has(name);
      },
      get: function (_, name) {
        var value = native.get(name);
        return value === undefined ? extras[name] : value;
      },
      set: function (_, name, value) {
        global[name] = value;
        return true;
      },
    }
  );
});
