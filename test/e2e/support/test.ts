import { test as base } from 'vitest';
import { Tenant } from './tenant.ts';

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  tenant: async ({}, use) => {
    const tenant = await new Tenant().createNamespace();
    await use(tenant);
    await tenant.leave();
  },
});
