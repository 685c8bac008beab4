import type { Inventory } from '../../api/skill-install.ts';
import type { Publication, Published } from '../../bundle/publication.ts';

/** Content, and the place that holds it. */
export type Holding = Published & Inventory;

export interface Target {
  /** As messages name it. */
  readonly title: string;
  /** What is there now, if it is ours and whole. `recorded` saves looking where nothing has changed since. */
  observe(recorded: Holding | undefined): Promise<Holding | undefined>;
  /** All of it or nothing. */
  publish(publication: Publication): Promise<Holding>;
  remove(): Promise<void>;
}
