// TypeScript declares WebAssembly only with the browser's globals, which no service may use.
declare namespace WebAssembly {
  class Memory {
    constructor(limits: { initial: number });
    readonly buffer: ArrayBuffer;
    grow(pages: number): number;
  }
  const Module: new (bytes: Uint8Array) => Module;
  type Module = object;
  const Instance: new (module: Module, imports: Record<string, Record<string, Memory>>) => { exports: unknown };
}
