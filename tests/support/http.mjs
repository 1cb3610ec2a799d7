import assert from "node:assert/strict";
import http from "node:http";
import https from "node:https";
import { text as readText } from "node:stream/consumers";
import { until } from "./until.mjs";

/**
 * Calls the HTTP API in one namespace. Each call has its own connection, so a restart leaves none stale. `site` is a
 * URL, or whatever has the `urls` of the nodes that run now and the `address` for PAWL_URL. Calls take those in turn.
 * With an `agent` there, they share its connections.
 */
export class Api {
  #calls = 0;
  #agents = 0;

  constructor(site, namespace, token) {
    this.site = typeof site === "string" ? { urls: [site], address: site } : site;
    this.namespace = namespace;
    this.token = token;
  }

  /** The first node, for what needs one address. */
  get url() {
    return this.site.urls[0];
  }

  /** The variables that point an SDK or the command line here. */
  get env() {
    return {
      PAWL_URL: this.site.address,
      ...(this.namespace && { PAWL_NAMESPACE: this.namespace }),
      ...(this.token && { PAWL_TOKEN: this.token }),
    };
  }

  /** The same server, seen from another namespace. */
  in(namespace) {
    return new Api(this.site, namespace, this.token);
  }

  /** The same with another token, or with none. */
  withToken(token) {
    return new Api(this.site, this.namespace, token);
  }

  /** Resolves to the same with a new token, whose id is `tokenId`. `more` may have `name` and `expires`. */
  async as(role, namespaces, more) {
    const { id, token } = await this.post("/v1/tokens", { role, namespaces, ...more });
    return Object.assign(new Api(this.site, namespaces?.[0] ?? this.namespace, token), { tokenId: id });
  }

  /** Makes the first token, an admin's, and sends it from now on. */
  async secure() {
    this.token = (await this.as("admin")).token;
  }

  /** What each request carries. */
  get headers() {
    return {
      ...(this.namespace && { "pawl-namespace": this.namespace }),
      ...(this.token && { authorization: `Bearer ${this.token}` }),
    };
  }

  /** Where one more agent should connect. They take the nodes in turn, and the first is not where clients are. */
  forAgent() {
    const { urls, address } = this.site;
    return address.includes(",") ? this : new Api(urls[++this.#agents % urls.length], this.namespace, this.token);
  }

  /** Resolves to the response with its body unread. A string or Buffer is sent as it is, and anything else as JSON. */
  open(method, path, { body, headers } = {}) {
    const payload = typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body);
    const allHeaders = {
      ...this.headers,
      ...(payload !== undefined && { "content-type": "application/json" }),
      ...headers,
    };
    const { urls, ca, agent = false } = this.site;
    const { request } = ca ? https : http;
    return new Promise((resolve, reject) => {
      request(urls[this.#calls++ % urls.length] + path, { method, headers: allHeaders, agent, ca }, resolve)
        .on("error", reject)
        .end(payload);
    });
  }

  /** Resolves to `{ status, headers, text, body }`. */
  async request(method, path, options) {
    const response = await this.open(method, path, options);
    const text = await readText(response);
    const isJson = text !== "" && /json/.test(response.headers["content-type"] ?? "");
    return {
      status: response.statusCode,
      headers: response.headers,
      text,
      body: isJson ? JSON.parse(text) : undefined,
    };
  }

  /** Resolves to the body of a successful GET. */
  get(path, headers) {
    return this.#succeed("GET", path, { headers });
  }

  /** Resolves to the body of a successful POST. */
  post(path, body, headers) {
    return this.#succeed("POST", path, { body, headers });
  }

  /** Resolves to the items of all pages of a list. */
  async list(path) {
    const items = [];
    const url = new URL(path, this.url);
    if (!url.searchParams.has("limit")) url.searchParams.set("limit", "1000");
    for (;;) {
      const page = await this.get(url.pathname + url.search);
      items.push(...page.items);
      if (page.next === null) return items;
      url.searchParams.set("cursor", page.next);
    }
  }

  /** Resolves to the sum of a metric over the nodes. */
  async metric(name) {
    let sum = 0;
    for (const url of this.site.urls) {
      const { text } = await new Api({ urls: [url], ca: this.site.ca }, undefined, this.token).request(
        "GET",
        "/metrics",
      );
      sum += Number(new RegExp(`^pawl_${name} (\\S+)$`, "m").exec(text)[1]);
    }
    return sum;
  }

  history(id) {
    return this.list(`/v1/instances/${id}/history`);
  }

  /** Resolves to the instance once it has the state `wanted`, or once the function `wanted` accepts it. */
  untilInstance(id, wanted) {
    const probe = async () => {
      const instance = await this.get(`/v1/instances/${id}`);
      const fits = typeof wanted === "string" ? instance.state === wanted : wanted(instance);
      if (!fits) throw new Error(`The instance is ${JSON.stringify(instance).slice(0, 2000)}`);
      return instance;
    };
    return until(probe, { what: `${id} to be ${wanted}` });
  }

  async #succeed(method, path, options) {
    const { status, text, body } = await this.request(method, path, options);
    assert.ok(status < 300, `${method} ${path} answered ${status}: ${text}`);
    return body;
  }
}
