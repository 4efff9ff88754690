import { useLayoutEffect } from "preact/hooks";

/** For a list whose rows change places: an element that is moved loses the keyboard's focus. */
export function useKeptFocus(): void {
  const focused = document.activeElement;
  useLayoutEffect(() => {
    if (focused instanceof HTMLElement && document.activeElement === document.body) focused.focus();
  });
}
