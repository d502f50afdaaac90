/** What the page remembers. If the browser refuses to store it, it lasts until the next reload. */
function memory(store) {
    const fallback = new Map();
    return {
        get(key) {
            try {
                return store().getItem(`muster.${key}`) ?? fallback.get(key) ?? "";
            }
            catch {
                return fallback.get(key) ?? "";
            }
        },
        /** An empty value forgets the key. */
        set(key, value) {
            try {
                if (value)
                    store().setItem(`muster.${key}`, value);
                else
                    store().removeItem(`muster.${key}`);
            }
            catch {
                fallback.set(key, value);
            }
        },
    };
}
export const browser = memory(() => localStorage);
/** Outlives a reload. A new tab asks who is there, since the same player would replace the other tab's. */
export const tab = memory(() => sessionStorage);
/** Drops the key to this tab's guest, which would go on opening the account without its password. */
export function forgetGuest() {
    browser.set(tab.get("device"), "");
    tab.set("device", "");
}
