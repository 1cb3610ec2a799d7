// All that needs bpmn-js is in this folder, which the rest reaches only through `loadLibrary`.
export { readElements } from "./read";
export { openViewer, type Viewer } from "./viewer";
