// Release 1.4.5 ships no types. Release 1.6 does, but crashes Node 20 as it loads.
declare module 'fs-native-extensions' {
  export function tryLock(descriptor: number): boolean;
}
