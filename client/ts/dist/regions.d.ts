export declare const Regions: import("./message.js").MessageType<{
    regions: {
        name: string;
        websocketUrl: string;
    }[];
}>;
/** Returns whole milliseconds by region, less those that do not answer. Rejects if none does. */
export declare function measure(regions: {
    name: string;
    websocketUrl: string;
}[]): Promise<Record<string, number>>;
