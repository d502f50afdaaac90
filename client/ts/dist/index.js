export { MusterError } from "./error.js";
export { addBot, external, fromToken, guest, login, newDeviceId, password, register, zones } from "./login.js";
export { account, linkAccount, refreshToken, signOut, signOutEverywhere } from "./login.js";
export { messageType } from "./message.js";
