/** A promise that is settled from outside. Nobody has to await it. */
export declare class Deferred<T> {
    resolve: (value: T) => void;
    reject: (error: Error) => void;
    readonly promise: Promise<T>;
    constructor();
}
