// Java's lists and maps.
(function (native, shared) {
  "use strict";

  var define = shared.define;
  var defineEach = shared.defineEach;
  var javaMethod = shared.javaMethod;
  var same = shared.same;
  var constant = shared.constant;
  var hasOwn = Function.prototype.call.bind(Object.prototype.hasOwnProperty);

  // ---- java.util.List: every array is one ----

  function checkIndex(list, index, room) {
    if (!(index >= 0 && index < list.length + room))
      throw new RangeError("Index " + index + " out of bounds for length " + list.length);
    return index;
  }

  function position(list, wanted) {
    if (typeof wanted !== "object") return list.indexOf(wanted);
    return list.findIndex(function (item) {
      return same(item, wanted);
    });
  }

  define(Array.prototype, {
    size: function () {
      return this.length;
    },
    isEmpty: function () {
      return this.length === 0;
    },
    get: function (index) {
      return this[checkIndex(this, index, 0)];
    },
    set: function (index, item) {
      var old = this.get(index);
      this[index] = item;
      return old;
    },
    add: function (first, second) {
      if (arguments.length < 2) this.push(first);
      else this.splice(checkIndex(this, first, 1), 0, second);
      return true;
    },
    addAll: function (items) {
      for (var i = 0, count = items.length; i < count; i++) this.push(items[i]);
      return count > 0;
    },
    remove: function (which) {
      if (typeof which === "number") return this.splice(checkIndex(this, which, 0), 1)[0];
      var index = position(this, which);
      return index >= 0 && this.splice(index, 1).length > 0;
    },
    clear: function () {
      this.length = 0;
    },
    contains: function (item) {
      return position(this, item) >= 0;
    },
    iterator: function () {
      var list = this;
      var next = 0;
      return {
        hasNext: function () {
          return next < list.length;
        },
        next: function () {
          return list.get(next++);
        },
      };
    },
    subList: Array.prototype.slice,
    toArray: Array.prototype.slice,
    equals: javaMethod("equals"),
    includes: function (item) {
      return this.indexOf(item) >= 0;
    },
    findIndex: function (test, self) {
      for (var i = 0; i < this.length; i++) if (test.call(self, this[i], i, this)) return i;
      return -1;
    },
    find: function (test, self) {
      return this[this.findIndex(test, self)];
    },
  });

  function ArrayList(items) {
    return Array.isArray(items) ? items.slice() : [];
  }
  ArrayList.prototype = Array.prototype;

  // ---- java.util.Map: an object whose properties are its entries ----

  define(Object, {
    values: function (object) {
      return Object.keys(object).map(function (key) {
        return object[key];
      });
    },
    entries: function (object) {
      return Object.keys(object).map(function (key) {
        return [key, object[key]];
      });
    },
  });

  function HashMap(entries) {
    return Object.assign(Object.create(map), typeof entries === "object" ? entries : null);
  }

  function entryOf(map, key, otherwise) {
    return hasOwn(map, key) ? map[key] : otherwise;
  }

  var map = define(HashMap.prototype, {
    size: function () {
      return Object.keys(this).length;
    },
    isEmpty: function () {
      return Object.keys(this).length === 0;
    },
    get: function (key) {
      return entryOf(this, key, null);
    },
    getOrDefault: function (key, otherwise) {
      return entryOf(this, key, otherwise);
    },
    put: function (key, value) {
      var old = entryOf(this, key, null);
      this[key] = value;
      return old;
    },
    putAll: function (entries) {
      Object.assign(this, entries);
    },
    remove: function (key) {
      var old = entryOf(this, key, null);
      delete this[key];
      return old;
    },
    clear: function () {
      for (var key in this) delete this[key];
    },
    containsKey: function (key) {
      return hasOwn(this, key);
    },
    containsValue: function (value) {
      return Object.values(this).contains(value);
    },
    keySet: function () {
      return Object.keys(this);
    },
    values: function () {
      return Object.values(this);
    },
    entrySet: function () {
      return Object.entries(this).map(function (entry) {
        return { key: entry[0], value: entry[1], getKey: constant(entry[0]), getValue: constant(entry[1]) };
      });
    },
    forEach: function (visit) {
      for (var key in this) visit(key, this[key]);
    },
    equals: javaMethod("equals"),
    toString: javaMethod("toString"),
  });
  // Makes "__proto__" a key like any other.
  Object.defineProperty(map, "__proto__", { value: undefined, writable: true });
  shared.map = map;

  // A Java bean arrives as a map, so getTotal, isTotal and setTotal stand for its key "total", in any case.
  shared.defineAccessor = function (name) {
    var property = name.slice(name[0] === "i" ? 2 : 3);
    var usualKey = property[0].toLowerCase() + property.slice(1);
    function fits(key) {
      return key === name || key.toLowerCase() === property.toLowerCase();
    }
    function accessor(value) {
      var key = hasOwn(this, usualKey) ? usualKey : Object.keys(this).find(fits);
      if (name[0] === "s") this[key === undefined ? usualKey : key] = value;
      else if (key === undefined) throw new TypeError("the object has no property for " + name + "()");
      else return this[key];
    }
    if (!(name in map)) defineEach(map, [name], constant(accessor));
  };

  shared.ArrayList = ArrayList;
  shared.HashMap = HashMap;
});
