/** Calls listeners in the order they were added. Events maps a name to its value. */
export class Emitter {
    #listeners = {};
    /** Adds a listener and returns the function that removes it. */
    on(name, listener) {
        const listeners = (this.#listeners[name] ??= new Set());
        listeners.add(listener);
        return () => void listeners.delete(listener);
    }
    emit(name, value) {
        for (const listener of [...(this.#listeners[name] ?? [])]) {
            try {
                listener(value);
            }
            catch (error) {
                // Reported as uncaught, without upsetting the link or the other listeners.
                queueMicrotask(() => {
                    throw error;
                });
            }
        }
    }
}
