/** SHA-256 of FIPS 180-4. crypto.subtle is missing on a page that is served over plain HTTP. */
/** In lower-case hex. */
export declare function sha256(data: Uint8Array): string;
