import type { Bytes } from '../bundle/bytes.ts';

export interface TreeNode {
  name: string;
  kind: 'file' | 'folder' | 'link' | 'submodule';
  executable: boolean;
  /** Means something only to the tree that gave it. */
  id: string;
}

/** A source's content. Discovery, links and limits are written once, on top of this. */
export interface Tree {
  readonly root: TreeNode;
  list(folder: TreeNode): Promise<readonly TreeNode[]>;
  /** Makes files and links readable, in one batch, and gives their sizes. */
  load(nodes: readonly TreeNode[]): Promise<number[]>;
  /** A loaded file's bytes or link's target. Read it to its end. */
  read(node: TreeNode): Bytes;
}
