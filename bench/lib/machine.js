// What a run's figures depend on besides the engines.
import { execFileSync } from "node:child_process";
import { availableParallelism, cpus, machine, release, totalmem, type } from "node:os";
import { home } from "./installed.js";

export const output = (command, ...args) => execFileSync(command, args, { encoding: "utf8" }).trim();

export const describeMachine = () => ({
  cpu: cpus()[0].model,
  cores: availableParallelism(),
  memoryGiB: Math.round(totalmem() / 2 ** 30),
  fileSystem: output("df", "--output=fstype", home).split("\n").at(-1),
  kernel: `${type()} ${release()} ${machine()}`,
  node: process.version,
});
