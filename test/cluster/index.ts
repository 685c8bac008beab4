import { SERVER_ADDRESS } from './addresses.ts';

export type { HelmValues } from './chart.ts';
export { requestsTo, setBehaviour, setEnforcement } from './control.ts';
export { buildImage } from './images.ts';
export { deploy, down, up } from './lifecycle.ts';
export { onNode, volumePath } from './node-access.ts';
export { paths } from './paths.ts';
export type { Behaviour, Enforcement, LoggedRequest } from './protocol.ts';
export { tool } from './tools.ts';

/** The git server's address inside the cluster. */
export const serverAddress = (): string => SERVER_ADDRESS;
