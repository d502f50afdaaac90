export { MusterError } from "./error.js";
export { guest, login, newDeviceId, password, register, zones } from "./login.js";
export { messageType } from "./message.js";
