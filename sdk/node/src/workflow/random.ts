import { type Cipher, createCipheriv } from "node:crypto";

const ZEROS = Buffer.alloc(256);

/** An instance's random values: the AES-128-CTR key stream of its seed. Histories depend on this never changing. */
export class Random {
  readonly #stream: Cipher;
  #bytes = Buffer.alloc(0);

  constructor(seed: string) {
    this.#stream = createCipheriv("aes-128-ctr", Buffer.from(seed, "hex"), ZEROS.subarray(0, 16));
  }

  fraction(): number {
    const bytes = this.#take(8);
    return ((bytes.readUInt32BE(0) >>> 11) * 2 ** 32 + bytes.readUInt32BE(4)) / 2 ** 53;
  }

  uuid(): string {
    const bytes = this.#take(16);
    bytes.writeUInt8((bytes.readUInt8(6) & 0x0f) | 0x40, 6);
    bytes.writeUInt8((bytes.readUInt8(8) & 0x3f) | 0x80, 8);
    return bytes.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  }

  #take(count: number): Buffer {
    if (this.#bytes.length < count) this.#bytes = Buffer.concat([this.#bytes, this.#stream.update(ZEROS)]);
    const taken = this.#bytes.subarray(0, count);
    this.#bytes = this.#bytes.subarray(count);
    return taken;
  }
}
