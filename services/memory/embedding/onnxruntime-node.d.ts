// This release ships no types of its own; it re-exports onnxruntime-common.
declare module 'onnxruntime-node' {
  import * as runtime from 'onnxruntime-common';
  export default runtime;
}
