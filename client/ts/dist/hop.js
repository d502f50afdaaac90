import { Link } from "./link.js";
/** Opens the door that a hop leads to. */
export async function follow(role, hop, Socket) {
    const unreachable = `cannot reach node ${hop.nodeId} at ${hop.websocketUrl}; ` +
        "its node.public_host must be an address that clients can reach";
    const link = await Link.open(hop.websocketUrl, hop.pass, unreachable, Socket);
    return [link, visitOf(role, hop)];
}
export function visitOf(role, hop) {
    return { role, nodeId: hop.nodeId, address: hop.publicAddr, url: hop.websocketUrl };
}
