// The user's own work, kept in the browser's storage as links.
//
// A draft is replaced only by the tab that last read or wrote it, so neither a link nor a second tab can lose one.

export interface Draft {
  id: string;
  title: string;
  fragment: string;
  savedAt: number;
}

const PREFIX = "objcrt.draft.";

/** Newest first. Empty where the browser denies storage. */
export function listDrafts(): Draft[] {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
    const drafts = keys.map((key): Draft => JSON.parse(localStorage.getItem(key) ?? ""));
    return drafts.sort((a, b) => b.savedAt - a.savedAt);
  } catch {
    return [];
  }
}

export function deleteDraft(id: string): void {
  localStorage.removeItem(PREFIX + id);
}

export class DraftWriter {
  private own: Pick<Draft, "id" | "fragment"> | null = null;

  /** Goes on with the draft that holds exactly this fragment, and says whether there is one. */
  adopt(fragment: string): boolean {
    this.own = listDrafts().find((draft) => draft.fragment === fragment) ?? null;
    return this.own !== null;
  }

  /** Leaves the draft as it is, so that the next save makes another. */
  release(): void {
    this.own = null;
  }

  /** Gives false if the browser would not keep it. */
  save(title: string, fragment: string): boolean {
    try {
      const stored: Draft | null = JSON.parse(localStorage.getItem(PREFIX + this.own?.id) ?? "null");
      const isOurs = stored !== null && stored.fragment === this.own?.fragment;
      const id = isOurs ? stored.id : crypto.getRandomValues(new BigUint64Array(1)).join("");
      localStorage.setItem(PREFIX + id, JSON.stringify({ id, title, fragment, savedAt: Date.now() } satisfies Draft));
      this.own = { id, fragment };
      return true;
    } catch {
      return false;
    }
  }
}
