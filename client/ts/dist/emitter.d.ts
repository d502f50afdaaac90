/** Calls listeners in the order they were added. Events maps a name to its value. */
export declare class Emitter<Events> {
    #private;
    /** Adds a listener and returns the function that removes it. */
    on<K extends keyof Events>(name: K, listener: (value: Events[K]) => void): () => void;
    protected emit<K extends keyof Events>(name: K, value: Events[K]): void;
}
