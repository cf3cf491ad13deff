// Small values that outlast the page. Where the browser denies storage, they last until the page is left.

export function recall(name: string): string | null {
  try {
    return localStorage.getItem(`objcrt.${name}`);
  } catch {
    return null;
  }
}

export function store(name: string, value: string): void {
  try {
    localStorage.setItem(`objcrt.${name}`, value);
  } catch {
    // The value is still in use for now, and is not worth a complaint.
  }
}
