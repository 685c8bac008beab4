export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export function spread(values: number[], unit = 's'): string {
  const [middle, least, most] = [median(values), Math.min(...values), Math.max(...values)].map((n) => n.toFixed(2));
  return `${middle} ${unit} (${least}–${most})`;
}

export interface Row {
  name: string;
  ours: string;
  baseline?: string;
  ratio?: number;
  target?: { text: string; isMet: boolean };
}

/** Skillgate beside the baseline, as the ratio of their medians. */
export function compared(name: string, ours: number[], baseline: number[], atMost?: number): Row {
  const ratio = median(ours) / median(baseline);
  const target = atMost === undefined ? undefined : { text: `at most ${atMost}`, isMet: ratio <= atMost };
  return { name, ours: spread(ours), baseline: spread(baseline), ratio, target };
}

export const HEADING = '| Case | Skillgate | `skills add` in a Pod | Ratio | Target |\n|---|---|---|---|---|';

export function line({ name, ours, baseline = '', ratio, target }: Row): string {
  const verdict = target ? `${target.text}: ${target.isMet ? 'met' : 'MISSED'}` : '';
  return `| ${[name, ours, baseline, ratio?.toFixed(2) ?? '', verdict].join(' | ')} |`;
}
