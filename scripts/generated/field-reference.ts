import type * as z from 'zod';

type Schema = z.core.JSONSchema.BaseSchema;

const OPERATOR_NOTES = ['inventory', 'pending', 'places', 'lastPull'];

function typeOf(schema: Schema): string {
  if (schema.enum) return schema.enum.map((value) => `\`${value}\``).join(', ');
  if (schema['x-kubernetes-int-or-string']) return 'size';
  return schema.type === 'array' ? 'list' : String(schema.type);
}

function* rows(schema: Schema, prefix: string): Generator<string> {
  for (const [name, property] of Object.entries(schema.properties ?? {}) as [string, Schema][]) {
    const fallback = typeof property.default === 'object' || property.default === '' ? undefined : property.default;
    const given = fallback === undefined ? (schema.required?.includes(name) ? 'required' : '') : `\`${fallback}\``;
    const description = property.description?.replaceAll('*', '`*`');
    // Fields with no description are either plain from their names or the operator's own notes.
    if (description) yield `| \`${prefix}${name}\` | ${typeOf(property)} | ${given} | ${description} |`;
    if (property.type === 'array') yield* rows(property.items as Schema, `${prefix}${name}[].`);
    else if (!OPERATOR_NOTES.includes(name)) yield* rows(property, `${prefix}${name}.`);
  }
}

/** Replaces what stands between `<!-- spec -->` and `<!-- /spec -->`, and likewise for the status. */
export function withFieldTables(page: string, resource: Schema): string {
  return page.replace(/(<!-- (spec|status) -->\n).*?(<!-- \/\2 -->)/gs, (_, start, part, end) => {
    const table = ['| Field | Type | Default | Meaning |', '|---|---|---|---|'];
    return `${start}${[...table, ...rows(resource.properties?.[part] as Schema, '')].join('\n')}\n${end}`;
  });
}
