// Spin's nodes, files, bytes and typed values: handles of values that stay in C.
(function (native, shared) {
  "use strict";

  var global = shared.global;
  var define = shared.define;
  var defineEach = shared.defineEach;
  var same = shared.same;
  var constant = shared.constant;

  // A part of a JSON node knows where it came from, so that a change to it is a change to the whole.
  function adopt(parent, part, key) {
    return define(part, { _parent: parent, _key: key });
  }

  function partOf(node, key) {
    var parts = node._parts || define(node, { _parts: Object.create(null) })._parts;
    return parts[key] || (parts[key] = adopt(node, native.call(node, "prop", [key]), key));
  }

  function elementsOf(node) {
    if (!node._elements) {
      define(node, { _elements: native.call(node, "elements", []) });
      for (var i = 0; i < node._elements.length; i++) adopt(node, node._elements[i]);
    }
    return node._elements.slice();
  }

  function passUp(node) {
    var parent = node._parent;
    var index = parent && parent._elements ? parent._elements.indexOf(node) : -1;
    if (index >= 0) native.call(native.call(parent, "removeAt", [index]), "insertAt", [index, node]);
    else if (parent && parent._parts && parent._parts[node._key] === node)
      native.call(parent, "prop", [node._key, node]);
    else return;
    passUp(parent);
  }

  // After one element has come or gone, the others are still the objects that the script may have.
  function keepElements(node) {
    var old = node._elements;
    var fresh = native.call(node, "elements", []);
    var index = 0;
    while (index < old.length && index < fresh.length && same(old[index], fresh[index])) index++;
    if (fresh.length > old.length) old.splice(index, 0, adopt(node, fresh[index]));
    else old.splice(index, 1);
  }

  function nodeMethod(name) {
    return function (first) {
      if (name === "prop" && arguments.length === 1) return partOf(this, first);
      if (name === "elements") return elementsOf(this);
      var result = native.call(this, name, arguments);
      if (result !== this) return result;
      if (this._elements) keepElements(this);
      if (this._parts) for (var i = 0, keys = [].concat(first); i < keys.length; i++) delete this._parts[keys[i]];
      passUp(this);
      return this;
    };
  }

  shared.handle = define(
    {},
    {
      toJSON: function () {
        return native.open(this, "type") === "Json" ? native.call(this, "mapTo", ["java.lang.Object"]) : String(this);
      },
    }
  );
  var fileMethods = ["getFilename", "getMimeType", "getEncoding"];
  defineEach(
    shared.handle,
    native.jsonMethods.concat(native.xmlMethods, fileMethods, "toString", "equals"),
    nodeMethod
  );

  function spin(name) {
    return function (input) {
      return native.spin(name, input);
    };
  }
  var Spin = { S: spin("S"), JSON: spin("JSON"), XML: spin("XML") };
  global.JSON = define(Spin.JSON, { parse: JSON.parse, stringify: JSON.stringify });

  // What getVariableTyped gives.
  function typed(handle) {
    if (handle === null) return null;
    var type = native.open(handle, "type").toLowerCase();
    return define(handle, {
      getType: constant({ name: type, getName: constant(type) }),
      getValue: native.open.bind(null, handle, "value"),
      getValueSerialized: native.open.bind(null, handle, "content"),
    });
  }

  shared.Spin = Spin;
  shared.typed = typed;
});
