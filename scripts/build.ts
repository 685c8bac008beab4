import { build } from 'esbuild';

await build({
  entryPoints: { skillgate: 'src/worker/main.ts', 'skillgate-operator': 'src/operator/main.ts' },
  outdir: 'dist',
  bundle: true,
  minifySyntax: true,
  minifyWhitespace: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.19',
  // The CommonJS packages in the bundle call require() for Node's own modules.
  banner: {
    js: "#!/usr/bin/env node\nimport { createRequire as bundleRequire } from 'node:module'; const require = bundleRequire(import.meta.url);",
  },
});
