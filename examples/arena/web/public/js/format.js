export function signed(amount) {
    return amount.toLocaleString(undefined, { signDisplay: "exceptZero" });
}
export function amounts(change) {
    return Object.entries(change)
        .map(([currency, amount]) => `${signed(amount)} ${currency}`)
        .join(", ");
}
export function clock(ms) {
    const seconds = Math.max(0, Math.round(ms / 1000));
    return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}
export function date(unixMs) {
    return new Date(unixMs).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
